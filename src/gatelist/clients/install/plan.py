"""Works out what `install` and `uninstall` change. It writes nothing."""

import os
import sys
from collections.abc import Iterator
from pathlib import Path, PurePath
from typing import Any, NamedTuple

from gatelist.clients.install import jsonc, toml_tables
from gatelist.clients.install.changes import FileChange, apply
from gatelist.clients.install.commands import (
    PLUGIN_MARK,
    Binding,
    binding_of_line,
    is_gateway,
    why_it_does_not_deny,
)
from gatelist.clients.install.layout import (
    LAYOUTS,
    PLUGIN_FILE,
    gateway_entry,
    hook_group,
    server_argv,
    why_it_is_skipped,
)
from gatelist.clients.install.receipt import Receipt
from gatelist.clients.install.settings import Settings, exact_text
from gatelist.clients.install.skill_dirs import KEY, with_skill_dirs
from gatelist.clients.names import GATEWAY
from gatelist.config.loader import DEFAULT_SKILL_DIR, anchored
from gatelist.policy.errors import ConfigError, GatelistError
from gatelist.policy.lists import Place
from gatelist.project import Project

# What ties a gateway's entry to a policy. A person may add to the rest.
_BINDING_KEYS = ("command", "args", "env_vars")
_SWITCHES = ("enabled", "disabled")


class Plan(NamedTuple):
    changes: list[FileChange]
    receipt: FileChange
    folders_to_drop: tuple[Path, ...] = ()

    def carry_out(self) -> None:
        receipts = [self.receipt] if self.receipt.old != self.receipt.new else []
        if self.receipt.new is not None:
            self.receipt.path.parent.mkdir(0o700, parents=True, exist_ok=True)
        apply([*receipts, *self.changes], self.folders_to_drop)


def plan_install(project: Project, client: str, agent: str | None = None) -> Plan:
    gateway_agent = project.default_agent if agent is None else agent
    if gateway_agent is None:
        raise ConfigError(
            "the gateway needs an agent. Set default_agent in the policy, or give --agent.",
            project.config.document.source(),
        )
    project.policy(gateway_agent)
    binding = Binding(client, sys.executable, os.fspath(project.file), agent)
    editor = _Editor(project, client)
    editor.note_what_is_there()
    editor.add_hooks(binding)
    editor.add_gateway(gateway_entry(binding, gateway_agent, project))
    editor.add_skill_dirs()
    if why := why_it_does_not_deny(binding):
        raise GatelistError(f"Nothing was changed, because the hook fails its trial run: {why}")
    return Plan(editor.changes(), editor.receipt.change())


def plan_uninstall(project: Project, client: str) -> Plan:
    editor = _Editor(project, client)
    editor.remove_all()
    return Plan(editor.changes(), editor.receipt.change(), editor.new_folders())


