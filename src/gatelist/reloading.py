"""Follows a project's files, and hands on each new version that loads.

It compares file status and does not use the system's notifications, which miss a swapped link, a
network mount and a folder that does not exist yet. asyncio is imported late: the first load
comes before it, so that the servers can start while it is imported.
"""

import fcntl
import logging
import os
import signal
import stat
import sys
import time
from collections.abc import Callable, Iterable, Iterator

from gatelist.config.loader import PROFILE_ENDINGS
from gatelist.inventory.skills import SKIPPED_FOLDERS
from gatelist.policy.errors import GatelistError
from gatelist.project import Project

POLL_INTERVAL = 0.2
# A save is often a truncation and then writes. Half a policy may load, and be wider than the whole.
_SETTLE = 0.1
# A program that never closes the file must not keep a stricter policy out for ever.
_WRITER_PATIENCE = 10.0
# Of one core, however many skills there are.
_MAX_LOAD = 0.02
# File times come from a coarse clock.
_CLOCK_SLACK_NS = 20_000_000
_POLICY_ENDINGS = (*PROFILE_ENDINGS, "skill.md")

Stamps = dict[str, tuple[int, int, int]]

log = logging.getLogger("gatelist.gateway")


class Reloader:
    """Loads the project, as `project`. Raises ConfigError."""

    def __init__(self, config: str | os.PathLike[str] | None) -> None:
        began = time.time_ns() - _CLOCK_SLACK_NS
        self.project = _load(config)
        self._walk_cost = 0.0
        self._known = self._walk()
        if any(changed >= began for changed, _, _ in self._known.values()):
            self._known = {}  # a save may have crossed the load

    async def follow(
        self, apply: Callable[[Project], None], refused: Callable[[Exception], None] | None = None
    ) -> None:
        """Runs until cancelled. `refused` hears of a version that does not load or apply."""
        import asyncio

        walked_at = time.monotonic()
        while True:
            await asyncio.sleep(POLL_INTERVAL)
            changed = self._profiles_changed()
            if not changed and time.monotonic() - walked_at >= self._walk_cost / _MAX_LOAD:
                walked_at = time.monotonic()
                changed = await asyncio.to_thread(self._walk) != self._known
            if not changed:
                continue
            try:
                await self._reload(apply)
            except Exception as error:  # noqa: BLE001 - whatever it is, the last good policy holds
                cause = error if isinstance(error, GatelistError | OSError) else repr(error)
                log.error("The last good policy stays in force, as this does not load: %s", cause)
                if refused:
                    refused(error)

    async def _reload(self, apply: Callable[[Project], None]) -> None:
        import asyncio

        while True:
            old, self._known = self._known, await asyncio.to_thread(self._walk)
            await asyncio.sleep(_SETTLE)
            await _wait_for_writers(p for p, stamp in self._known.items() if old.get(p) != stamp)
            project = await asyncio.to_thread(_load, self.project.file)
            if await asyncio.to_thread(self._walk) == self._known:
                break
        apply(project)
        self.project = project
        log.info("Reloaded %s.", project.file.name)

    def _profiles_changed(self) -> bool:
        """These few files are looked at every time, however long the walk of the skills takes."""
        folders = tuple(os.path.join(folder, "") for folder in self.project.config.agent_dirs)
        agent_files = (path for path in self._known if path.startswith(folders))
        paths = (*map(str, self.project.watched), *agent_files)
        return any(self._known.get(path) != _stamp(path) for path in paths)

    def _walk(self) -> Stamps:
        began = time.thread_time()
        roots = [str(path) for path in self.project.watched]
        stamps = {path: _stamp(path) for path in (*roots, *_policy_files(roots, set()))}
        self._walk_cost = time.thread_time() - began
        return stamps


def _load(config: str | os.PathLike[str] | None) -> Project:
    project = Project.load(config)
    for problem in project.skills.problems:
        log.warning("%s", problem)
    return project


async def _wait_for_writers(paths: Iterable[str]) -> None:
    import asyncio

    give_up = time.monotonic() + _WRITER_PATIENCE
    for path in await asyncio.to_thread(list, filter(_is_being_written, paths)):
        log.info("%s is still being written, so the reload waits.", os.path.basename(path))
        while _is_being_written(path) and time.monotonic() < give_up:  # noqa: ASYNC110
            await asyncio.sleep(_SETTLE)


def _is_being_written(path: str) -> bool:
    """Linux gives a file's owner a read lease only while nobody has it open for writing."""
    if sys.platform != "linux":
        return False
    try:
        descriptor = os.open(path, os.O_RDONLY | os.O_NONBLOCK)
        try:
            # A writer that comes during the lease sends a signal, by default a fatal one.
            fcntl.fcntl(descriptor, fcntl.F_SETSIG, signal.SIGURG)
            fcntl.fcntl(descriptor, fcntl.F_SETLEASE, fcntl.F_RDLCK)
            fcntl.fcntl(descriptor, fcntl.F_SETLEASE, fcntl.F_UNLCK)
        finally:
            os.close(descriptor)
    except OSError as error:
        return isinstance(error, BlockingIOError)
    return False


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
