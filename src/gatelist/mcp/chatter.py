"""A server's own text, on its way to our log. However much there is, it costs little."""

import asyncio
import logging
import os
from collections.abc import Sequence
from time import monotonic

LINES_A_SECOND = 100
LINES_AT_ONCE = 1000

_LINE_BYTES = 2000
# Together they let 4 MB a second through. A server that writes more waits for its pipe.
_CHUNK = 64 * 1024
_READ_INTERVAL = 0.016

log = logging.getLogger("gatelist.servers")


class Chatter:
    def __init__(self, server: str) -> None:
        self._server = server
        self._room = float(LINES_AT_ONCE)
        self._counted_at = monotonic()
        self._warned = False

    def write(self, lines: Sequence[bytes]) -> None:
        now = monotonic()
        self._room = min(self._room + (now - self._counted_at) * LINES_A_SECOND, LINES_AT_ONCE)
        self._counted_at = now
        kept = lines[: int(self._room)]
        self._room -= len(kept)
        for line in kept:
            if text := line[:_LINE_BYTES].decode(errors="replace").rstrip():
                log.info("[%s] %s", self._server, text)
        if len(kept) < len(lines) and not self._warned:
            self._warned = True
            words = "server '%s' logs more than %d lines a second. The rest are left out."
            log.warning(words, self._server, LINES_A_SECOND)


class ErrorStream:
    """Reads a server's standard error."""

    def __init__(self, server: str, fd: int) -> None:
        os.set_blocking(fd, False)
        self._chatter = Chatter(server)
        self._fd = fd
        self._loop = asyncio.get_running_loop()
        self._unfinished = self._last = b""
        self._timer = self._loop.call_soon(self._listen)
        self._ended = False

    def last_line(self) -> str:
        self._read()
        line = self._unfinished.strip() or self._last
        return line[:_LINE_BYTES].decode(errors="replace").strip()[:300]

    def close(self) -> None:
        self._read()
        self._ended = True
        self._timer.cancel()
        self._loop.remove_reader(self._fd)

    def _listen(self) -> None:
        self._loop.add_reader(self._fd, self._readable)

    def _readable(self) -> None:
        self._loop.remove_reader(self._fd)
        self._read()
        if not self._ended:
            self._timer = self._loop.call_later(_READ_INTERVAL, self._listen)

    def _read(self) -> None:
        if self._ended:
            return
        try:
            chunk = os.read(self._fd, _CHUNK)
        except BlockingIOError:
            return
        self._ended = not chunk
        *lines, rest = (self._unfinished + (chunk or b"\n")).split(b"\n")
        self._unfinished = rest[:_LINE_BYTES]
        self._last = next(filter(bytes.strip, reversed(lines)), self._last)
        self._chatter.write(lines)
