"""The kinds of thing that wiring is made of. Each turns a file's text into another text.

`holds` says whether the piece is there as it would be written today. `add` puts it there, in place
of an older form of it. `remove` takes out any form of it, with what that leaves empty, but for the
places that were there before. None stands for no file.
"""

import re
from collections.abc import Container, Iterator
from typing import Any, NamedTuple

from gatelist.clients.install import jsonc, toml_tables
from gatelist.clients.install.commands import PROGRAM, binding_of_line, is_gateway
from gatelist.clients.install.layout import server_argv
from gatelist.clients.install.settings import Settings
from gatelist.clients.names import GATEWAY
from gatelist.policy.errors import ConfigError
from gatelist.policy.lists import Place

MARK = "Written by `gatelist install"

_BLOCK_START, _BLOCK_END = f"# {MARK}`, down to its end line.", "# The end of gatelist's wiring."
_BLOCK = re.compile(rf"(?s)(\r?\n)?{re.escape(_BLOCK_START)}.*?{re.escape(_BLOCK_END)}(\r?\n)?")
# What ties a gateway's entry to a policy. A person may add to the rest.
_BINDING_KEYS = ("command", "args", "env_vars")
_SWITCHES = ("enabled", "disabled")

Before = Container[Place]


class OwnFile(NamedTuple):
    """A whole file, whose first line has MARK."""

    file: str
    text: str

    def places(self, text: str | None) -> Iterator[Place]:
        return iter(())

    def add(self, text: str | None) -> str:
        if self.remove(text, ()):
            what = "plugin" if self.file.endswith(".js") else "file"
            message = f"gatelist did not write this {what}. Rename it, and try again."
            raise ConfigError(message, f"{self.file}:1")
        return self.text

    def remove(self, text: str | None, before: Before) -> str | None:
        return None if MARK in (text or "").partition("\n")[0] else text


class TomlBlock(NamedTuple):
    """Tables at the end of a TOML file, between two comments."""

    file: str
    tables: str

    def places(self, text: str | None) -> Iterator[Place]:
        return iter(() if text is None else [()])

    def holds(self, text: str | None) -> bool:
        return self.tables in (text or "").replace("\r\n", "\n")

    def add(self, text: str | None) -> str:
        if text and self.holds(text):
            return text
        rest = Settings(self.file, self.remove(text, ()) or "").text
        block = f"{_BLOCK_START}\n{self.tables}{_BLOCK_END}\n"
        added = ("\n" + block if rest else block).replace("\n", "\r\n" if "\r\n" in rest else "\n")
        try:
            return Settings(self.file, rest + added).text
        except ConfigError:
            message = "write each of its hooks as a [[hooks.EVENT]] table, and try again."
            raise ConfigError(message, Settings(self.file, rest).source("hooks")) from None

    def remove(self, text: str | None, before: Before) -> str | None:
        if not text or not (found := _BLOCK.search(text)):
            return text
        above, below = text[: found.start()], text[found.end() :]
        rest = above + ("\n" if above and below and not above.endswith("\n") else "") + below
        return rest if rest or () in before else None


class HookGroup(NamedTuple):
    """Our hook for one event. With no group, the event has no hook of ours."""

    file: str
    event: str
    group: dict[str, Any] | None

    def places(self, text: str | None) -> Iterator[Place]:
        return _present(self.file, text, ("hooks", self.event))

    def holds(self, text: str | None) -> bool:
        settings = Settings(self.file, text or "")
        if self.group is None:
            return not self._ours(settings)
        return self.group in settings.items("hooks", self.event) and len(self._ours(settings)) == 1

    def add(self, text: str | None) -> str:
        if self.group is None:
            return self.remove(text, [(), ("hooks",)]) or ""
        settings = Settings(self.file, text or "")
        if not self.holds(text):
            self._take_out(settings)
            settings.add(("hooks", self.event), None, self.group)
        return settings.text

    def remove(self, text: str | None, before: Before) -> str | None:
        settings = Settings(self.file, text or "")
        if not self._ours(settings):
            return text
        self._take_out(settings)
        return _pruned(settings, ("hooks", self.event), before)

    def _ours(self, settings: Settings) -> list[Place]:
        handlers = settings.handlers(self.event)
        return [place for place, handler in handlers if binding_of_line(handler.get("command"))]

    def _take_out(self, settings: Settings) -> None:
        for place in reversed(self._ours(settings)):
            is_alone = len(settings.items(*place[:-1])) == 1
            settings.remove(place[:-2] if is_alone else place)


