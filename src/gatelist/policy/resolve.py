"""A host's own tools, given as names or as objects, as keys."""

from collections.abc import Mapping, Sequence
from typing import Any, TypeVar

from gatelist.policy.keys import is_mcp_tool_name, mcp_tool_key

Tool = TypeVar("Tool")
Wanted = Mapping[str, Any] | Sequence[str] | None


def split_tool(tool: Any) -> tuple[str, str]:
    """The server ("" for a native tool) and the server's own name for the tool."""
    name: str = tool if isinstance(tool, str) else tool.name
    if server := getattr(tool, "server", None):
        return server, name.removeprefix(f"{server}__")
    server, separator, rest = name.partition("__")
    return (server, rest) if server and separator else ("", name)


def tool_key(tool: Any) -> str | None:
    """None for an MCP tool whose key would read as something else's."""
    server, name = split_tool(tool)
    if not server:
        return f"tools:{name}"
    return mcp_tool_key(server, name) if is_mcp_tool_name(name) and "/" not in server else None
