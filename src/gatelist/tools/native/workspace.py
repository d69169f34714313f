"""What a tool is given to work with, and its limits."""

import os
import re
from collections.abc import Awaitable, Callable, Mapping
from contextlib import AbstractContextManager
from typing import NamedTuple

from gatelist.sandbox.layout import BoxedCommand


class ToolLimits(NamedTuple):
    # Characters of a result; for a process or a page, bytes.
    output: int = 100_000
    # Bytes of a file that is written, edited or searched.
    file_size: int = 10 * 1024 * 1024
    # Files or lines that a search or a listing gives.
    results: int = 1000
    # For a file tool, a search, or each request of a fetch.
    seconds: float = 30
    redirects: int = 10


class Workspace(NamedTuple):
    cwd: str
    # The absolute path that a path argument means.
    locate: Callable[[str], str]
    # Whether a search or a listing may show an absolute path. Called in a thread.
    may_show: Callable[[str], bool]
    # Raises ToolError unless a redirect to the address may be followed.
    check_redirect: Callable[[str], Awaitable[None]]
    limits: ToolLimits = ToolLimits()
    # Given a command and its variables, how to start it in the sandbox. Called in a thread.
    box: Callable[[list[str], Mapping[str, str]], AbstractContextManager[BoxedCommand]] | None = (
        None
    )

    def shown(self, path: str) -> str:
        inside = path.removeprefix(self.cwd.rstrip("/") + "/")
        return os.fsencode(inside).decode(errors="replace")


def is_process_file(path: str) -> bool:
    """Such files hold the gate's own environment and memory, its secrets included."""
    return bool(re.match(r"/proc/\d+/", os.path.realpath(path)))