class Value(NamedTuple):
    """One text in a JSON file. It is known as ours by the word gatelist in it."""

    file: str
    place: tuple[str, ...]
    value: str

    def places(self, text: str | None) -> Iterator[Place]:
        return _present(self.file, text, self.place[:-1])

    def holds(self, text: str | None) -> bool:
        return bool(Settings(self.file, text or "").get(*self.place) == self.value)

    def add(self, text: str | None) -> str:
        settings = Settings(self.file, text or "")
        if self.holds(text):
            return settings.text
        if settings.has(self.place):
            if not self._is_ours(settings):
                message = f"gatelist needs '{'.'.join(self.place)}'. Take it out, and try again."
                raise ConfigError(message, settings.source(*self.place))
            settings.remove(self.place)
        settings.add(self.place[:-1], self.place[-1], self.value)
        return settings.text

    def remove(self, text: str | None, before: Before) -> str | None:
        settings = Settings(self.file, text or "")
        if not self._is_ours(settings):
            return text
        settings.remove(self.place)
        return _pruned(settings, self.place[:-1], before)

    def _is_ours(self, settings: Settings) -> bool:
        return PROGRAM in str(settings.get(*self.place))


class ListItems(NamedTuple):
    """Texts in a list in a JSON file. A person may have some of them there already."""

    file: str
    place: tuple[str, ...]
    values: tuple[str, ...]

    @property
    def label(self) -> str:
        return f"its entries in '{'.'.join(self.place)}'"

    def places(self, text: str | None) -> Iterator[Place]:
        yield from _present(self.file, text, self.place)
        present = Settings(self.file, text or "").items(*self.place)
        yield from ((*self.place, value) for value in self.values if value in present)

    def holds(self, text: str | None) -> bool:
        present = Settings(self.file, text or "").get(*self.place)
        return isinstance(present, list) and all(value in present for value in self.values)

    def add(self, text: str | None) -> str:
        settings = Settings(self.file, text or "")
        settings.require(self.place, list)
        for value in self.values:
            if value not in settings.items(*self.place):
                settings.add(self.place, None, value)
        return settings.text

    def remove(self, text: str | None, before: Before) -> str | None:
        if not self.holds(text):
            return text
        settings = Settings(self.file, text or "")
        for index, value in reversed(list(enumerate(settings.items(*self.place)))):
            if value in self.values and (*self.place, value) not in before:
                settings.remove((*self.place, index))
        return _pruned(settings, self.place, before)


class GatewayEntry(NamedTuple):
    file: str
    key: str
    entry: dict[str, Any]

    def places(self, text: str | None) -> Iterator[Place]:
        return _present(self.file, text, (self.key,))

    def is_in(self, text: str | None) -> bool:
        return is_gateway(server_argv(Settings(self.file, text or "").get(self.key, GATEWAY)))

    def add(self, text: str | None) -> str:
        settings = Settings(self.file, text or "")
        settings.require((self.key,), dict)
        old = settings.get(self.key, GATEWAY)
        if old is not None and not self.is_in(text):
            message = f"another server is named '{GATEWAY}'. Rename it, and try again."
            raise ConfigError(message, settings.source(self.key, GATEWAY))
        old = old or {}
        own = {name: value for name, value in old.items() if name not in _BINDING_KEYS + _SWITCHES}
        entry = self.entry | own | _joined_variables(old, self.entry)
        if old != entry:
            _replace_server(settings, self.key, entry)
        return settings.text

    def remove(self, text: str | None, before: Before) -> str | None:
        if not self.is_in(text):
            return text
        settings = Settings(self.file, text or "")
        _replace_server(settings, self.key, None)
        return _pruned(settings, () if settings.is_toml else (self.key,), before)


Piece = OwnFile | TomlBlock | HookGroup | Value | ListItems | GatewayEntry


def _present(file: str, text: str | None, place: Place) -> Iterator[Place]:
    """Those of the file, the place and what lies between them that exist."""
    if text is not None:
        yield from filter(Settings(file, text).has, (place[:n] for n in range(len(place) + 1)))


def _pruned(settings: Settings, place: Place, before: Before) -> str | None:
    def is_spare(place: Place) -> bool:
        if place in before:
            return False
        if settings.is_toml:
            return not settings.text.strip()
        # opencode adds `$schema` to any file that it reads.
        return jsonc.is_empty(settings.text, place) or settings.items(*place) == ["$schema"]

    while place and is_spare(place):
        settings.remove(place)
        place = place[:-1]
    return None if is_spare(()) else settings.text


def _joined_variables(old: dict[str, Any], entry: dict[str, Any]) -> dict[str, Any]:
    joined: dict[str, Any] = {}
    for key in ("env", "environment"):
        if key in entry and isinstance(old.get(key), dict):
            blanked = {name: value for name, value in entry[key].items() if not value}
            joined[key] = entry[key] | old[key] | blanked
    if "env_vars" in entry and isinstance(kept := old.get("env_vars"), list):
        joined["env_vars"] = kept + [name for name in entry["env_vars"] if name not in kept]
    return joined


def _replace_server(settings: Settings, key: str, entry: dict[str, Any] | None) -> None:
    if settings.is_toml:
        _replace_toml_table(settings, key, entry)
        return
    if settings.has((key, GATEWAY)):
        settings.remove((key, GATEWAY))
    if entry is not None:
        settings.add((key,), GATEWAY, entry)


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
