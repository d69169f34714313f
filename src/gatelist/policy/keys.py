"""Keys name whatever can be gated: `tools:bash`, `skills:devops/deploy`, `mcp:git/git_log`."""

from enum import StrEnum
from typing import NamedTuple

from gatelist.policy.errors import ConfigError, suggest

EDIT_KEYS = ("tools:write", "tools:edit")

MAX_KEY_LENGTH = 8192
NAMESPACES = ("tools", "skills", "agents", "mcp")


class Kind(StrEnum):
    TOOL = "tool"
    SKILL = "skill"
    AGENT = "agent"
    MCP_TOOL = "MCP tool"
    MCP_CONTENT = "MCP content"  # a prompt, a resource or the instructions


class Item(NamedTuple):
    """A parsed key. For MCP, `name` is all that follows `server/`."""

    key: str
    kind: Kind
    name: str
    server: str = ""


def mcp_tool_key(server: str, name: str) -> str:
    return f"mcp:{server}/{name}"


def prompt_key(server: str, name: str) -> str:
    return f"mcp:{server}/prompts/{name}"


def resource_key(server: str, uri: str) -> str:
    return f"mcp:{server}/resources/{uri}"


def instructions_key(server: str) -> str:
    """The empty item, which `server` and `server/*` cover and no tool can be named."""
    return f"mcp:{server}/"


def is_mcp_tool_name(name: str) -> bool:
    """False for a name whose key would read as a prompt's, a resource's or the instructions'."""
    return bool(name) and not name.startswith(("prompts/", "resources/"))


def parse_key(key: str) -> Item:
    if len(key) > MAX_KEY_LENGTH:
        raise ConfigError(f"a key has at most {MAX_KEY_LENGTH} characters.")
    namespace, _, name = key.partition(":")
    if not name:
        raise ConfigError(
            f"'{key}' is not a key. Write tools:NAME, skills:NAME, agents:ID or mcp:SERVER/TOOL."
        )
    if namespace == "mcp":
        server, slash, name = name.partition("/")
        if not (server and slash):
            raise ConfigError(f"'{key}' names no item. Write mcp:SERVER/TOOL.")
        return Item(
            key, Kind.MCP_TOOL if is_mcp_tool_name(name) else Kind.MCP_CONTENT, name, server
        )
    if namespace not in _KINDS:
        raise ConfigError(f"unknown kind of key '{namespace}'. {suggest(namespace, NAMESPACES)}")
    return Item(key, _KINDS[namespace], name)


_KINDS = {"tools": Kind.TOOL, "skills": Kind.SKILL, "agents": Kind.AGENT}
