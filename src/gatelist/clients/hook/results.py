"""What becomes of a call's result before the client shows it to the model."""

import os
import re
from collections.abc import Callable
from functools import cache
from typing import Any

from gatelist.guard.guard import Guard
from gatelist.policy.request import Request

# How Gemini CLI and opencode head the lines of one file, and how they begin each such line.
_HEADING = r"File: (.+)|(\S.*):"
_UNDER_A_HEADING = r"\s*(L|Line )\d+[:-]"
_MAX_PATH = 4096


def without_closed_files(result: Any, guard: Guard, search: Request) -> Any:
    """A search's result, less each file that the agent could not read or search by itself."""
    arguments = search.arguments or {}
    start = search.cwd or os.fspath(guard.project.root)
    named = arguments.get("path")
    folders = [start, os.path.join(start, named)] if isinstance(named, str) else [start]
    allowed = guard.decide(search)

    @cache
    def is_closed(name: str) -> bool:
        paths = filter(os.path.isfile, (os.path.join(folder, name) for folder in folders))
        return any(
            guard.policy.closes(path)
            # An approval of this search covers the rules that asked for it, and no others.
            or guard.decide(search._replace(arguments={"path": path})).is_stricter_than(allowed)
            for path in paths
        )

    return _sifted(result, is_closed)


def _sifted(value: Any, is_closed: Callable[[str], bool]) -> Any:
    if isinstance(value, dict):
        return {name: _sifted(each, is_closed) for name, each in value.items()}
    if isinstance(value, list):
        kept = (each for each in value if not (isinstance(each, str) and is_closed(each)))
        return [_sifted(each, is_closed) for each in kept]
    return _lines_kept(value, is_closed) if isinstance(value, str) else value


def _lines_kept(text: str, is_closed: Callable[[str], bool]) -> str:
    kept, under_closed = [], False
    for line in text.split("\n"):
        if re.match(_UNDER_A_HEADING, line):
            drops = under_closed
        elif heading := re.fullmatch(_HEADING, line):
            drops = under_closed = is_closed(heading[heading.lastindex or 0])
        else:
            drops = False
        # ripgrep's own form has the file's name before each line, up to a colon or a dash.
        ends = (each.start() for each in re.finditer("[:-]|$", line[:_MAX_PATH]))
        if not drops and not any(is_closed(line[:end]) for end in ends if end):
            kept.append(line)
    return "\n".join(kept)
