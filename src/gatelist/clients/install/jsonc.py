"""Adds and removes one value in JSON text. Comments and all other text stay as they are.

The text must be known to parse.
"""

import json
import re
from collections.abc import Iterator
from typing import NamedTuple

from gatelist.config.json_reader import key_of, tokens
from gatelist.policy.lists import Place


class _Value(NamedTuple):
    start: int
    end: int
    members: dict[str | int, "_Member"]


class _Member(NamedTuple):
    start: int  # of its key, if it has one
    value: _Value
    comma: int | None


def insert(text: str, container: Place, key: str | None, value: object) -> str:
    """Add a last member to an object or, with no key, to a list."""
    parent = _find(text, container)
    members = list(parent.members.values())
    label = "" if key is None else f"{json.dumps(key)}: "
    if members and "\n" not in text[parent.start : members[-1].start]:
        end = members[-1].value.end
        return f"{text[:end]}, {label}{json.dumps(value, ensure_ascii=False)}{text[end:]}"
    newline = "\r\n" if "\r\n" in text else "\n"
    step = found[1] if (found := re.search(r'\n([ \t]+)["\w]', text)) else "  "
    outer = _indent_at(text, parent.start)
    indent = _indent_at(text, members[-1].start) if members else outer + step
    written = f"\n{label}{json.dumps(value, indent=step, ensure_ascii=False)}"
    written = written.replace("\n", newline + indent)
    close = parent.end - 1
    point = len(text[:close].rstrip())
    if not members:
        gap = text[point:close] if "\n" in text[point:close] else newline + outer
        return text[:point] + written + gap + text[close:]
    end = members[-1].value.end
    if members[-1].comma is not None:
        return f"{text[:point]}{written},{text[point:]}"
    return f"{text[:end]},{text[end:point]}{written}{text[point:]}"


def remove(text: str, place: Place) -> str:
    parent = _find(text, place[:-1])
    members = list(parent.members.values())
    member = parent.members[place[-1]]
    before, after = text[: member.start], text[member.value.end :]
    if member.comma is not None:
        after = text[member.value.end : member.comma] + text[member.comma + 1 :]
    elif members[1:] and (comma := members[-2].comma) is not None:
        before = before[:comma] + before[comma + 1 :]
    kept = before.rstrip()
    if kept.endswith(("{", "[")) and len(kept) == parent.start + 1 and not members[1:]:
        after = re.sub(r"\A\s+(?=[}\]])", "", after)
        return kept + after
    # The line break before the member may be what ends a comment.
    if re.match(r"[ \t]*\r?\n", after) or "\n" not in before[len(kept) :]:
        return kept + after
    is_commented = "//" in kept.rpartition("\n")[2]
    return before + after.lstrip(" \t") if is_commented or member.comma else kept + after


def is_empty(text: str, place: Place) -> bool:
    """Whether it holds neither values nor comments."""
    value = _find(text, place)
    inside = text[value.start + 1 : value.end - 1]
    around = "" if place else text[: value.start].lstrip("\ufeff") + text[value.end :]
    return not (inside + around).strip()


def _find(text: str, place: Place) -> _Value:
    rest = tokens(text)
    value = _read(next(rest), rest)
    for part in place:
        value = value.members[part].value
    return value


def _read(first: re.Match[str], rest: Iterator[re.Match[str]]) -> _Value:
    if first[0] not in ("{", "["):
        return _Value(first.start(), first.end(), {})
    members: dict[str | int, _Member] = {}
    token = next(rest)
    while token[0] not in ("}", "]"):
        start = token.start()
        key: str | int = len(members)
        if first[0] == "{":
            key = key_of(token[0])
            _colon, token = next(rest), next(rest)
        value, token = _read(token, rest), next(rest)
        members[key] = _Member(start, value, token.start() if token[0] == "," else None)
        if token[0] == ",":
            token = next(rest)
    return _Value(first.start(), token.end(), members)


def _indent_at(text: str, position: int) -> str:
    line = text[text.rfind("\n", 0, position) + 1 : position]
    return line[: len(line) - len(line.lstrip(" \t"))]
