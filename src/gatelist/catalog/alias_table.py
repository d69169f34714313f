"""The aliases that a gateway hands out, saved so that the hook can tell what a name stands for.

Each kind of gateway has its own file. The hook imports this on every call, so it stays light.
"""

import json
import os
from collections.abc import Collection, Mapping
from typing import Any, Literal, NamedTuple

from gatelist import saving
from gatelist.policy.errors import GatelistError

VERSION = 1
# The `skill` tool stands for no one skill: its `name` argument completes the key.
SKILL_TOOL_KEY = "skills:"
# Nor do the two tools that stand in for those on demand.
SEARCH_KEY, CALL_KEY = "on-demand:search", "on-demand:call"

Section = Literal["tools", "prompts", "resources"]
Folder = str | os.PathLike[str]


class AliasEntry(NamedTuple):
    key: str
    read_only: bool = False


def entries(state_dir: Folder, section: Section = "tools") -> list[tuple[str, AliasEntry]]:
    """Every alias of every gateway. A resource's alias is its URI, or its template."""
    rows = (pair for table in _tables(state_dir, section) for pair in table.items())
    return list(dict.fromkeys((alias, AliasEntry(*row)) for alias, row in rows))


def held_back(state_dir: Folder) -> dict[str, Any]:
    """By key, the definitions that a gateway has found to differ from their pins."""
    return {key: each for table in _tables(state_dir, "held") for key, each in table.items()}


def save(
    state_dir: Folder,
    gateway: str,
    sections: Mapping[Section, Mapping[str, AliasEntry]],
    absent_servers: Collection[str] = (),
    held: Mapping[str, Any] | None = None,
) -> None:
    """Replace one gateway's table. Another process may still be serving `absent_servers`."""
    from urllib.parse import quote

    folder = os.path.join(state_dir, "aliases")
    os.makedirs(state_dir, 0o700, exist_ok=True)
    os.makedirs(folder, 0o700, exist_ok=True)
    path = os.path.join(folder, f"{quote(gateway, safe='')}.json")
    table: dict[str, Any] = {"version": VERSION, "held": held or {}}
    kept = tuple(f"mcp:{server}/" for server in absent_servers)
    try:
        old = _read(path) if kept else {}
    except (GatelistError, FileNotFoundError):
        old = {}
    for section, current in sections.items():
        table[section] = {
            a: row for a, row in old.get(section, {}).items() if row[0].startswith(kept)
        }
        table[section].update(current)
    saving.save(path, json.dumps(table).encode())


def _tables(state_dir: Folder, section: str) -> list[dict[str, Any]]:
    folder = os.path.join(state_dir, "aliases")
    try:
        names = sorted(name for name in os.listdir(folder) if name.endswith(".json"))
    except FileNotFoundError:
        return []
    return [_read(os.path.join(folder, name)).get(section, {}) for name in names]


def _read(path: str) -> dict[str, Any]:
    with open(path, encoding="utf-8") as file:
        try:
            table = json.load(file)
        except ValueError:
            table = None
    if not isinstance(table, dict):
        raise GatelistError(f"{path} is damaged. Delete it and restart the gateway.")
    if table.get("version") != VERSION:
        raise GatelistError(f"{path} was written by another version of gatelist. Upgrade this one.")
    return table
