"""Plugins: folders in Claude Code's layout. The host sets trust; a manifest only narrows."""

import os
import re
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any, NamedTuple

from gatelist.config.documents import Document, read_document
from gatelist.config.loader import Config
from gatelist.config.locations import anchored, shown_name
from gatelist.config.servers import ServerSpec, is_switched_on
from gatelist.policy.errors import ConfigError
from gatelist.policy.profile import DEFAULT_HOOK_TIMEOUT
from gatelist.policy.schema import NAMES, SERVERS
from gatelist.policy.shape import FLAG, POSITIVE, TEXT, WORD, ShapeError, choice, list_of, record
from gatelist.policy.surroundings import PLUGIN_SERVER_SEPARATOR, Hook, PluginFacts

MANIFEST = ".claude-plugin/plugin.json"
_ROOT_VARIABLE = "${CLAUDE_PLUGIN_ROOT}"
_GIVEN_BY_TRUST = {
    "untrusted": frozenset[str](),
    "community": frozenset({"skills"}),
    "verified": frozenset({"skills", "servers", "hooks"}),
}
_PERMISSIONS = {"skills": "skills", "servers": "servers", "mcp": "servers", "hooks": "hooks"}
_EVENTS = {"PreToolUse": "before_tool", "PostToolUse": "after_tool"}


class Plugin(NamedTuple):
    name: str
    folder: Path
    facts: PluginFacts
    skill_dirs: list[Path]
    servers: Mapping[str, ServerSpec]


def load_plugin(name: str, config: Config) -> Plugin:
    entry = config.data["plugins"][name]
    trust = entry.get("trust", "untrusted")
    source = config.source("plugins", name, "trust")
    folder = anchored(entry["path"], config.root)
    if trust == "untrusted":
        return Plugin(name, folder, PluginFacts(trust, frozenset(), source, {}), [], {})
    if not folder.is_dir():
        message = f"the plugin's folder '{entry['path']}' does not exist."
        raise ConfigError(message, config.source("plugins", name, "path"))
    reader = _PluginReader(name, folder, config.root)
    gives = _GIVEN_BY_TRUST[trust] & reader.permissions()
    return Plugin(
        name,
        folder,
        PluginFacts(trust, gives, source, reader.hooks() if "hooks" in gives else {}),
        reader.skill_dirs() if "skills" in gives else [],
        reader.servers() if "servers" in gives else {},
    )


class _PluginReader:
    def __init__(self, name: str, folder: Path, root: Path) -> None:
        self._name = name
        self._folder = folder
        self._root = root
        has_manifest = (folder / MANIFEST).exists()
        self._manifest = self._read(folder / MANIFEST) if has_manifest else Document({}, name, {})

    def _read(self, path: Path) -> Document:
        document = read_document(path, shown_name(path, self._root))
        if not isinstance(document.value, dict):
            raise ConfigError("the file must hold a JSON object.", document.source())
        return document

    def permissions(self) -> frozenset[str]:
        written = self._manifest.value.get("permissions", list(_PERMISSIONS))
        with self._manifest.locating():
            if isinstance(written, dict):
                flags = record(dict.fromkeys(_PERMISSIONS, FLAG)).read(written, ("permissions",))
                written = [name for name, granted in flags.items() if granted]
            names = list_of(choice(*_PERMISSIONS), or_one=True).read(written, ("permissions",))
        return frozenset(_PERMISSIONS[name] for name in names)

    def _paths(self, field: str, default: str) -> list[Path]:
        """The usual place, and those that the manifest adds, all inside the plugin."""
        written = self._manifest.value.get(field, [])
        with self._manifest.locating():
            added = [] if isinstance(written, dict) else NAMES.read(written, (field,))
        paths = [anchored(path, self._folder) for path in (default, *added)]
        for path in paths:
            if not path.resolve().is_relative_to(self._folder.resolve()):
                raise ConfigError(
                    f"'{field}' leads out of the plugin.", self._manifest.source(field)
                )
        return [path for path in dict.fromkeys(paths) if path != paths[0] or path.exists()]

    def _sections(
        self, field: str, default: str
    ) -> Iterator[tuple[Document, tuple[str, ...], Any]]:
        """A section may stand in the manifest, or in a file with or without its key around it."""
        found = [(self._read(path), ()) for path in self._paths(field, default)]
        inline = (
            [(self._manifest, (field,))]
            if isinstance(self._manifest.value.get(field), dict)
            else []
        )
        for document, start in [*found, *inline]:
            place: tuple[str, ...] = start
            value = document.value[field] if place else document.value
            if isinstance(value.get(field), dict):
                place, value = (*place, field), value[field]
            yield document, place, value

    def skill_dirs(self) -> list[Path]:
        return self._paths("skills", "skills")

    def servers(self) -> dict[str, ServerSpec]:
        servers = {}
        for document, place, section in self._sections("mcpServers", ".mcp.json"):
            with document.locating():
                entries = SERVERS.read(self._rooted(section), place)
            for server, entry in entries.items():
                if is_switched_on(entry):
                    name = f"{self._name}{PLUGIN_SERVER_SEPARATOR}{server}"
                    source = document.source(*place, server)
                    servers[name] = ServerSpec.from_entry(name, entry, str(self._root), source)
        return servers

    def _rooted(self, value: Any) -> Any:
        if isinstance(value, dict):
            return {key: self._rooted(entry) for key, entry in value.items()}
        if isinstance(value, list):
            return [self._rooted(entry) for entry in value]
        return value.replace(_ROOT_VARIABLE, str(self._folder)) if isinstance(value, str) else value

    def hooks(self) -> dict[str, tuple[Hook, ...]]:
        hooks: dict[str, tuple[Hook, ...]] = dict.fromkeys(_EVENTS.values(), ())
        for document, place, section in self._sections("hooks", "hooks/hooks.json"):
            for theirs, ours in _EVENTS.items():
                with document.locating():
                    groups = _HOOK_GROUPS.read(section.get(theirs, []), (*place, theirs))
                hooks[ours] += tuple(
                    Hook(
                        command=hook["command"],
                        pattern="*",
                        timeout=hook.get("timeout", DEFAULT_HOOK_TIMEOUT),
                        source=document.source(*place, theirs, index),
                        layer=f"plugin {self._name}",
                        plugin_root=os.fspath(self._folder),
                        matcher=group.get("matcher", ""),
                    )
                    for index, group in enumerate(groups)
                    for hook in group["hooks"]
                )
        return hooks


def _check_matcher(matcher: str, place: tuple[str | int, ...]) -> None:
    try:
        re.compile("" if matcher == "*" else matcher)
    except re.error as error:
        raise ShapeError(f"the matcher is not a regular expression: {error}.", place) from None


_HOOK = record(
    {
        "type": choice("command"),
        "command": WORD,
        "timeout": POSITIVE,
        "statusMessage": TEXT,
        "onFailure": TEXT,
        "async": FLAG,
    },
    required=("command",),
)
_HOOK_GROUPS = list_of(
    record(
        {"matcher": TEXT.checked(_check_matcher), "description": TEXT, "hooks": list_of(_HOOK)},
        required=("hooks",),
    )
)
