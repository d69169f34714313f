"""JSON, with comments and trailing commas, and the line of each value."""

import json
import re
from typing import Any

from gatelist.policy.errors import ConfigError
from gatelist.policy.lists import Place

MAX_NESTING = 64

_TOKEN = r"""(?sx)
    "(?:[^"\\\n]|\\.)*+"? | '(?:[^'\\\n]|\\.)*+'?   # strings
    | //[^\n]* | /\*.*?(?:\*/|\Z)                   # comments
    | [\n{}\[\],:] | [^\s{}\[\],:/"']+
"""


def read_json(text: str, name: str) -> tuple[Any, dict[Place, int]]:
    lines = _lines(text, name)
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


def _lines(text: str, name: str) -> dict[Place, int]:
    """Neither parser keeps positions, so this follows the punctuation to find them."""
    lines: dict[Place, int] = {}
    place: list[str | int] = []  # "" stands for a key that has not come yet
    line, previous = 1, ""
    for token in re.findall(_TOKEN, text):
        if token == "\n" or token.startswith("/"):
            line += token.count("\n")
            continue
        if token in ("}", "]"):
            del place[-1:]
        elif token == ",":
            if place and isinstance(place[-1], int):
                place[-1] += 1
        elif place and isinstance(place[-1], str) and previous in ("{", ","):
            place[-1] = _key(token)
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


def _key(token: str) -> str:
    try:
        return str(json.loads(token))
    except ValueError:
        return str(token).strip("'")
