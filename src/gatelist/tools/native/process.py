"""Runs a child in a process group of its own, which is ended however the call ends."""

import asyncio
import os
import signal
from collections.abc import Mapping, Sequence
from contextlib import suppress
from subprocess import DEVNULL, PIPE, STDOUT
from typing import NamedTuple

from gatelist.tools.native.cuts import after_cut, before_cut

# A process that has left the group may hold the pipe open for ever.
_DRAIN_SECONDS = 1


class Finished(NamedTuple):
    # Standard output and error together. Past the limit, the middle is left out.
    output: str
    # None after a time-out.
    status: int | None


class _Output(asyncio.SubprocessProtocol):
    def __init__(self, limit: int) -> None:
        self.exited = asyncio.Event()
        self.closed = asyncio.Event()
        self._limit = limit
        self._kept = bytearray()
        self._dropped = 0

    def pipe_data_received(self, fd: int, data: bytes) -> None:
        self._kept += data
        if (excess := len(self._kept) - self._limit) > 0:
            del self._kept[self._limit // 2 : self._limit // 2 + excess]
            self._dropped += excess

    def process_exited(self) -> None:
        self.exited.set()

    def connection_lost(self, exc: Exception | None) -> None:
        self.closed.set()

    def text(self) -> str:
        if not self._dropped:
            return self._kept.decode(errors="replace")
        half = self._limit // 2
        first, last = (
            each.decode(errors="replace") for each in (self._kept[:half], self._kept[half:])
        )
        return f"{before_cut(first)}\n[{self._dropped} bytes are left out.]\n{after_cut(last)}"


_Child = tuple[asyncio.SubprocessTransport, _Output]


async def run_process(
    argv: Sequence[str],
    *,
    cwd: str,
    environment: Mapping[str, str],
    seconds: float,
    limit: int,
    stdin: bytes = b"",
    descriptors: Sequence[int] = (),
) -> Finished:
    spawn = asyncio.get_running_loop().subprocess_exec(
        lambda: _Output(limit),
        *argv,
        cwd=cwd,
        env=environment,
        stdin=PIPE if stdin else DEVNULL,
        stdout=PIPE,
        stderr=STDOUT,
        start_new_session=True,
        pass_fds=descriptors,
    )
    transport, output = await _started(asyncio.ensure_future(spawn))
    try:
        try:
            if isinstance(pipe := transport.get_pipe_transport(0), asyncio.WriteTransport):
                pipe.write(stdin)
                pipe.close()
            in_time = await _happens(output.exited, seconds)
        finally:
            _end_group(transport)
            await _happens(output.closed, _DRAIN_SECONDS)
    finally:
        transport.close()
    return Finished(output.text(), transport.get_returncode() if in_time else None)


async def _started(starting: asyncio.Future[_Child]) -> _Child:
    """Cancelled while it starts a child, asyncio would end that one and not its children."""

    def abandon(_: object) -> None:
        if not starting.cancelled() and not starting.exception():
            transport = starting.result()[0]
            _end_group(transport)
            transport.close()

    try:
        return await asyncio.shield(starting)
    except asyncio.CancelledError:
        starting.add_done_callback(abandon)
        await asyncio.wait([starting])
        raise


def _end_group(transport: asyncio.SubprocessTransport) -> None:
    with suppress(ProcessLookupError, PermissionError):
        os.killpg(transport.get_pid(), signal.SIGKILL)


async def _happens(event: asyncio.Event, seconds: float) -> bool:
    with suppress(TimeoutError):
        async with asyncio.timeout(seconds):
            await event.wait()
    return event.is_set()
