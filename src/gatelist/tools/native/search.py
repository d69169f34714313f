"""glob, grep and list. What the workspace may not show is left out, and never opened."""

import asyncio
import json
import os
import re
import sys
import time
from collections.abc import Callable, Iterable, Iterator
from fnmatch import fnmatchcase
from typing import TypeVar

from gatelist.tools.native.cuts import before_cut
from gatelist.tools.native.definitions import ToolError
from gatelist.tools.native.process import run_process
from gatelist.tools.native.workspace import Workspace, is_process_file

_T = TypeVar("_T")

_MATCHER = os.path.join(os.path.dirname(__file__), "matcher.py")
_MAX_GLOB_LENGTH = 1000
_MAX_ALTERNATIVES = 64
_NOTHING = "Nothing was found among the files that this agent may read."


def list_folder(workspace: Workspace, path: str = ".") -> str:
    entries = _in_time(_entries(_start(workspace, path)), workspace)
    names = (
        workspace.shown(entry.name) + "/" * os.path.isdir(entry.path)
        for entry in entries
        if workspace.may_show(entry.path)
    )
    return _report(names, workspace)


def glob(workspace: Workspace, pattern: str, path: str = ".") -> str:
    return _report(map(workspace.shown, _files(workspace, path, pattern)), workspace)


async def grep(
    workspace: Workspace, pattern: str, path: str = ".", glob: str = "", ignore_case: bool = False
) -> str:
    limits = workspace.limits
    started = time.monotonic()
    found = await asyncio.to_thread(lambda: list(_files(workspace, path, glob or "*")))
    request = {
        "pattern": pattern,
        "ignore_case": ignore_case,
        "files": [[file, workspace.shown(file)] for file in found],
        "largest": limits.file_size,
        "most": limits.results + 1,
        "seconds": limits.seconds,
    }
    output, status = await run_process(
        [sys.executable, "-I", "-S", "-X", "utf8", "-W", "ignore", _MATCHER],
        cwd="/",
        environment=os.environ,
        seconds=limits.seconds - (time.monotonic() - started),
        limit=limits.output * 50,
        stdin=json.dumps(request).encode(),
    )
    if status is None:
        raise _too_slow(workspace)
    if status:
        raise ToolError(output.strip() or "The search was ended.")
    hits = output.split("\n")[:-1]
    return _report([before_cut(hit[:-1]) if hit[-1:] == "\0" else hit for hit in hits], workspace)


def _start(workspace: Workspace, path: str) -> str:
    """As typed where that is the same place, since rules may name a path through a link."""
    located = workspace.locate(path)
    tidy, real = os.path.normpath(located), os.path.realpath(located)
    return tidy if os.path.realpath(tidy) == real else real


def _entries(folder: str) -> list[os.DirEntry[str]]:
    with os.scandir(folder) as entries:
        return sorted((entry for entry in entries if entry.name != ".git"), key=lambda e: e.name)


def _walk(start: str) -> Iterator[str]:
    """Folders too, so that time is kept in a tree with no files. Links to folders are not taken."""
    waiting = _entries(start)[::-1]
    while waiting:
        entry = waiting.pop()
        yield entry.path
        if entry.is_dir(follow_symlinks=False):
            try:
                waiting += reversed(_entries(entry.path))
            except OSError:
                continue


def _files(workspace: Workspace, path: str, pattern: str) -> Iterator[str]:
    start = _start(workspace, path)
    wanted = _glob_matcher(pattern)
    is_file = os.path.isfile(start)
    top = os.path.dirname(start) if is_file else start
    for found in _in_time([start] if is_file else _walk(start), workspace):
        is_wanted = wanted(found[len(top) :].lstrip("/")) and os.path.isfile(found)
        if is_wanted and not is_process_file(found) and workspace.may_show(found):
            yield found


def _in_time(items: Iterable[_T], workspace: Workspace) -> Iterator[_T]:
    deadline = time.monotonic() + workspace.limits.seconds
    for item in items:
        if time.monotonic() > deadline:
            raise _too_slow(workspace)
        yield item


def _too_slow(workspace: Workspace) -> ToolError:
    return ToolError(
        f"The search took more than {workspace.limits.seconds:g} seconds. "
        "Give a narrower path or a simpler pattern."
    )


def _report(lines: Iterable[str], workspace: Workspace) -> str:
    kept: list[str] = []
    room = workspace.limits.output
    for line in lines:
        room -= len(line) + 1
        if room < 0 or len(kept) == workspace.limits.results:
            return "\n".join([*kept, "[There is more. Narrow the search.]"])
        kept.append(line)
    return "\n".join(kept) or _NOTHING


def _glob_matcher(pattern: str) -> Callable[[str], bool]:
    """A segment at a time with fnmatch, which no pattern can make slow."""
    if pattern.startswith(("/", "~/")) or ".." in pattern.split("/"):
        raise ToolError("A glob starts at the folder that is searched. Give the folder as path.")
    globs = [
        [part for part in text.split("/") if part not in ("", ".")] if "/" in text else ["**", text]
        for text in _alternatives(pattern)
    ]
    return lambda path: any(_fits(path.split("/"), segments) for segments in globs)


def _alternatives(pattern: str) -> list[str]:
    texts = [pattern]
    while len(texts) <= _MAX_ALTERNATIVES and len(pattern) <= _MAX_GLOB_LENGTH:
        for index, text in enumerate(texts):
            if found := re.search(r"\{([^{},]*+,[^{}]*+)\}", text):
                before, after = text[: found.start()], text[found.end() :]
                texts[index : index + 1] = [before + item + after for item in found[1].split(",")]
                break
        else:
            return texts
    raise ToolError(
        f"A glob has at most {_MAX_GLOB_LENGTH} characters and {_MAX_ALTERNATIVES} alternatives."
    )


def _fits(names: list[str], segments: list[str]) -> bool:
    reached = {0}
    for segment in segments:
        if segment == "**":
            reached = set(range(min(reached, default=len(names) + 1), len(names) + 1))
        else:
            reached = {n + 1 for n in reached if n < len(names) and fnmatchcase(names[n], segment)}
    return len(names) in reached
