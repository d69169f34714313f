"""Follows a project's files, for every surface that outlives a save.

It compares file status and does not use the system's notifications, which miss a swapped link, a
network mount and a folder that does not exist yet. asyncio is imported late: the first load
comes before it, so that the servers can start while it is imported.
"""

import logging
import os
import stat
import threading
import time
from collections.abc import Callable, Iterable, Iterator

from gatelist.config.documents import read_document
from gatelist.config.loader import PROFILE_ENDINGS
from gatelist.config.writers import SETTLE, StillWritten, once_saved
from gatelist.inventory.skills import SKIPPED_FOLDERS
from gatelist.policy.errors import GatelistError
from gatelist.project import Project

# A save is read once it has settled, and is noticed by then.
POLL_INTERVAL = SETTLE
# Of one core, however many skills there are.
_MAX_LOAD = 0.02
_RETRY_INTERVAL = 1.0
# File times come from a coarse clock.
_CLOCK_SLACK_NS = 20_000_000
_POLICY_ENDINGS = (*PROFILE_ENDINGS, "skill.md")
_UNSURE = (-1, -1, -1)

Location = str | os.PathLike[str] | None
Stamps = dict[str, tuple[int, int, int]]

log = logging.getLogger("gatelist")


def load_saved(config: Location, *, alone: bool = False) -> Project:
    """`Project.load`, which waits for whoever is saving one of the files."""
    return Project.load(config, read=once_saved(read_document), alone=alone)


class Reloader:
    """`project` is the last version that loaded, and `error` says why a later one did not."""

    def __init__(self, config: Location) -> None:
        """Raises ConfigError."""
        self.error: Exception | None = None
        self._lock = threading.Lock()
        self._next_walk = 0.0
        self._load(config)
        self._first = self.project

    def latest(self) -> Project:
        """Loads a change first, if there is one. Any thread may call it."""
        with self._lock:
            if self._has_changed():
                self._reload()
            return self.project

    async def follow(
        self, apply: Callable[[Project], None], refused: Callable[[Exception], None] | None = None
    ) -> None:
        """Runs until cancelled. `refused` hears of a version that does not load or apply."""
        import asyncio

        applied, reported = self._first, None
        while True:
            await asyncio.sleep(POLL_INTERVAL)
            project = await asyncio.to_thread(self.latest)
            if project is not applied:
                applied = project
                try:
                    apply(project)
                    log.info("Reloaded %s.", project.file.name)
                except Exception as error:  # noqa: BLE001
                    self._fail(error)
            if refused and self.error and self.error is not reported:
                refused(reported := self.error)

    def _load(self, config: Location) -> None:
        began = time.time_ns() - _CLOCK_SLACK_NS
        project = load_saved(config)
        for problem in project.skills.problems:
            log.warning("%s", problem)
        self.project, self.error, self._next_retry = project, None, float("inf")
        # A save may have crossed the load.
        walked = self._walk().items()
        self._known = {path: stamp if stamp[0] < began else _UNSURE for path, stamp in walked}

    def _reload(self) -> None:
        tried, began = self._walk(), time.thread_time()
        try:
            self._load(self.project.file)
        except Exception as error:  # noqa: BLE001 - whatever it is, the last good policy holds
            # Closing a file leaves no mark on it.
            self._known = {} if isinstance(error, StillWritten) else tried
            # The fault may be in a file that the last good policy does not know of.
            pause = max(_RETRY_INTERVAL, (time.thread_time() - began) / _MAX_LOAD)
            self._next_retry = time.monotonic() + pause
            self._fail(error)

    def _fail(self, error: Exception) -> None:
        if str(error) != str(self.error):
            cause = error if isinstance(error, GatelistError | OSError) else repr(error)
            log.error("The last good policy stays in force, as this does not load: %s", cause)
            self.error = error

    def _has_changed(self) -> bool:
        """The profiles are looked at every time, however long the walk of the skills takes."""
        if time.monotonic() >= self._next_retry:
            return True
        folders = tuple(os.path.join(folder, "") for folder in self.project.config.agent_dirs)
        agent_files = (path for path in self._known if path.startswith(folders))
        paths = (*self._roots(), *agent_files)
        if any(self._known.get(path) != _stamp(path) for path in paths):
            return True
        return time.monotonic() >= self._next_walk and self._walk() != self._known

    def _roots(self) -> list[str]:
        register = self.project.config.register
        worktrees = register.glob("*/gitdir") if register else ()
        return [str(path) for path in (*self.project.watched, *worktrees)]

    def _walk(self) -> Stamps:
        began = time.thread_time()
        roots = self._roots()
        stamps = {path: _stamp(path) for path in (*roots, *_policy_files(roots, set()))}
        self._next_walk = time.monotonic() + (time.thread_time() - began) / _MAX_LOAD
        return stamps


def _stamp(path: str) -> tuple[int, int, int]:
    """A folder counts only by what is in it, as its own times move with any stray file."""
    try:
        status = os.stat(path)
    except OSError:
        return (0, 0, 0)
    if stat.S_ISDIR(status.st_mode):
        return (0, status.st_ino, 0)
    return (status.st_ctime_ns, status.st_ino, status.st_size)


def _policy_files(folders: Iterable[str], seen: set[tuple[int, int]]) -> Iterator[str]:
    for folder in folders:
        try:
            status = os.stat(folder)
            if (status.st_dev, status.st_ino) in seen:  # links may form a loop
                continue
            seen.add((status.st_dev, status.st_ino))
            with os.scandir(folder) as scan:
                entries = [entry for entry in scan if entry.name not in SKIPPED_FOLDERS]
            inner = [entry.path for entry in entries if entry.is_dir()]
        except OSError:
            continue
        yield from (each.path for each in entries if each.name.lower().endswith(_POLICY_ENDINGS))
        yield from _policy_files(inner, seen)
