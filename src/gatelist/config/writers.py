"""Waits for whoever is saving a policy file. Half of one may load, and be wider than the whole."""

import fcntl
import os
import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import TypeVar

from gatelist.policy.errors import ConfigError

# A save is often a truncation and then writes, perhaps by several programs in turn.
SETTLE = 0.1
PATIENCE = 5.0
_SIGURG = 23  # on Linux; importing `signal` would slow the hook

_T = TypeVar("_T")


class StillWritten(ConfigError):
    """A program has the file open for writing, and has not finished in time."""


def once_saved(read: Callable[[Path, str], _T]) -> Callable[[Path, str], _T]:
    """A reader that takes a file only when it has been left alone for a moment."""

    def patient(path: Path, name: str) -> _T:
        give_up = time.monotonic() + PATIENCE
        while time.monotonic() < give_up:
            before = _changed_at(path)
            age = abs(time.time_ns() - before) / 1e9
            if age >= SETTLE and not _has_writer(path):
                content = read(path, name)
                if _changed_at(path) == before:
                    return content
            elif age > PATIENCE:
                break
            time.sleep(SETTLE - age if age < SETTLE else SETTLE)
        raise StillWritten("the file is still being written. Let that program finish.", name)

    return patient


def _changed_at(path: Path) -> int:
    try:
        return os.stat(path).st_ctime_ns
    except OSError:
        return 0


def _has_writer(path: Path) -> bool:
    """Linux gives a file's owner a read lease only while nobody has it open for writing."""
    if sys.platform != "linux":
        return False
    try:
        descriptor = os.open(path, os.O_RDONLY | os.O_NONBLOCK)
        try:
            # A writer that comes during the lease sends a signal, by default a fatal one.
            fcntl.fcntl(descriptor, fcntl.F_SETSIG, _SIGURG)
            fcntl.fcntl(descriptor, fcntl.F_SETLEASE, fcntl.F_RDLCK)
            fcntl.fcntl(descriptor, fcntl.F_SETLEASE, fcntl.F_UNLCK)
        finally:
            os.close(descriptor)
    except OSError as error:
        return isinstance(error, BlockingIOError)
    return False