class _Editor:
    def __init__(self, project: Project, client: str) -> None:
        self._project = project
        self._client = client
        self._layout = LAYOUTS[client]
        self.receipt = Receipt(project.state_dir)
        self._found = self.receipt.found.get(client, [])
        names = (self._layout.hooks_file, *self._layout.server_files, project.file.name)
        self._old = {name: exact_text(project.root / name, name) for name in names}
        self._new = dict(self._old)

    def changes(self) -> list[FileChange]:
        return [
            FileChange(self._project.root / name, name, old, self._new[name])
            for name, old in self._old.items()
            if old != self._new[name]
        ]

    def new_folders(self) -> tuple[Path, ...]:
        gone = (change.name for change in self.changes() if change.new is None)
        folders = (folder for name in gone for folder in _folders_of(name))
        return tuple(self._project.root / each for each in folders if each not in self._found)

    def note_what_is_there(self) -> None:
        if self._client in self.receipt.found:
            return
        found = self.receipt.found[self._client] = []
        for name in dict.fromkeys((self._layout.hooks_file, *self._layout.server_files)):
            found += [each for each in _folders_of(name) if (self._project.root / each).exists()]
            if self._old[name] is not None and name != PLUGIN_FILE:
                events = (("hooks", event) for event in self._layout.events)
                places = ((), ("hooks",), *events, (self._layout.servers_key,))
                found += [_mark(name, each) for each in filter(self._settings(name).has, places)]

    def add_hooks(self, binding: Binding) -> None:
        if not self._layout.events:
            if self._new[PLUGIN_FILE] and not self._has_our_plugin:
                message = "gatelist did not write this plugin. Rename it, and try again."
                raise ConfigError(message, f"{PLUGIN_FILE}:1")
            self._new[PLUGIN_FILE] = binding.plugin
            return
        settings = self._settings(self._layout.hooks_file)
        if self._client == "codex":
            settings.text = settings.text.removeprefix("\ufeff")
        if settings.text.strip() and (problem := why_it_is_skipped(self._client, settings)):
            raise ConfigError(*problem)
        for event in self._layout.events:
            group = hook_group(binding, event)
            if group not in settings.items("hooks", event) or _our_hooks(settings, event)[1:]:
                _remove_hooks(settings, event)
                settings.add(("hooks", event), None, group)
        self._new[settings.name] = settings.text

    def add_gateway(self, entry: dict[str, Any]) -> None:
        names = self._layout.server_files
        present = [name for name in names if self._new[name] is not None]
        wired = [name for name in present if self._has_gateway(self._settings(name))]
        settings = self._settings(next(iter(wired + present), names[-1]))
        key = self._layout.servers_key
        settings.require((key,), dict)
        old = settings.get(key, GATEWAY)
        if old is not None and not wired:
            message = f"another server is named '{GATEWAY}'. Rename it, and try again."
            raise ConfigError(message, settings.source(key, GATEWAY))
        old = old or {}
        own = {name: value for name, value in old.items() if name not in _BINDING_KEYS + _SWITCHES}
        entry = entry | own | _joined_variables(old, entry)
        if old == entry:
            return
        if settings.is_toml:
            _replace_toml_table(settings, key, entry)
        else:
            if old:
                settings.remove((key, GATEWAY))
            settings.add((key,), GATEWAY, entry)
        self._new[settings.name] = settings.text

    def add_skill_dirs(self) -> None:
        root, config = self._project.root, self._project.config
        first, *others = self._layout.skill_dirs
        wanted = [first, *(folder for folder in others if (root / folder).is_dir())]
        if added := [each for each in wanted if anchored(each, root) not in config.skill_dirs]:
            self.receipt.added_skill_dirs += added
            self.receipt.added_skill_dirs_key |= KEY not in config.data
            self._set_skill_dirs([*config.data.get(KEY, [DEFAULT_SKILL_DIR]), *added])

    def remove_all(self) -> None:
        if self._layout.events:
            settings = self._settings(self._layout.hooks_file)
            for event in self._layout.events:
                if _our_hooks(settings, event):
                    _remove_hooks(settings, event)
                    self._store_pruned(settings, ("hooks", event))
        elif self._has_our_plugin:
            self._new[PLUGIN_FILE] = None
        key = self._layout.servers_key
        for settings in filter(self._has_gateway, map(self._settings, self._layout.server_files)):
            if settings.is_toml:
                _replace_toml_table(settings, key, None)
            else:
                settings.remove((key, GATEWAY))
            self._store_pruned(settings, () if settings.is_toml else (key,))
        self.receipt.found.pop(self._client, None)
        self._remove_skill_dirs()

    def _remove_skill_dirs(self) -> None:
        receipt, data = self.receipt, self._project.config.data
        in_use = {folder for client in receipt.found for folder in LAYOUTS[client].skill_dirs}
        dropped = {folder for folder in receipt.added_skill_dirs if folder not in in_use}
        receipt.added_skill_dirs = [each for each in receipt.added_skill_dirs if each in in_use]
        if dropped.intersection(data.get(KEY, ())):
            left = [folder for folder in data[KEY] if folder not in dropped]
            is_default = receipt.added_skill_dirs_key and left == [DEFAULT_SKILL_DIR]
            self._set_skill_dirs(None if is_default else left)

    def _set_skill_dirs(self, folders: list[str] | None) -> None:
        name = self._project.file.name
        self._new[name] = with_skill_dirs(self._new[name] or "", name, folders)

    def _store_pruned(self, settings: Settings, place: Place) -> None:
        """Drop what `install` had made, and is now empty."""
        while place and self._is_spare(settings, place):
            settings.remove(place)
            place = place[:-1]
        is_spare = (
            self._is_spare(settings, ()) and not (self._project.root / settings.name).is_symlink()
        )
        self._new[settings.name] = None if is_spare else settings.text

    def _is_spare(self, settings: Settings, place: Place) -> bool:
        if _mark(settings.name, place) in self._found:
            return False
        if settings.is_toml:
            return not settings.text.strip()
        # opencode adds `$schema` to any file that it reads.
        return jsonc.is_empty(settings.text, place) or settings.items(*place) == ["$schema"]

    def _settings(self, name: str) -> Settings:
        return Settings(name, self._new[name] or "")

    def _has_gateway(self, settings: Settings) -> bool:
        return is_gateway(server_argv(settings.get(self._layout.servers_key, GATEWAY)))

    @property
    def _has_our_plugin(self) -> bool:
        return (self._new[PLUGIN_FILE] or "").removeprefix("\ufeff").startswith(PLUGIN_MARK)


def _mark(name: str, place: Place) -> str:
    return "#".join(map(str, (name, *place)))


def _folders_of(name: str) -> Iterator[str]:
    return (f"{folder}/" for folder in PurePath(name).parents[:-1])


def _our_hooks(settings: Settings, event: str) -> list[Place]:
    handlers = settings.handlers(event)
    return [place for place, handler in handlers if binding_of_line(handler.get("command"))]


def _remove_hooks(settings: Settings, event: str) -> None:
    for place in reversed(_our_hooks(settings, event)):
        is_alone = len(settings.items(*place[:-1])) == 1
        settings.remove(place[:-2] if is_alone else place)


def _joined_variables(old: dict[str, Any], entry: dict[str, Any]) -> dict[str, Any]:
    joined: dict[str, Any] = {}
    if "env" in entry and isinstance(old.get("env"), dict):
        joined["env"] = entry["env"] | old["env"]
    if "env_vars" in entry and isinstance(kept := old.get("env_vars"), list):
        joined["env_vars"] = kept + [name for name in entry["env_vars"] if name not in kept]
    return joined


def _replace_toml_table(settings: Settings, key: str, entry: dict[str, Any] | None) -> None:
    """TOML has many ways to write a table, so the result is read back and compared."""

    def split(data: dict[str, Any]) -> tuple[object, object, object]:
        servers = dict(data.get(key, {}))
        return {**data, key: None}, servers.pop(GATEWAY, None), servers

    rest, _, servers = split(settings.get())
    source = settings.source(key, GATEWAY) if settings.get(key, GATEWAY) else settings.source(key)
    text = toml_tables.remove_table(settings.text, key, GATEWAY, with_subtables=entry is None)
    if entry is not None:
        flat = {name: value for name, value in entry.items() if not isinstance(value, dict)}
        text = toml_tables.append_table(text, key, GATEWAY, flat)
    try:
        settings.text = text
        if split(settings.get()) == (rest, entry, servers):
            return
    except ConfigError:
        pass
    raise ConfigError(f"write each server as a [{key}.NAME] table, and try again.", source)
