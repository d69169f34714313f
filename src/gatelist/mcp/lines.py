"""Newline-delimited messages on file descriptors.

asyncio's streams would wake a task for every message, and refuse a regular file as standard input.
"""

import asyncio
import fcntl
import os
import sys
from collections import deque
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from itertools import islice
from time import monotonic

from gatelist.mcp.wire import MAX_MESSAGE_BYTES

_CHUNK = 64 * 1024
# For a pipe that has carried a long message. All of a user's pipes share one allowance.
_WIDE_PIPE = 1024 * 1024
_KEPT_OF_OVERSIZE = 512
# Messages that follow each other this closely, in seconds, are gathered into one write.
_BURST = 0.0001
_MAX_GATHERED = 512


class LineReader:
    """Calls `on_line` for each line. Of one past the limit, `on_oversize` gets only the ends."""

    def __init__(
        self,
        fd: int,
        on_line: Callable[[bytes], None],
        on_oversize: Callable[[bytes], None],
        on_end: Callable[[], None],
    ) -> None:
        self._fd = fd
        self.on_line = on_line
        self._on_oversize = on_oversize
        self._on_end = on_end
        self._loop = asyncio.get_running_loop()
        self._parts: list[bytes] = []
        self._size = 0
        self._unsplit = b""  # what was read before a pause, and not yet handed on
        self._reading = False
        self._ended = False
        self._next_file_read: asyncio.Handle | None = None
        self.resume()

    def resume(self) -> None:
        if self._reading or self._ended:
            return
        self._reading = True
        if self._unsplit:
            self._loop.call_soon(self._catch_up)
        try:
            self._loop.add_reader(self._fd, self._read)
        except OSError:  # a regular file, which is always ready
            self._next_file_read = self._loop.call_soon(self._read_file)

    def pause(self) -> None:
        if not self._reading:
            return
        self._reading = False
        if self._next_file_read:
            self._next_file_read.cancel()
        else:
            self._loop.remove_reader(self._fd)

    def close(self) -> None:
        self.pause()
        self._ended = True

    def _read_file(self) -> None:
        self._next_file_read = self._loop.call_soon(self._read_file)
        self._read()

    def _catch_up(self) -> None:
        if self._reading:
            chunk, self._unsplit = self._unsplit, b""
            self._split(chunk)

    def _read(self) -> None:
        if self._unsplit:
            self._catch_up()
            return
        try:
            chunk = os.read(self._fd, _WIDE_PIPE if self._size >= _CHUNK else _CHUNK)
        except BlockingIOError:
            return
        except OSError:
            chunk = b""
        if not chunk:
            self.close()
            if self._parts:
                self._finish(b"")
            self._on_end()
            return
        self._split(chunk)

    def _split(self, chunk: bytes) -> None:
        start = 0
        while (end := chunk.find(b"\n", start)) >= 0:
            if not self._reading:
                self._unsplit = chunk[start:]
                return
            if self._parts:
                self._finish(chunk[start:end])
            elif end > start:
                self.on_line(chunk[start:end])
            start = end + 1
        if start < len(chunk):
            self._keep(chunk[start:])

    def _keep(self, part: bytes) -> None:
        if self._size < _WIDE_PIPE // 4 <= self._size + len(part):
            _widen(self._fd)
            _reuse_memory()
        self._parts.append(part)
        self._size += len(part)
        if self._size > MAX_MESSAGE_BYTES:
            whole = b"".join(self._parts)
            self._parts = [whole[:_KEPT_OF_OVERSIZE], whole[-_KEPT_OF_OVERSIZE:]]

    def _finish(self, last: bytes) -> None:
        self._keep(last)
        deliver = self._on_oversize if self._size > MAX_MESSAGE_BYTES else self.on_line
        line = b"".join(self._parts)
        self._parts, self._size = [], 0
        deliver(line)


class LineWriter:
    """Never blocks: what the reader has not taken waits, and `backlog` counts its bytes."""

    def __init__(
        self, fd: int, on_broken: Callable[[], None], on_drained: Callable[[], None] | None = None
    ) -> None:
        os.set_blocking(fd, False)
        self.backlog = 0
        self._fd = fd
        self._on_broken = on_broken
        self._on_drained = on_drained
        self._loop = asyncio.get_running_loop()
        self._waiting: deque[bytes | memoryview] = deque()
        self._written_at = 0.0
        self._polling = False
        self._closed = False

    def write(self, message: bytes) -> None:
        if self._closed:
            return
        idle = not self._waiting
        if len(message) < _WIDE_PIPE // 4:
            self._waiting.append(message + b"\n")
        else:
            _widen(self._fd)
            self._waiting += (message, b"\n")  # spares it a copy
        self.backlog += len(message) + 1
        if not idle:
            return
        if monotonic() - self._written_at < _BURST:
            self._loop.call_soon(self._flush)
        else:
            self._flush()

    def close(self) -> None:
        self._waiting.clear()
        self.backlog = 0
        self._closed = True
        self._poll(False)

    def _flush(self) -> None:
        waiting = self._waiting
        while waiting:
            try:
                written = os.writev(self._fd, list(islice(waiting, _MAX_GATHERED)))
            except BlockingIOError:
                self._poll(True)
                return
            except OSError:
                self.close()
                self._loop.call_soon(self._on_broken)
                return
            self.backlog -= written
            while waiting and written >= len(waiting[0]):
                written -= len(waiting.popleft())
            if written:
                waiting[0] = memoryview(waiting[0])[written:]
                self._poll(True)
                return
        self._written_at = monotonic()
        if self._polling:
            self._poll(False)
        if self._on_drained:
            self._on_drained()

    def _poll(self, polling: bool) -> None:
        if polling and not self._polling:
            self._loop.add_writer(self._fd, self._flush)
        elif self._polling and not polling:
            self._loop.remove_writer(self._fd)
        self._polling = polling


def _widen(fd: int) -> None:
    """Each time that a pipe fills, both of its ends must take turns."""
    if sys.platform == "linux":
        with suppress(OSError):  # not a pipe, or past the allowance
            fcntl.fcntl(fd, fcntl.F_SETPIPE_SZ, _WIDE_PIPE)


@cache
def _reuse_memory() -> None:
    """Each copy of a long message would otherwise cost more in fresh pages than in copying.

    glibc keeps freed memory for reuse up to twice the largest block that it has seen freed.
    """
    bytes(MAX_MESSAGE_BYTES // 2)
