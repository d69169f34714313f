"""The MCP servers and skills that a project's clients already have."""

from pathlib import Path
from typing import Any, NamedTuple

from gatelist.clients.importers.draft import Draft
from gatelist.clients.importers.files import File, read_file
from gatelist.clients.importers.nodes import Node
from gatelist.clients.importers.servers import ADDRESS_KEYS, add_servers
from gatelist.config.documents import Problem
from gatelist.inventory.skills import holds_skills
from gatelist.policy.errors import ConfigError

SERVER_FILES = {
    ".mcp.json": "mcp",
    ".cursor/mcp.json": "mcp",
    ".vscode/mcp.json": "mcp",
    "claude_desktop_config.json": "mcp",
    ".gemini/settings.json": "gemini",
    ".codex/config.toml": "codex",
    "opencode.json": "opencode",
    "opencode.jsonc": "opencode",
}
_SKILL_DIRS = (
    *(".claude/skills", ".codex/skills", ".gemini/skills"),
    *(".opencode/skills", ".opencode/skill", ".github/skills", "skills"),
)


class FoundServers(NamedTuple):
    """`ceiling` holds the tool filters of those entries, and `origins` each one's `file:line`."""

    servers: dict[str, dict[str, Any]]
    ceiling: dict[str, Any]
    origins: dict[str, str]
    notes: list[Problem]


def find_servers(root: Path) -> FoundServers:
    """A file that cannot be read gives a note, and none of its servers."""
    draft = Draft()
    for name, dialect in SERVER_FILES.items():
        if not (root / name).is_file():
            continue
        try:
            table = server_table(read_file(root / name, name))
            add_servers(Draft(), table, dialect)  # a trial, so that a fault leaves no half behind
        except ConfigError as error:
            draft.notes.append(Problem(f"{error.message} The file is left out.", error.source))
        else:
            add_servers(draft, table, dialect)
    ceiling = draft.ceiling.to_dict(draft.servers)
    return FoundServers(draft.servers, ceiling, draft.origins, draft.notes)


def find_skill_dirs(root: Path) -> list[str]:
    return [name for name in _SKILL_DIRS if holds_skills(root / name)]


def server_table(file: File) -> Node:
    """The mapping of names to server entries, wherever this kind of file keeps it."""
    root = file.root
    table = root.get("mcpServers", "mcp_servers", "servers", "context_servers")
    if table.present or not file.keys:
        return table
    if isinstance(root.get("mcp").value, dict) and not is_server(root.get("mcp")):
        nested = root.get("mcp").get("servers")
        if nested.present and not is_server(nested):
            return nested
        # Gemini CLI keeps lists of names here, and opencode the servers.
        entries = root.get("mcp").value
        tables = {name: entry for name, entry in entries.items() if isinstance(entry, dict)}
        return root.get("mcp")._replace(value=tables)
    # A Claude Code plugin's file is the bare mapping.
    return root if all(map(is_server, root.fields().values())) else table


def is_server(node: Node) -> bool:
    return isinstance(node.value, dict) and isinstance(node.get(*ADDRESS_KEYS).value, str | list)
