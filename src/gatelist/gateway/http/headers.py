"""A modern request's headers must say what its body says, since a proxy may have routed on them.

The gateway itself decides on the body alone.
"""

from weakref import WeakKeyDictionary

from gatelist.gateway.http.refusal import HEADER_MISMATCH, HttpRefusal
from gatelist.gateway.offering import Offering
from gatelist.mcp import wire
from gatelist.mcp.mirror import ANNOTATION, NAMED_BY, is_plain, load_rules
from gatelist.mcp.wire import Json, Message

Headers = dict[bytes, bytes]

_SINGLE = (b"mcp-", b"authorization", b"origin", b"host")
_annotated: WeakKeyDictionary[Offering, dict[str, Json]] = WeakKeyDictionary()


def read_headers(lines: list[tuple[bytes, bytes]]) -> Headers:
    headers = dict(lines)
    if len(headers) < len(lines):
        names = [name for name, _ in lines if name.startswith(_SINGLE)]
        if len(set(names)) < len(names):
            raise HttpRefusal(
                400, "A header that decides the request is repeated.", HEADER_MISMATCH
            )
    return headers


async def check_envelope(message: Message, meta: Json, headers: Headers) -> None:
    version = meta.get(wire.VERSION_KEY)
    if not (isinstance(version, str) and isinstance(meta.get(wire.CAPABILITIES_KEY), dict)):
        raise HttpRefusal(
            400,
            f"_meta needs a string {wire.VERSION_KEY} and an object {wire.CAPABILITIES_KEY}.",
            wire.INVALID_PARAMS,
        )
    _expect(headers.get(b"mcp-protocol-version") == version.encode(), "MCP-Protocol-Version")
    _expect(headers.get(b"mcp-method") == (message.method or "").encode(), "Mcp-Method")
    name = (message.params or {}).get(NAMED_BY.get(message.method or "", ""))
    if isinstance(name, str):
        _expect(await _decoded(headers.get(b"mcp-name")) == name, "Mcp-Name")


async def check_parameters(params: Json, headers: Headers, offering: Offering) -> None:
    """The `Mcp-Param-*` headers of a call, for the few tools that ask for them."""
    schemas = _annotated.get(offering)
    if schemas is None:
        schemas = _annotated_schemas(offering)
        if schemas:
            await load_rules()
        _annotated[offering] = schemas
    if schemas and (schema := schemas.get(str(params.get("name")))):
        from mcp.shared.inbound import validate_mcp_param_headers

        text = {name.decode("latin-1"): value.decode("latin-1") for name, value in headers.items()}
        if fault := validate_mcp_param_headers(schema, wire.object_at(params, "arguments"), text):
            raise HttpRefusal(400, fault.message, HEADER_MISMATCH)


def _annotated_schemas(offering: Offering) -> dict[str, Json]:
    schemas = {
        alias: wire.object_at(offer.definition, "inputSchema")
        for alias, offer in offering.view.tools.items()
    }
    return {alias: schema for alias, schema in schemas.items() if ANNOTATION in wire.encode(schema)}


async def _decoded(header: bytes | None) -> str | None:
    if header is None or not header.isascii():
        return None
    if is_plain(text := header.decode()):
        return text
    await load_rules()
    from mcp.shared.inbound import decode_header_value

    return decode_header_value(text)


def _expect(matches: bool, header: str) -> None:
    if not matches:
        message = f"The {header} header is missing, or does not match the body."
        raise HttpRefusal(400, message, HEADER_MISMATCH)
