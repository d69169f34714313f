"""JSON, with comments and trailing commas, and the line of each value."""

import json
import re
from collections.abc import Iterator
from typing import Any

from gatelist.policy.errors import ConfigError
from gatelist.policy.lists import Place

MAX_NESTING = 64

_TOKEN = r"""(?sx)
    "(?:[^"\\\n]|\\\r?.)*+"? | '(?:[^'\\\n]|\\\r?.)*+'?   # strings
    | //[^\r\n]* | /\*.*?(?:\*/|\Z)                       # comments
    | [{}\[\],:] | [^\s\ufeff{}\[\],:/"']+
"""


def read_json(text: str, name: str) -> tuple[Any, dict[Place, int]]:
    if not (lines := _lines(text, name)):
        raise ConfigError("the file is empty.", f"{name}:1")
    try:
        # json5 is a thousand times slower, and most files do not need it.
        return json.loads(text), lines
    except ValueError:
        import json5

    try:
        return json5.loads(text, allow_duplicate_keys=False), lines
    except (ValueError, RecursionError) as error:
        line, problem = re.findall(r"(?s)(?:<string>:(\d+) )?(.*)", str(error))[0]
        message = f"not valid JSON: {problem}. Check the commas, quotes and brackets."
        raise ConfigError(message, f"{name}:{line or 1}") from None


def tokens(text: str) -> Iterator[re.Match[str]]:
    """All but comments and white space."""
    return (token for token in re.finditer(_TOKEN, text) if token[0][0] != "/")


def key_of(token: str) -> str:
    try:
        return str(json.loads(token))
    except ValueError:
        return token.strip("'")


def _lines(text: str, name: str) -> dict[Place, int]:
    """Neither parser keeps positions, so this follows the punctuation to find them."""
    lines: dict[Place, int] = {}
    place: list[str | int] = []  # "" stands for a key that has not come yet
    line, counted, previous = 1, 0, ""
    for found in tokens(text):
        line += text.count("\n", counted, found.start())
        token, counted = found[0], found.start()
        if token in ("}", "]"):
            del place[-1:]
        elif token == ",":
            if place and isinstance(place[-1], int):
                place[-1] += 1
        elif place and isinstance(place[-1], str) and previous in ("{", ","):
            place[-1] = key_of(token)
            if first := lines.get(tuple(place)):
                message = f"duplicate key '{place[-1]}' (first on line {first}). Merge the two."
                raise ConfigError(message, f"{name}:{line}")
            lines[tuple(place)] = line
        elif token != ":":
            lines.setdefault(tuple(place), line)
            if token in ("{", "["):
                place.append("" if token == "{" else 0)
            if len(place) > MAX_NESTING:
                raise ConfigError(f"the file has more than {MAX_NESTING} levels.", f"{name}:{line}")
        previous = token
    return lines
