"""Strict shapes for plain data. One definition both checks a file and gives its JSON Schema.

A shape knows a value's place, such as `("agents", "reviewer", "tools")`, but not its line.
"""

import re
from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

from gatelist.policy.errors import ConfigError, suggest
from gatelist.policy.lists import Place

Schema = dict[str, Any]
MAX_COUNT = 1_000_000_000
ID_PATTERN = r"[A-Za-z0-9_][A-Za-z0-9_.-]*"
_FLAG_WORDS = {"true": True, "yes": True, "on": True, "false": False, "no": False, "off": False}


class ShapeError(ConfigError):
    def __init__(self, message: str, place: Place) -> None:
        super().__init__(message)
        self.place = place


class Shape(NamedTuple):
    """`read` returns a normalised copy of the value, or raises ShapeError."""

    read: Callable[[Any, Place], Any]
    schema: Schema

    def about(self, description: str) -> "Shape":
        return Shape(self.read, {"description": description, **self.schema})

    def checked(self, check: Callable[[Any, Place], None]) -> "Shape":
        """Add a check, on the normalised value, that a schema cannot state."""

        def read(value: Any, place: Place) -> Any:
            normalised = self.read(value, place)
            check(normalised, place)
            return normalised

        return Shape(read, self.schema)


def dotted(place: Place) -> str:
    parts = (f"[{part}]" if isinstance(part, int) else f".{part}" for part in place)
    return "".join(parts).removeprefix(".") or "the top level"


def wrong_type(value: object, place: Place, wanted: str) -> ShapeError:
    if value is None:
        return ShapeError(f"{dotted(place)} is empty. Give it {wanted}, or remove it.", place)
    found = "a mapping" if isinstance(value, Mapping) else repr(value)[:60]
    found = "a list" if isinstance(value, list | tuple) else found
    hint = " Put it in quotes." if wanted == "text" and isinstance(value, int | float) else ""
    return ShapeError(f"{dotted(place)} must be {wanted}, not {found}.{hint}", place)


def _text(value: Any, place: Place) -> str:
    if not isinstance(value, str):
        raise wrong_type(value, place, "text")
    if re.search("[\0\ud800-\udfff]", value):
        raise ShapeError(f"{dotted(place)} holds a character that is not text.", place)
    return value


def _word(value: Any, place: Place) -> str:
    return _text(value if value != "" else None, place)


def scalar_text(value: str | float) -> str:
    """A number or a flag as JSON writes it, and 2.0 as 2."""
    if isinstance(value, float) and value.is_integer():
        return str(int(value))
    return str(value).lower() if isinstance(value, bool) else str(value)


def _scalar(value: Any, place: Place) -> str:
    if isinstance(value, int | float):
        return str(value).lower()
    return _text(value, place)


def _flag(value: Any, place: Place) -> bool:
    flag = _FLAG_WORDS.get(value.strip().lower()) if isinstance(value, str) else value
    if not isinstance(flag, bool):
        raise wrong_type(value, place, "true or false")
    return flag


def unquoted(value: Any) -> Any:
    """A number that was typed in quotes is that number."""
    if isinstance(value, str) and re.fullmatch(r"\s*[0-9]{1,15}(\.[0-9]+)?\s*", value):
        return float(value) if "." in value else int(value)
    return value


def _positive(value: Any, place: Place) -> float:
    value = unquoted(value)
    if isinstance(value, bool) or not isinstance(value, int | float) or not 0 < value < 1e9:
        raise wrong_type(value, place, "a number above 0")
    return value


def _count(value: Any, place: Place) -> int:
    if isinstance(value, bool) or not isinstance(value, int) or not 0 < value <= MAX_COUNT:
        raise wrong_type(value, place, f"a whole number from 1 to {MAX_COUNT:,}")
    return value


def _identifier(value: Any, place: Place) -> str:
    if not re.fullmatch(ID_PATTERN, _text(value, place)):
        message = f"'{value}' cannot be a name. Use letters, digits, '_', '.' and '-'."
        raise ShapeError(message, place)
    return str(value)


TEXT = Shape(_text, {"type": "string"})
WORD = Shape(_word, {"type": "string", "minLength": 1})
SCALAR = Shape(_scalar, {"type": ["string", "number", "boolean"]})
FLAG = Shape(_flag, {"type": "boolean"})
POSITIVE = Shape(_positive, {"type": "number", "exclusiveMinimum": 0})
COUNT = Shape(_count, {"type": "integer", "minimum": 1, "maximum": MAX_COUNT})
IDENTIFIER = Shape(_identifier, {"type": "string", "pattern": f"^{ID_PATTERN}$"})


def choice(*words: str) -> Shape:
    """In any letter case."""
    by_lower = {word.lower(): word for word in words}

    def read(value: Any, place: Place) -> str:
        if (word := by_lower.get(_text(value, place).strip().lower())) is None:
            message = f"unknown value '{value}' for {dotted(place)}. {suggest(value, words)}"
            raise ShapeError(message, place)
        return word

    return Shape(read, {"enum": list(words)})


def list_of(item: Shape, *, or_one: bool = False, at_least_one: bool = False) -> Shape:
    """With `or_one`, a lone value is a list of one."""

    def read(value: Any, place: Place) -> list[Any]:
        if isinstance(value, list | tuple):
            if at_least_one and not value:
                raise wrong_type(None, place, "an entry")
            return [item.read(entry, (*place, index)) for index, entry in enumerate(value)]
        if or_one and (
            isinstance(value, str) or (item is SCALAR and isinstance(value, int | float))
        ):
            return [item.read(value, place)]
        raise wrong_type(value, place, "a list")

    schema = {"type": "array", "items": item.schema, **({"minItems": 1} if at_least_one else {})}
    return Shape(read, {"anyOf": [schema, item.schema]} if or_one else schema)


def map_of(item: Shape, names: Shape = WORD) -> Shape:
    def read(value: Any, place: Place) -> dict[str, Any]:
        if not isinstance(value, Mapping):
            raise wrong_type(value, place, "a mapping")
        return {
            names.read(name, (*place, str(name))): item.read(entry, (*place, name))
            for name, entry in value.items()
        }

    schema = {"type": "object", "propertyNames": names.schema, "additionalProperties": item.schema}
    return Shape(read, schema)


def record(fields: Mapping[str, Shape], required: Sequence[str] = ()) -> Shape:
    def read(value: Any, place: Place) -> dict[str, Any]:
        if not isinstance(value, Mapping):
            raise wrong_type(value, place, "a mapping")
        for name in value:
            if name not in fields:
                message = f"unknown key '{name}' in {dotted(place)}. {suggest(str(name), fields)}"
                raise ShapeError(message, (*place, name))
        for name in required:
            if name not in value:
                raise ShapeError(f"{dotted(place)} needs '{name}'.", place)
        return {name: fields[name].read(entry, (*place, name)) for name, entry in value.items()}

    schema = {
        "type": "object",
        "properties": {name: field.schema for name, field in fields.items()},
        "additionalProperties": False,
    }
    return Shape(read, {**schema, "required": list(required)} if required else schema)
