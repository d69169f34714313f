"""One of a client's settings files, as text and as data."""

import os
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any, Self

from gatelist.clients.install import jsonc
from gatelist.config.documents import Document, parse_json, read_text
from gatelist.config.locations import anchored
from gatelist.config.toml_reader import read_toml
from gatelist.policy.errors import ConfigError
from gatelist.policy.lists import Place

_KINDS: dict[type, str] = {dict: "an object", list: "a list"}


def exact_text(path: Path, name: str) -> str | None:
    """With its BOM and line ends. None if there is no such file."""
    if not os.path.lexists(path):
        return None
    read_text(path, name)  # for its located errors
    return path.read_bytes().decode()


class Settings:
    """An absent or blank file reads as an empty one. Raises ConfigError for a broken one."""

    def __init__(self, name: str, text: str) -> None:
        self.name = name
        self.text = text

    @classmethod
    def read(cls, root: Path, name: str) -> Self:
        return cls(name, exact_text(anchored(name, root), name) or "")

    @property
    def is_toml(self) -> bool:
        return self.name.endswith(".toml")

    @property
    def text(self) -> str:
        return self._text

    @text.setter
    def text(self, text: str) -> None:
        bare = text.removeprefix("\ufeff")
        if self.is_toml:
            self._document = _parse_toml(bare, self.name)
        else:
            self._document = parse_json(bare if bare.strip() else "{}", self.name)
        self._text = text
        self.require((), dict)

    def source(self, *place: str | int) -> str:
        if self.is_toml and place:
            key = rf"""(?m)^[^#\n]*(?<![\w/-]){re.escape(str(place[-1]))}["']?\s*[\]=.]"""
            found = re.search(key, self.text)
            return f"{self.name}:{self.text.count(chr(10), 0, found.start() if found else 0) + 1}"
        return self._document.source(*place)

    def get(self, *place: str | int) -> Any:
        """None where there is no such value."""
        value = self._document.value
        for part in place:
            if isinstance(value, list) and isinstance(part, int):
                value = value[part] if part < len(value) else None
            else:
                value = value.get(part) if isinstance(value, dict) else None
        return value

    def items(self, *place: str | int) -> list[Any]:
        value = self.get(*place)
        return list(value) if isinstance(value, list | dict) else []

    def has(self, place: Place) -> bool:
        return not place or place[-1] in self.items(*place[:-1])

    def require(self, place: Place, kind: type) -> None:
        if self.has(place) and not isinstance(self.get(*place), kind):
            what = f"'{'.'.join(map(str, place))}'" if place else "the file"
            raise ConfigError(f"{what} must be {_KINDS[kind]}.", self.source(*place))

    def handlers(self, event: str) -> Iterator[tuple[Place, Any]]:
        """Each hook of an event, with its place."""
        for group in range(len(self.items("hooks", event))):
            for index, handler in enumerate(self.items("hooks", event, group, "hooks")):
                if isinstance(handler, dict):
                    yield ("hooks", event, group, "hooks", index), handler

    def add(self, container: tuple[str, ...], key: str | None, value: object) -> None:
        """Put a value last in an object or, with no key, a list. Those are made where absent."""
        for depth in range(1, len(container)):
            self.require(container[:depth], dict)
        self.require(container, list if key is None else dict)
        while not self.has(container):
            value = [value] if key is None else {key: value}
            container, key = container[:-1], container[-1]
        text = self.text if self.text.strip("\ufeff \t\r\n") else "{}\n"
        self.text = jsonc.insert(text, container, key, value)

    def remove(self, place: Place) -> None:
        self.text = jsonc.remove(self.text, place)


def _parse_toml(text: str, name: str) -> Document:
    return Document(read_toml(text, name), name, {})
