"""JSON-RPC messages as MCP uses them. Results stay unparsed, so they pass through unchanged."""

import re
from collections.abc import Collection, Iterable
from typing import Any, Self

import msgspec
from msgspec import Raw

from gatelist import __version__
from gatelist.policy.errors import GatelistError

Json = dict[str, Any]
RequestId = int | str

MAX_MESSAGE_BYTES = 32 * 1024 * 1024
MAX_NESTING = 128

# "Legacy" revisions begin with `initialize`. In the "modern" one each request stands alone.
LEGACY_VERSIONS = ("2025-11-25", "2025-06-18", "2025-03-26", "2024-11-05")
MODERN_VERSION = "2026-07-28"
IMPLEMENTATION = {"name": "gatelist", "version": __version__}

VERSION_KEY = "io.modelcontextprotocol/protocolVersion"
CAPABILITIES_KEY = "io.modelcontextprotocol/clientCapabilities"
CLIENT_INFO_KEY = "io.modelcontextprotocol/clientInfo"
SERVER_INFO_KEY = "io.modelcontextprotocol/serverInfo"
LOG_LEVEL_KEY = "io.modelcontextprotocol/logLevel"
SUBSCRIPTION_KEY = "io.modelcontextprotocol/subscriptionId"
APPS_EXTENSION = "io.modelcontextprotocol/ui"
SKILLS_EXTENSION = "io.modelcontextprotocol/skills"

LOG_LEVELS = ("debug", "info", "notice", "warning", "error", "critical", "alert", "emergency")

PARSE_ERROR = -32700
INVALID_REQUEST = -32600
METHOD_NOT_FOUND = -32601
INVALID_PARAMS = -32602
INTERNAL_ERROR = -32603
LEGACY_RESOURCE_NOT_FOUND = -32002
URL_ELICITATION_REQUIRED = -32042
MISSING_CAPABILITY = -32021
UNSUPPORTED_VERSION = -32022

# What the other side's bytes can make the decoder raise. DecodeError is a ValueError.
UNREADABLE = (ValueError, RecursionError)
WrongShape = msgspec.ValidationError

_ID = rb'"id"\s*:\s*(-?\d{1,20}|"[^"\\]*")\s*'
_PLAIN_MEMBER = rb'"(?:jsonrpc|method)"\s*:\s*"[^"]*"\s*'


class Message(msgspec.Struct, gc=False):
    """Any message. An absent `result` is empty."""

    id: RequestId | None = None
    method: str | None = None
    params: Json | None = None
    result: Raw = Raw()
    error: Json | None = None
    jsonrpc: Any = None


class RpcError(GatelistError):
    """A JSON-RPC error, sent or received."""

    def __init__(self, message: str, code: int = INTERNAL_ERROR, data: object = None) -> None:
        super().__init__(message)
        self.code = code
        self.data = data

    @classmethod
    def from_json(cls, error: Json) -> Self:
        code = error.get("code")
        message = str(error.get("message", "an error with no message"))
        return cls(message, code if type(code) is int else INTERNAL_ERROR, error.get("data"))

    def to_json(self) -> Json:
        error: Json = {"code": self.code, "message": str(self)}
        return error if self.data is None else {**error, "data": self.data}


class ServerError(RpcError):
    """A server answered with an error, or gave no answer."""


class TurnedAway(ServerError):
    """The server refused the request unread, as its session had ended. It may be sent again."""


encode = msgspec.json.Encoder().encode
decode = msgspec.json.Decoder().decode
decode_message = msgspec.json.Decoder(Message).decode
decode_members = msgspec.json.Decoder(dict[str, Raw]).decode
decode_batch = msgspec.json.Decoder(list[Raw]).decode


def request(id: RequestId, method: str, params: Json) -> bytes:
    return encode({"jsonrpc": "2.0", "id": id, "method": method, "params": params})


def notification(method: str, params: Json | None = None) -> bytes:
    message: Json = {"jsonrpc": "2.0", "method": method}
    return encode(message if params is None else {**message, "params": params})


def result(id: RequestId, value: object) -> bytes:
    return encode({"jsonrpc": "2.0", "id": id, "result": value})


def error(id: RequestId | None, fault: RpcError) -> bytes:
    return encode({"jsonrpc": "2.0", "id": id, "error": fault.to_json()})


def is_object(value: object) -> bool:
    return isinstance(value, Raw) and bytes(memoryview(value)[:1]) == b"{"


def parsed(value: object) -> object:
    return decode(value) if isinstance(value, Raw) else value


def object_at(value: object, *path: str) -> Json:
    """The object under these keys of someone else's JSON, or an empty one."""
    for key in path:
        value = value.get(key) if isinstance(value, dict) else None
    return value if isinstance(value, dict) else {}


def miscased(given: Iterable[str], known: Collection[str]) -> str | None:
    """What to tell a caller who wrote a known key in another case.

    Go's decoder, for one, ignores case, so it would read a key that the policy did not.
    """
    for name in given:
        if name not in known:
            for meant in known:
                if meant.casefold() == name.casefold():
                    return f"Write '{meant}', not '{name}'."
    return None


def is_too_deep(value: object, text: bytes) -> bool:
    """`text` is the value's JSON, whose few brackets settle most cases without a walk."""
    if len(text) < 2 * MAX_NESTING or text.count(b"{") + text.count(b"[") <= MAX_NESTING:
        return False
    level = [value]
    for _ in range(MAX_NESTING):
        level = [
            child
            for parent in level
            if isinstance(parent, dict | list)
            for child in (parent.values() if isinstance(parent, dict) else parent)
        ]
    return bool(level)


def decode_loosely(data: bytes) -> list[Message]:
    """A batch, or JSON as loose encoders write it (NaN, half a surrogate pair). Text gives none."""
    if not data.removeprefix(b"\xef\xbb\xbf").lstrip().startswith((b"{", b"[")):
        return []
    import json

    try:
        value = json.loads(data.decode("utf-8-sig", "replace"), parse_constant=lambda _: None)
        return [
            decode_message(json.dumps(each, ensure_ascii=False).encode(errors="replace"))
            for each in (value if isinstance(value, list) else [value])
        ]
    except UNREADABLE:
        return []


def after_text(data: bytes) -> bytes:
    """The line from where a response seems to begin, if that is not at its start."""
    found = re.search(rb'\{\s*"(?:jsonrpc|id|result|error)"', data)
    return data[found.start() :] if found and found.start() else b""


def salvage_id(data: bytes) -> RequestId | None:
    """The id at either end of a message that cannot be read, so that it can still be answered."""
    found = re.match(rb"\s*\{\s*(?:%s,\s*)*%s," % (_PLAIN_MEMBER, _ID), data[:512]) or re.search(
        rb",\s*%s(?:,\s*%s)*\}\s*$" % (_ID, _PLAIN_MEMBER), data[-512:]
    )
    if found is None:
        return None
    text = found[1].decode(errors="replace")
    return text[1:-1] if text.startswith('"') else int(text)
