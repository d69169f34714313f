"""A policy file and the files that it includes, read as one."""

import os
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any, NamedTuple

from gatelist.config.documents import Document
from gatelist.config.locations import Reader, anchored, shown_name
from gatelist.config.schema import PROJECT
from gatelist.policy.errors import ConfigError
from gatelist.policy.lists import Place

MAX_INCLUDE_DEPTH = 32

_KINDS = {
    "agents": "agent",
    "channels": "channel",
    "servers": "server",
    "toolsets": "toolset",
    "plugins": "plugin",
}
_SETTINGS = ("model", "default_agent")


class Part(NamedTuple):
    """One policy file."""

    path: Path
    document: Document
    data: Mapping[str, Any]  # checked and normalised


class Merged(NamedTuple):
    """`data` is the first file's, with the names, settings and tests that the others add."""

    parts: tuple[Part, ...]
    data: Mapping[str, Any]
    origins: Mapping[Place, tuple[Document, Place]]  # of what the others add

    def origin(self, *place: str | int) -> tuple[Document, Place]:
        """The file that holds a place of `data`, and that place within it."""
        for length in (2, 1):
            if found := self.origins.get(place[:length]):
                return found[0], (*found[1], *place[length:])
        return self.parts[0].document, place

    def source(self, *place: str | int) -> str:
        document, within = self.origin(*place)
        return document.source(*within)

    def folders(self, key: str, default: str) -> list[str]:
        """`skill_dirs` or `agent_dirs`, to which an included file adds."""
        added = (path for part in self.parts[1:] for path in part.data.get(key, ()))
        return [*self.data.get(key, [default]), *added]


def with_includes(path: Path, document: Document, shown_from: Path, read: Reader) -> Merged:
    """A file that is included twice counts once. Messages name files from `shown_from`."""
    parts: dict[Path, Part] = {}

    def visit(part: Part, above: Mapping[Path, str]) -> None:
        real = part.path.resolve()
        parts[real] = part
        above = {**above, real: part.document.name}
        for index, written in enumerate(part.data.get("include", ())):
            source = part.document.source("include", index)
            inner = anchored(written, part.path.parent)
            target = Path(os.path.realpath(inner))
            if target in above:
                circle = " -> ".join((*above.values(), above[target]))
                raise ConfigError(f"include goes round in a circle: {circle}. Remove one.", source)
            if len(above) > MAX_INCLUDE_DEPTH:
                raise ConfigError(f"include goes at most {MAX_INCLUDE_DEPTH} deep.", source)
            if target not in parts:
                name = _name(inner, written, part.document.name, shown_from)
                visit(_included(inner, name, source, read), above)

    visit(Part(path, document, document.read(PROJECT)), {})
    return _merge(tuple(parts.values()))


def _name(path: Path, written: str, including: str, shown_from: Path) -> str:
    if os.path.isabs(os.path.expanduser(written)) or os.path.isabs(including):
        return shown_name(path, shown_from)
    return os.path.relpath(path, shown_from)


def _included(path: Path, name: str, source: str, read: Reader) -> Part:
    if fault := fault_of(path):
        message = f"the included file '{name}' {fault}. Mend that, or remove it from include."
        raise ConfigError(message, source)
    document = read_filled(path, name, read)
    return Part(path, document, document.read(PROJECT))


def fault_of(path: Path) -> str:
    """Why a path is no file that can be read, as the rest of a sentence."""
    try:
        os.stat(path)
    except FileNotFoundError:
        return "is a link to nothing" if os.path.islink(path) else "does not exist"
    except OSError as error:
        return f"cannot be read: {error.strerror}"
    if not os.path.isfile(path):
        return "is not a file"
    return "" if os.access(path, os.R_OK) else "cannot be read: Permission denied"


def read_filled(path: Path, name: str, read: Reader) -> Document:
    document = read(path, name)
    if document.value is None:
        # A file that was cut short must not lift the limits that it held.
        raise ConfigError("the file is empty. Write {} for no limits.", document.source())
    return document


def _merge(parts: tuple[Part, ...]) -> Merged:
    data = {key: dict(value) if key in _KINDS else value for key, value in parts[0].data.items()}
    origins: dict[Place, tuple[Document, Place]] = {}
    merged = Merged(parts, data, origins)
    for _, document, added in parts[1:]:
        for place, what, value in _definitions(added):
            holder = data.setdefault(place[0], {}) if place[0] in _KINDS else data
            if place[-1] in holder:
                message = f"{what} is also defined at {merged.source(*place)}. Keep one."
                raise ConfigError(message, document.source(*place))
            holder[place[-1]] = value
            origins[place] = document, place
        if tests := added.get("tests"):
            before = data.get("tests", [])
            for index in range(len(tests)):
                origins["tests", len(before) + index] = document, ("tests", index)
            data["tests"] = [*before, *tests]
    return merged


def _definitions(data: Mapping[str, Any]) -> Iterator[tuple[tuple[str, ...], str, Any]]:
    for key in _SETTINGS:
        if key in data:
            yield (key,), f"'{key}'", data[key]
    for key, kind in _KINDS.items():
        for name, value in data.get(key, {}).items():
            yield (key, name), f"the {kind} '{name}'", value
