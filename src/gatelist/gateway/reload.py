"""Follows a project's files, and hands on each new version that loads.

It compares file status and does not use the system's notifications, which miss a swapped link, a
network mount and a folder that does not exist yet.
"""

import asyncio
import logging
import os
import time
from collections.abc import Callable, Iterable, Iterator

from gatelist.policy.errors import GatelistError
from gatelist.project import Project

POLL_INTERVAL = 0.2
# A save is often a truncation and then writes. Half a policy may load, and be wider than the whole.
_SETTLE = 0.1
# Of one core, however many skills there are.
_MAX_LOAD = 0.02
# File times come from a coarse clock.
_CLOCK_SLACK_NS = 20_000_000
_SKIPPED = ("node_modules", "__pycache__", ".git", ".venv")
_POLICY_SUFFIXES = (".yaml", ".yml", ".json", "SKILL.md")

Stamps = dict[str, tuple[int, int, int]]

log = logging.getLogger("gatelist.gateway")


class Reloader:
    """Loads the project, as `project`. Raises ConfigError."""

    def __init__(self, config: str | os.PathLike[str] | None) -> None:
        self._loaded_at = time.time_ns() - _CLOCK_SLACK_NS
        self.project = _load(config)

    async def follow(self, apply: Callable[[Project], None]) -> None:
        """Runs until cancelled. If `apply` raises GatelistError, that version is left aside."""
        await asyncio.sleep(POLL_INTERVAL)
        known = await self._stamp()
        if any(changed >= self._loaded_at for changed, _, _ in known.values()):
            known = await self._reload(apply)
        next_walk = 0.0
        while True:
            await asyncio.sleep(POLL_INTERVAL)
            changed = any(known.get(path) != stamp for path, stamp in self._stamp_roots().items())
            if not changed and (began := time.monotonic()) >= next_walk:
                cpu = time.process_time()
                changed = await self._stamp() != known
                next_walk = began + (time.process_time() - cpu) / _MAX_LOAD
            if changed:
                known = await self._reload(apply)

    async def _reload(self, apply: Callable[[Project], None]) -> Stamps:
        while True:
            stamps = await self._stamp()
            await asyncio.sleep(_SETTLE)
            try:
                project = await asyncio.to_thread(_load, self.project.file)
                if await self._stamp() != stamps:
                    continue
                apply(project)
            except Exception as error:  # noqa: BLE001 - whatever it is, the last good policy holds
                cause = error if isinstance(error, GatelistError | OSError) else repr(error)
                log.error("The last good policy stays in force, as this does not load: %s", cause)
                return stamps
            self.project = project
            log.info("Reloaded %s.", project.file.name)
            return stamps

    def _stamp_roots(self) -> Stamps:
        return {str(path): _stamp(str(path)) for path in self.project.watched}

    async def _stamp(self) -> Stamps:
        def walk() -> Stamps:
            files = _policy_files(map(str, self.project.watched), set())
            return self._stamp_roots() | {path: _stamp(path) for path in files}

        return await asyncio.to_thread(walk)


def _load(config: str | os.PathLike[str] | None) -> Project:
    project = Project.load(config)
    for problem in project.skills.problems:
        log.warning("%s", problem)
    return project


def _stamp(path: str) -> tuple[int, int, int]:
    """A folder counts only by what is in it, as its own times move with any stray file."""
    try:
        status = os.stat(path)
    except OSError:
        return (0, 0, 0)
    if os.path.isdir(path):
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
                entries = [entry for entry in scan if entry.name not in _SKIPPED]
            inner = [entry.path for entry in entries if entry.is_dir()]
        except OSError:
            continue
        yield from (entry.path for entry in entries if entry.name.endswith(_POLICY_SUFFIXES))
        yield from _policy_files(inner, seen)
