"""Finds a write that would put a mask into a file, where the real value stood."""

import os
import re
from collections import Counter
from collections.abc import Iterator, Mapping

from gatelist.policy.call import Call
from gatelist.policy.protection import may_write
from gatelist.policy.shell.command import DOCUMENT, Command
from gatelist.policy.shell.programs import find_program
from gatelist.policy.surroundings import Traits
from gatelist.redaction.redactor import MASK

_MAX_FILE_BYTES = 16 * 2**20
_REPLACED = r"(?i)old|search|find|original"


def added_masks(call: Call, read_only: bool) -> list[str]:
    """The names of the masks that the call writes more often than it removes them."""
    if not _writes(call, read_only):
        return []
    added: Counter[str] = Counter()
    is_edit = False
    for name, text in _texts("", call.arguments):
        if re.match(_REPLACED, name):
            added.subtract(MASK.findall(text))
            is_edit = True
        elif name in ("patch", "diff"):
            added.update(MASK.findall("".join(re.findall(r"(?m)^\+.*\n?", text))))
            added.subtract(MASK.findall("".join(re.findall(r"(?m)^-.*\n?", text))))
            is_edit = True
        else:
            added.update(MASK.findall(text))
    # A file that speaks of masks may be saved again with those that it has.
    for path in () if is_edit or call.line else call.paths[:1]:
        if os.path.isfile(path):
            with open(path, errors="replace", encoding="utf-8") as file:
                added.subtract(MASK.findall(file.read(_MAX_FILE_BYTES)))
    return list(+added)


def _writes(call: Call, read_only: bool) -> bool:
    if not may_write(call, Traits(read_only=read_only)):
        return False
    if call.line is None:
        return bool(call.paths)
    return bool(call.unreadable) or any(map(_may_change_a_file, call.commands))


def _may_change_a_file(command: Command) -> bool:
    """Code, and a patch in a here-document, name their files where no reader of lines looks."""
    if command.redirects or command.changes:
        return True
    programs = (find_program(each.partition(" ")[0]) for each in command.spellings)
    has_input = any(each.startswith(DOCUMENT) for each in command.spellings)
    return has_input or any(each.options_for("code") for each in programs)


def _texts(name: str, value: object) -> Iterator[tuple[str, str]]:
    if isinstance(value, str):
        yield name, value
    elif isinstance(value, Mapping):
        for inner, each in value.items():
            yield from _texts(str(inner), each)
    elif isinstance(value, list):
        for each in value:
            yield from _texts(name, each)
