"""Filters a host's own list of tools through a policy."""

from collections.abc import Iterable, Mapping, Sequence
from typing import TYPE_CHECKING, Any, TypeVar

from gatelist.policy.keys import is_mcp_tool_name, mcp_tool_key
from gatelist.policy.patterns import as_list

if TYPE_CHECKING:
    from gatelist.policy.policy import Policy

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


def resolve_for(policy: "Policy", tools: Iterable[Tool], wanted: Wanted) -> list[Tool] | None:
    offered: list[Any] = [tools] if isinstance(tools, str) else list(tools)
    running = dict.fromkeys(server for server, _ in map(split_tool, offered) if server)
    if isinstance(wanted, Mapping):
        policy = policy.with_tools(wanted)
    elif wanted is not None:
        policy = policy.with_tools({})
        names = set(as_list(wanted))
        offered = [
            tool
            for tool in offered
            if getattr(tool, "name", tool) in names or "__".join(split_tool(tool)) in names
        ]
    if missing := policy.missing_servers(running):
        from logging import getLogger

        message = "agent '%s' has no tools, because required MCP servers are missing: %s"
        getLogger("gatelist").warning(message, policy.agent, ", ".join(missing))
        return None

    def passes(tool: Any) -> bool:
        key, read_only = tool_key(tool), getattr(tool, "read_only", False) is True
        return key is not None and not policy.decide(key, read_only=read_only).denied

    return list(filter(passes, offered))
