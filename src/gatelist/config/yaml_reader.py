"""Builds plain data, and the line of each value, from PyYAML's events.

PyYAML's own loader keeps the last of two equal keys, and reads `no`, `010` and `1.10` as false,
8 and 1.1. Here a plain scalar is text unless it is null, true, false or a number that reads back
as it was written.
"""

import re
from collections.abc import Iterator
from typing import Any, NamedTuple

import yaml

from gatelist.config.slips import pasting_slip
from gatelist.policy.errors import ConfigError
from gatelist.policy.lists import Place

MAX_NESTING = 64
MAX_VALUES = 1_000_000

_LOADER = getattr(yaml, "CSafeLoader", yaml.SafeLoader)
_CONSTANTS = {
    **dict.fromkeys(("", "~", "null", "Null", "NULL")),
    **dict.fromkeys(("true", "True", "TRUE"), True),
    **dict.fromkeys(("false", "False", "FALSE"), False),
}
_NUMBER = re.compile(r"(?:0|-?[1-9][0-9]{0,14})|(-?(?:0|[1-9][0-9]{0,8})\.[0-9]{1,6})")
_QUOTE_IT = "A pattern that starts with *, ! or &, or that holds [, ? or ': ', must be in quotes"


def read_yaml(text: str, name: str, max_expansion: int) -> tuple[Any, dict[Place, int]]:
    builder = _Builder(yaml.parse(text, Loader=_LOADER), name, max_expansion)
    try:
        return builder.document(), builder.lines
    except yaml.MarkedYAMLError as error:
        raise _explain(error, text, name) from None
    except (yaml.reader.ReaderError, UnicodeEncodeError):
        odd = re.search(
            "[\0-\x08\x0b\x0c\x0e-\x1f\x7f-\x84\x86-\x9f\ud800-\udfff\ufffe\uffff]", text
        )
        line = text.count("\n", 0, odd.start() if odd else 0) + 1
        raise ConfigError(
            "there is a control character here. Remove it.", f"{name}:{line}"
        ) from None


def _explain(error: yaml.MarkedYAMLError, text: str, name: str) -> ConfigError:
    lines = text.rstrip("\n").split("\n")
    # An unclosed bracket or quote is noticed far from where it was opened.
    unclosed = "flow" in str(error.context) or "quoted" in str(error.context)
    mark = error.context_mark if unclosed and error.context_mark else error.problem_mark
    number = min(mark.line if mark else 0, len(lines) - 1)
    line = lines[number]
    if "\t" in line[: len(line) - len(line.lstrip())]:
        hint = "Indent with spaces, not tabs"
    elif slip := pasting_slip(text, 1, number + 1):
        hint = slip
    elif "alias" in str(error.context) or "mapping values" in str(error.problem):
        hint = f"Check the indentation. {_QUOTE_IT}"
    elif unclosed:
        hint = f"Close the bracket or quote that opens here. {_QUOTE_IT}"
    else:
        hint = "Check the indentation and the quotes"
    return ConfigError(f"not valid YAML: {error.problem}. {hint}.", f"{name}:{number + 1}")


class _Anchored(NamedTuple):
    """A value, and how large it is with its own aliases expanded."""

    value: Any
    values: int
    characters: int
    levels: int


class _Builder:
    def __init__(self, events: Iterator[Any], name: str, max_expansion: int) -> None:
        self.lines: dict[Place, int] = {}
        self._events = events
        self._name = name
        self._anchors: dict[str, _Anchored] = {}
        self._count = self._characters = self._deepest = 0
        self._max_expansion = self._room = max_expansion

    def _error(self, message: str, event: Any) -> ConfigError:
        return ConfigError(message, f"{self._name}:{_line(event)}")

    def document(self) -> Any:
        value = None
        for event in self._events:
            if isinstance(event, yaml.DocumentStartEvent):
                following = self._value(next(self._events), ())
                if value is not None and following is not None:
                    raise self._error("a second document starts here. Remove the '---'.", event)
                value = following if value is None else value
        return value

    def _value(self, event: Any, place: Place) -> Any:
        self.lines.setdefault(place, _line(event))
        counted, characters, deepest = self._count, self._characters, self._deepest
        self._count += 1
        if len(place) > MAX_NESTING or counted > MAX_VALUES:
            limits = f"{MAX_NESTING} levels or {MAX_VALUES} values"
            raise self._error(f"the file has more than {limits}.", event)
        if isinstance(event, yaml.AliasEvent):
            return self._alias(event, place)
        self._deepest = len(place)
        self._characters += 1 + len(getattr(event, "value", ""))
        if event.tag not in (None, "tag:yaml.org,2002:str"):
            raise self._error(f"'{event.tag}' reads as a YAML tag. {_QUOTE_IT}.", event)
        if isinstance(event, yaml.ScalarEvent):
            value = event.value if event.style or event.tag else _plain(event.value)
        elif isinstance(event, yaml.SequenceStartEvent):
            value = []
            while not isinstance(entry := next(self._events), yaml.SequenceEndEvent):
                value.append(self._value(entry, (*place, len(value))))
        else:
            value = self._mapping(place)
        if event.anchor:
            size = self._count - counted, self._characters - characters, self._deepest - len(place)
            self._anchors[event.anchor] = _Anchored(value, *size)
        self._deepest = max(deepest, self._deepest)
        return value

    def _alias(self, event: Any, place: Place) -> Any:
        if event.anchor not in self._anchors:
            pattern = f"*{event.anchor}"
            raise self._error(
                f'{pattern} reads as a YAML alias. Quote the pattern: "{pattern}".', event
            )
        value, values, characters, levels = self._anchors[event.anchor]
        self._count += values
        self._characters += characters
        self._room -= characters
        self._deepest = max(self._deepest, len(place) + levels)
        if self._count > MAX_VALUES or self._room < 0 or self._deepest > MAX_NESTING:
            limits = (
                f"{MAX_VALUES} values, {self._max_expansion} characters or {MAX_NESTING} levels"
            )
            raise self._error(f"the aliases expand to more than {limits}.", event)
        return value

    def _mapping(self, place: Place) -> dict[str, Any]:
        written: dict[str, Any] = {}
        while not isinstance(event := next(self._events), yaml.MappingEndEvent):
            if not isinstance(event, yaml.ScalarEvent):
                raise self._error(f"a key must be text. {_QUOTE_IT}.", event)
            key = event.value
            self._characters += len(key)
            if key in written:
                first = self.lines[(*place, key)]
                raise self._error(
                    f"duplicate key '{key}' (first on line {first}). Merge the two.", event
                )
            self.lines[(*place, key)] = _line(event)
            written[key] = self._value(next(self._events), (*place, key))
        merged = written.pop("<<", [])
        for base in merged if isinstance(merged, list) else [merged]:
            if not isinstance(base, dict):
                raise self._error("'<<' merges mappings only.", event)
            written = {**{key: base[key] for key in base if key not in written}, **written}
        return written


def _line(event: Any) -> int:
    return int(event.start_mark.line) + 1


def _plain(text: str) -> Any:
    if text in _CONSTANTS:
        return _CONSTANTS[text]
    if number := _NUMBER.fullmatch(text):
        value = float(text) if number[1] else int(text)
        return value if str(value) == text else text
    return text
