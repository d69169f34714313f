"""YAML and JSON as plain data that remembers its lines. A duplicate key is an error."""

import os
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any, NamedTuple

from gatelist.policy.errors import ConfigError
from gatelist.policy.lists import Place
from gatelist.policy.shape import Shape, ShapeError

MAX_FILE_BYTES = 8 * 2**20
# What a YAML file's aliases may add to it, in characters.
MAX_EXPANSION = 4 * MAX_FILE_BYTES

_HANDED_OVER = ("/dev/stdin", "/dev/fd/", "/proc/self/fd/")


class Problem(NamedTuple):
    """Something wrong that does not stop the project from loading."""

    message: str
    source: str

    def __str__(self) -> str:
        return f"{self.source}: {self.message}"


class Document(NamedTuple):
    value: Any
    name: str
    lines: Mapping[Place, int]

    def source(self, *place: str | int) -> str:
        """`file:line` of the value at a place, or of the nearest one around it."""
        while place and place not in self.lines:
            place = place[:-1]
        return f"{self.name}:{self.lines.get(place, 1)}"

    def read(self, shape: Shape) -> Any:
        with self.locating():
            return shape.read({} if self.value is None else self.value, ())

    @contextmanager
    def locating(self, *within: str | int) -> Iterator[None]:
        try:
            yield
        except ShapeError as error:
            raise ConfigError(error.message, self.source(*within, *error.place)) from None


def require_ordinary(path: str | os.PathLike[str], name: str) -> None:
    """A pipe may never end, so one is read only where a person hands it over, as /dev/stdin."""
    handed_over = os.fspath(path).startswith(_HANDED_OVER)
    if os.path.exists(path) and not (os.path.isfile(path) or handed_over):
        raise ConfigError("cannot read the file: it is not an ordinary file.", f"{name}:1")


def read_text(path: str | os.PathLike[str], name: str) -> str:
    require_ordinary(path, name)
    try:
        if os.path.getsize(path) > MAX_FILE_BYTES:
            raise ConfigError(f"the file is larger than {MAX_FILE_BYTES >> 20} MiB.", f"{name}:1")
        with open(path, encoding="utf-8-sig") as file:
            text = file.read(MAX_FILE_BYTES)
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
        raise ConfigError("the file is not UTF-8. Save it as UTF-8.", f"{name}:{line}") from None
    except OSError as error:
        raise ConfigError(f"cannot read the file: {error.strerror}.", name) from None
    if "\0" in text:
        raise ConfigError("the file is not UTF-8 text. Save it as UTF-8.", f"{name}:1")
    return text


def read_document(path: str | os.PathLike[str], name: str) -> Document:
    """`name` is what messages call the file."""
    return (parse_json if is_json(path) else parse_yaml)(read_text(path, name), name)


def is_json(path: str | os.PathLike[str]) -> bool:
    return os.fspath(path).lower().endswith((".json", ".jsonc", ".json5"))


def parse_yaml(text: str, name: str, max_expansion: int = MAX_EXPANSION) -> Document:
    from gatelist.config.yaml_reader import read_yaml

    value, lines = read_yaml(text, name, max_expansion)
    return Document(value, name, lines)


def parse_json(text: str, name: str) -> Document:
    from gatelist.config.json_reader import read_json

    value, lines = read_json(text, name)
    return Document(value, name, lines)
