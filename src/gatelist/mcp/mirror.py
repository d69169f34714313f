"""The parts of a modern request that HTTP repeats in headers, for whatever routes it.

The SDK knows the rules for unusual names and for `x-mcp-header`. It is slow to import, so only
requests that need those rules load it.
"""

import asyncio
import logging
from importlib import import_module

from gatelist.mcp import wire
from gatelist.mcp.wire import Json

NAMED_BY = {"tools/call": "name", "prompts/get": "name", "resources/read": "uri"}
ANNOTATION = b'"x-mcp-header"'

log = logging.getLogger("gatelist.servers")


async def load_rules() -> None:
    """Import them in a thread, as on the event loop that would hold up every call."""
    await asyncio.to_thread(import_module, "mcp.shared.inbound")


def is_plain(value: str) -> bool:
    """Whether a header carries the value as it is."""
    return value.isascii() and value.isprintable() and value == value.strip() and "=?" not in value


class HeaderMirror:
    """Makes the headers for one server's requests, from the tools that it has listed."""

    def __init__(self, server: str) -> None:
        self._server = server
        self._parameters: dict[str, dict[tuple[str, ...], str]] = {}

    async def headers(self, method: str, params: Json) -> dict[str, str]:
        headers = {"MCP-Protocol-Version": wire.MODERN_VERSION, "Mcp-Method": method}
        name = params.get(NAMED_BY.get(method, ""))
        if not isinstance(name, str):
            return headers
        parameters = self._parameters.get(name) if method == "tools/call" else None
        if is_plain(name) and not parameters:
            return {**headers, "Mcp-Name": name}
        await load_rules()
        from mcp.shared.inbound import encode_header_value, mcp_param_headers

        mirrored = mcp_param_headers(parameters or {}, wire.object_at(params, "arguments"))
        return {**headers, "Mcp-Name": encode_header_value(name), **mirrored}

    async def read_listing(self, answer: bytes) -> bytes:
        """Note a `tools/list` answer's annotations, and drop each tool whose own are invalid."""
        if ANNOTATION not in answer and not self._parameters:
            return answer
        await load_rules()
        message = wire.decode(answer)
        result = wire.object_at(message, "result")
        if isinstance(result.get("tools"), list):
            result["tools"] = [tool for tool in result["tools"] if self._accept(tool)]
        return wire.encode(message)

    def _accept(self, tool: object) -> bool:
        from mcp.shared.inbound import find_invalid_x_mcp_header, x_mcp_header_map

        name, schema = str(wire.object_at(tool).get("name")), wire.object_at(tool, "inputSchema")
        if fault := find_invalid_x_mcp_header(schema):
            log.warning("server '%s': tool %r is left out: %s", self._server, name, fault)
            return False
        self._parameters[name] = x_mcp_header_map(schema)
        return True
