"""What differs between protocol revisions, in the messages that pass through."""

import os

from gatelist.mcp import wire
from gatelist.mcp.wire import Json, RpcError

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
_EXTENSIONS = (wire.APPS_EXTENSION, wire.SKILLS_EXTENSION)
_CONTENT_SINCE = {"audio": "2025-03-26", "resource_link": ALL_CONTENT_SINCE}


def relayable(capabilities: Json) -> Json:
    """Those of a client's capabilities that a server may count on through the gateway."""
    if not capabilities:
        return capabilities
    kept = {name: capabilities[name] for name in EVERY_CAPABILITY if name in capabilities}
    offered = wire.object_at(capabilities, "extensions")
    extensions = {name: offered[name] for name in _EXTENSIONS if name in offered}
    return {**kept, "extensions": extensions} if extensions else kept


def for_any_client(first: Json) -> Json:
    """What servers are told where requests differ. `first` is the first one's parameters."""
    declared = wire.object_at(first, "capabilities") or wire.object_at(
        first, "_meta", wire.CAPABILITIES_KEY
    )
    return {**relayable(declared), **EVERY_CAPABILITY}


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


def require_capability(capabilities: Json, method: str, params: Json) -> None:
    if method not in INPUT_CAPABILITIES:
        raise RpcError(f"A server may not ask a client for {method[:200]}.", wire.METHOD_NOT_FOUND)
    if missing := missing_capability(capabilities, method, params):
        message = f"The client has not declared the capability for {method}."
        raise RpcError(message, wire.MISSING_CAPABILITY, {"requiredCapabilities": missing})


def input_for_legacy(params: Json) -> Json:
    if params.get("mode") == "url":
        return {"elicitationId": os.urandom(8).hex(), **params}
    return params


def visits_in(error: RpcError) -> list[Json]:
    """The addresses that a legacy server wants the user to open, before the call is made again."""
    listed = wire.object_at(error.data).get("elicitations")
    entries = map(wire.object_at, listed if isinstance(listed, list) else ())
    return [entry for entry in entries if isinstance(entry.get("url"), str)]


def may_visit(method: str, params: Json) -> bool:
    """Whether a modern client can be asked. A user who has declined is not asked again."""
    answers = wire.object_at(params, "inputResponses").values()
    declined = any(wire.object_at(each).get("action") in ("decline", "cancel") for each in answers)
    return method in RETRIABLE and not declined


def visits_as_input(visits: list[Json]) -> Json:
    """The modern era has no error for them, and no ids."""
    questions = ({k: v for k, v in visit.items() if k != "elicitationId"} for visit in visits)
    requests = {
        f"visit_{number}": {"method": "elicitation/create", "params": {**question, "mode": "url"}}
        for number, question in enumerate(questions, 1)
    }
    return {"inputRequests": requests}


def recode(error: RpcError, method: str, from_modern: bool, to_modern: bool) -> None:
    """The modern era has given up two codes."""
    legacy, modern = wire.LEGACY_RESOURCE_NOT_FOUND, wire.INVALID_PARAMS
    if error.code == legacy and to_modern:
        error.code = modern
    elif error.code == wire.URL_ELICITATION_REQUIRED and to_modern:
        error.code = wire.INTERNAL_ERROR
    elif error.code == modern and method == "resources/read" and from_modern and not to_modern:
        error.code = legacy


def result_for(version: str, result: Json, from_modern: bool) -> Json:
    """A server's result, whose members may be unparsed, as a client of `version` takes it."""
    to_modern = version == wire.MODERN_VERSION
    if from_modern or to_modern:
        for member in ("resultType", "ttlMs", "cacheScope"):
            result.pop(member, None)
        meta = wire.object_at(wire.parsed(result.pop("_meta", None)))
        meta.pop(wire.SERVER_INFO_KEY, None)
        if meta:
            result["_meta"] = meta
    structured = result.get("structuredContent", {})
    if not (to_modern or isinstance(structured, dict) or wire.is_object(structured)):
        del result["structuredContent"]
    return _with_known_content(result, version) if version < ALL_CONTENT_SINCE else result


def _with_known_content(result: Json, version: str) -> Json:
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
