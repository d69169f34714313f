"""read, write and edit."""

import os
import stat
import threading
import time
from collections.abc import Iterator
from typing import TextIO

from gatelist.saving import save
from gatelist.tools.native.cuts import before_cut
from gatelist.tools.native.definitions import ToolError
from gatelist.tools.native.workspace import Workspace, is_process_file

# A model may send several edits of one file at once, and none must be lost.
_CHANGING = threading.Lock()


def read(workspace: Workspace, path: str, offset: int = 1, limit: int | None = None) -> str:
    room = workspace.limits.output
    kept: list[str] = []
    number = 0
    with open(_regular(workspace, path), encoding="utf-8-sig", errors="replace") as file:
        for number, line in enumerate(_lines(file, path, workspace), start=1):
            if number < offset:
                continue
            if len(kept) == limit or (kept and len(line) > room):
                return "".join(kept) + f"[More follows: read on with offset {number}.]"
            kept.append(line)
            room -= len(line)
    if offset > max(number, 1):
        raise ToolError(f"{path} ends at line {number}.")
    return "".join(kept)


def write(workspace: Workspace, path: str, content: str) -> str:
    with _CHANGING:
        size = _replace(workspace, path, content)
    return f"Wrote {size} bytes to {path}."


def edit(
    workspace: Workspace, path: str, old_string: str, new_string: str, replace_all: bool = False
) -> str:
    with _CHANGING:
        text = _whole_text(workspace, path)
        # `read` gives every line ending as a newline.
        if "\r\n" in text and "\r" not in old_string + new_string:
            as_saved = old_string.replace("\n", "\r\n")
            if as_saved in text:
                old_string, new_string = as_saved, new_string.replace("\n", "\r\n")
        count = text.count(old_string)
        if not count:
            raise ToolError(f"old_string is not in {path}.")
        if count > 1 and not replace_all:
            raise ToolError(
                f"old_string occurs {count} times in {path}. Give more of it, or set replace_all."
            )
        _require_size(workspace, path, len(text) + count * (len(new_string) - len(old_string)))
        _replace(workspace, path, text.replace(old_string, new_string))
    return f"Made {count} replacement{'s' * (count > 1)} in {path}."


def _lines(file: TextIO, path: str, workspace: Workspace) -> Iterator[str]:
    """Each line, cut to the limit of output."""
    longest = workspace.limits.output
    deadline = time.monotonic() + workspace.limits.seconds
    continues = False
    while piece := file.readline(longest):
        if "\0" in piece:
            raise ToolError(f"{path} is not UTF-8 text.")
        if time.monotonic() > deadline:
            raise ToolError(f"Reading {path} took more than {workspace.limits.seconds:g} seconds.")
        is_cut = len(piece) == longest and not piece.endswith("\n")
        if not continues:
            yield f"{before_cut(piece)} [The line is cut.]\n" if is_cut else piece
        continues = is_cut


def _regular(workspace: Workspace, path: str) -> str:
    """Opening a pipe or a device could wait, or go on, for ever."""
    real = os.path.realpath(workspace.locate(path))
    mode = os.stat(real).st_mode
    if stat.S_ISDIR(mode):
        raise ToolError(f"{path} is a folder.")
    if not stat.S_ISREG(mode) or is_process_file(real):
        raise ToolError(f"{path} is not an ordinary file.")
    return real


def _require_size(workspace: Workspace, path: str, size: int) -> None:
    if size > workspace.limits.file_size:
        raise ToolError(f"{path} may have at most {workspace.limits.file_size} bytes.")


def _whole_text(workspace: Workspace, path: str) -> str:
    with open(_regular(workspace, path), "rb") as file:
        data = file.read(workspace.limits.file_size + 1)
    _require_size(workspace, path, len(data))
    try:
        return data.decode()
    except UnicodeDecodeError as error:
        raise ToolError(f"{path} is not UTF-8 text.") from error


def _replace(workspace: Workspace, path: str, text: str) -> int:
    data = text.encode()
    _require_size(workspace, path, len(data))
    real = os.path.realpath(workspace.locate(path))
    if os.path.lexists(real) and not os.access(_regular(workspace, path), os.W_OK):
        raise ToolError(f"{path} is read-only.")
    os.makedirs(os.path.dirname(real), exist_ok=True)
    save(real, data)
    return len(data)
