"""MCP Apps: a tool may name a page, a `ui://` resource, which the client shows beside its result.

That page need not be in the list of resources, and may call tools that no model is to see.
"""

from gatelist.mcp.wire import APPS_EXTENSION, Json, object_at

_FORMER_KEY = "ui/resourceUri"


def shows_apps(capabilities: Json) -> bool:
    return APPS_EXTENSION in object_at(capabilities, "extensions")


def page_of(tool: Json) -> str | None:
    if "_meta" not in tool:
        return None
    meta = object_at(tool, "_meta")
    uri = object_at(meta, "ui").get("resourceUri", meta.get(_FORMER_KEY))
    return uri if isinstance(uri, str) and uri.startswith("ui://") else None


def without_page(tool: Json) -> Json:
    meta = {key: value for key, value in tool["_meta"].items() if key != _FORMER_KEY}
    if "ui" in meta:
        meta["ui"] = {k: value for k, value in object_at(meta, "ui").items() if k != "resourceUri"}
    return {**tool, "_meta": meta}


def is_for(caller: str, tool: Json) -> bool:
    """`caller` is "model" or "app"."""
    callers = object_at(tool, "_meta", "ui").get("visibility") if "_meta" in tool else None
    return not (callers and isinstance(callers, list)) or caller in callers
