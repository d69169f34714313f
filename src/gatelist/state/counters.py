"""Counts calls in a sliding window, exactly, over every process that shares the state.

A counter is a file of the times of its calls, oldest first, and is used under a lock. A process
that is killed frees its locks, and the places that it has taken stay taken.
"""

import fcntl
import os
import time
from _blake2 import blake2s
from array import array
from bisect import bisect_right
from collections.abc import Sequence
from contextlib import suppress
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple, Protocol

from gatelist.policy.errors import GatelistError

FOLDER = "counters-v1"
# How long a conversation's calls are remembered, at the least.
LIFETIME = 30 * 86400.0
LOCK_TIMEOUT = 3.0

_SIZE = array("d").itemsize
# How many times a file gains between two looks for those that have left the window.
_TIDY_EVERY = 1024


class Counter(NamedTuple):
    name: str
    calls: int
    window: float  # seconds
    # A call past its end still takes a place, since a person may let it through.
    is_soft: bool = False


class Reservation(NamedTuple):
    """`waits` has, for each counter, the seconds until it has room: 0 if it had."""

    waits: Sequence[float]
    stamp: float | None  # None if a hard counter was full, and no place was taken


class Counters(Protocol):
    def reserve(self, counters: Sequence[Counter], may_wait: bool = True) -> Reservation | None:
        """A place in each, or in none. None if it would have to wait and may not."""

    def give_back(self, counters: Sequence[Counter], stamp: float) -> None: ...

    def used(self, counter: Counter) -> int: ...


def reservation(counters: Sequence[Counter], waits: Sequence[float], now: float) -> Reservation:
    for counter, wait in zip(counters, waits, strict=True):
        if wait and not counter.is_soft:
            return Reservation(waits, None)
    return Reservation(waits, now)


class CounterFiles:
    def __init__(self, state_dir: Path) -> None:
        self._folder = os.path.join(state_dir, FOLDER)

    def reserve(self, counters: Sequence[Counter], may_wait: bool = True) -> Reservation | None:
        files: dict[str, int] = {}
        try:
            if not self._lock(counters, files, may_wait):
                return None
            now = time.time()
            sizes = {name: os.lseek(file, 0, os.SEEK_END) // _SIZE for name, file in files.items()}
            waits = [_wait(each, files[each.name], sizes[each.name], now) for each in counters]
            made = reservation(counters, waits, now)
            for each in {each.name: each for each in counters}.values() if made.stamp else ():
                self._append(each, files[each.name], sizes[each.name], now)
            return made
        finally:
            for file in files.values():
                os.close(file)

    def give_back(self, counters: Sequence[Counter], stamp: float) -> None:
        files: dict[str, int] = {}
        try:
            self._lock(counters, files, may_wait=True)
            for file in files.values():
                with suppress(ValueError):  # it has left the window, and been tidied away
                    times = _times(file)
                    times.remove(stamp)
                    _rewrite(file, times)
        finally:
            for file in files.values():
                os.close(file)

    def used(self, counter: Counter) -> int:
        with suppress(FileNotFoundError), open(_path(self._folder, counter.name), "rb") as file:
            times = _times(file.fileno())
            return len(times) - bisect_right(times, time.time() - counter.window)
        return 0

    def _lock(self, counters: Sequence[Counter], files: dict[str, int], may_wait: bool) -> bool:
        """In one order, so that no two callers wait for each other."""
        patience = time.monotonic() + LOCK_TIMEOUT
        for name in sorted({counter.name for counter in counters}):
            files[name] = self._open(name)
            while not _try_lock(files[name]):
                if not may_wait:
                    return False
                if time.monotonic() > patience:
                    raise GatelistError(f"another process keeps {self._folder} locked")
                time.sleep(0.002)
        return True

    def _open(self, name: str) -> int:
        path = _path(self._folder, name)
        try:
            return os.open(path, os.O_RDWR)
        except FileNotFoundError:
            os.makedirs(os.path.dirname(self._folder), 0o700, exist_ok=True)
            os.makedirs(self._folder, 0o700, exist_ok=True)
        for entry in os.scandir(self._folder):
            with suppress(FileNotFoundError):
                if entry.stat().st_mtime < time.time() - LIFETIME:
                    os.unlink(entry)
        return os.open(path, os.O_RDWR | os.O_CREAT, 0o600)

    @staticmethod
    def _append(counter: Counter, file: int, size: int, now: float) -> None:
        if os.pwrite(file, array("d", (now,)), size * _SIZE) < _SIZE:
            raise OSError("the disk has no room for the count")
        if (
            size % _TIDY_EVERY == _TIDY_EVERY - 1
            and _time_at(file, size // 2) < now - counter.window
        ):
            times = _times(file)
            _rewrite(file, times[bisect_right(times, now - counter.window) :])


def _wait(counter: Counter, file: int, size: int, now: float) -> float:
    if size < counter.calls:
        return 0.0
    return max(0.0, _time_at(file, size - counter.calls) + counter.window - now)


def _time_at(file: int, index: int) -> float:
    return array("d", os.pread(file, _SIZE, index * _SIZE))[0]


def _times(file: int) -> "array[float]":
    return array("d", os.pread(file, os.fstat(file).st_size // _SIZE * _SIZE, 0))


def _rewrite(file: int, times: "array[float]") -> None:
    """Cut off between these two, the file counts too many calls and never too few."""
    os.pwrite(file, times, 0)
    os.ftruncate(file, len(times) * _SIZE)


def _try_lock(file: int) -> bool:
    try:
        fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        return False
    return True


@lru_cache(maxsize=1024)
def _path(folder: str, name: str) -> str:
    return os.path.join(folder, digest(name))


def digest(name: str) -> str:
    return blake2s(name.encode(errors="surrogatepass"), digest_size=16).hexdigest()
