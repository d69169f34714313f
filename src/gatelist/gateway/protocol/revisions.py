"""What differs between protocol revisions, in the messages that pass through."""

import os

from gatelist.mcp import wire
from gatelist.mcp.wire import Json

# For a client that is not yet known, or for many. Each request is still checked against its own.
EVERY_CAPABILITY: Json = {
    "elicitation": {"form": {}, "url": {}},
    "sampling": {"tools": {}},
    "roots": {},
}
INPUT_CAPABILITIES = {
    "elicitation/create": "elicitation",
    "sampling/createMessage": "sampling",
    "roots/list": "roots",
}
# Results of these may be `input_required`, and results of those may be cached.
RETRIABLE = ("tools/call", "prompts/get", "resources/read")
CACHEABLE = ("resources/read", "resources/directory/read", "skills/get")
# From this revision on, a client knows every kind of content.
ALL_CONTENT_SINCE = "2025-06-18"

# Extensions that add no route of their own, or whose routes the gateway gates.
_EXTENSIONS = ("io.modelcontextprotocol/ui", wire.SKILLS_EXTENSION)
_CONTENT_SINCE = {"audio": "2025-03-26", "resource_link": ALL_CONTENT_SINCE}


def relayable(capabilities: Json) -> Json:
    """Those of a client's capabilities that a server may count on through the gateway."""
    if not capabilities:
        return capabilities
    kept = {name: capabilities[name] for name in EVERY_CAPABILITY if name in capabilities}
    offered = wire.object_at(capabilities, "extensions")
    extensions = {name: offered[name] for name in _EXTENSIONS if name in offered}
    return {**kept, "extensions": extensions} if extensions else kept


def missing_capability(capabilities: Json, method: str, params: Json) -> Json | None:
    """What a client would have had to declare to be sent this request."""
    name = INPUT_CAPABILITIES[method]
    declared = capabilities.get(name)
    if not isinstance(declared, dict):
        return {name: {}}
    if name == "elicitation":
        mode = "url" if params.get("mode") == "url" else "form"
        # A client that names no mode has forms.
        if mode not in declared and (mode == "url" or "url" in declared):
            return {name: {mode: {}}}
    if name == "sampling" and params.get("tools") and "tools" not in declared:
        return {name: {"tools": {}}}
    return None


def input_for_legacy(params: Json) -> Json:
    if params.get("mode") == "url":
        return {"elicitationId": os.urandom(8).hex(), **params}
    return params


def result_for_legacy(result: Json, version: str) -> Json:
    """Put into words the content that an older client would reject."""

    def block(content: object) -> object:
        if (
            not isinstance(content, dict)
            or _CONTENT_SINCE.get(str(content.get("type")), "") <= version
        ):
            return content
        what = content.get("uri") or f"{content.get('mimeType')}, which this client cannot take"
        return {"type": "text", "text": f"[{content['type']}: {what}]"}

    if isinstance(result.get("content"), list):
        result["content"] = [block(content) for content in result["content"]]
    if isinstance(result.get("messages"), list):
        result["messages"] = [
            {**message, "content": block(message.get("content"))}
            for message in result["messages"]
            if isinstance(message, dict)
        ]
    return result
