"""A server that runs as our child, spoken to on its standard streams."""

import asyncio
import os
import signal
import threading
from contextlib import suppress
from io import FileIO

from gatelist.config.servers import ServerSpec
from gatelist.mcp.chatter import ErrorStream
from gatelist.mcp.descendants import groups_under
from gatelist.mcp.lines import LineReader, LineWriter
from gatelist.mcp.process import Launched, launch
from gatelist.mcp.transport import Receiver

# Together under the two seconds that clients give a server, and so us, to leave.
_EXIT_GRACE = 0.5
_TERM_GRACE = 1.0
# How long the pipes and the exit status get to catch up with the first sign of a death.
_LAST_WORDS = 0.25


class ProcessTransport:
    def __init__(self, spec: ServerSpec) -> None:
        self._spec = spec
        self._child: _Child | None = None

    @property
    def backlog(self) -> int:
        return self._child.stdin.backlog if self._child else 0

    async def open(self, receiver: Receiver) -> None:
        self._child = _Child(self._spec.name, launch(self._spec), receiver)

    def send(self, data: bytes) -> None:
        if self._child:
            self._child.stdin.write(data)

    def pause(self) -> None:
        if self._child:
            self._child.stdout.pause()

    def resume(self) -> None:
        if self._child:
            self._child.stdout.resume()

    async def close(self) -> None:
        child, self._child = self._child, None
        if child:
            await child.end()


def _signal(groups: set[int], number: int) -> set[int]:
    """Gives those of the process groups that still exist."""
    reached = set()
    for group in groups:
        with suppress(ProcessLookupError, PermissionError):
            os.killpg(group, number)
            reached.add(group)
    return reached


class _Child:
    """A running process group, and the pipes of its leader."""

    def __init__(self, name: str, launched: Launched, receiver: Receiver) -> None:
        self._process, self._watchdog = launched
        self._receiver = receiver
        self._loop = asyncio.get_running_loop()
        self._exited = asyncio.Event()
        self._pipes = [
            pipe
            for pipe in (self._process.stdin, self._process.stdout, self._process.stderr)
            if isinstance(pipe, FileIO)
        ]
        stdin, stdout, stderr = (pipe.fileno() for pipe in self._pipes)
        self.stdin = LineWriter(stdin, self._failing)
        self.stdout = LineReader(stdout, receiver.received, receiver.oversize, self._failing)
        self._stderr = ErrorStream(name, stderr)
        # The end of its output is not enough: a descendant may hold the pipe open.
        threading.Thread(target=self._wait, name=f"wait for {name}", daemon=True).start()

    async def end(self) -> None:
        """Close its input, then ask it and its descendants to end, then make them."""
        groups = {self._process.pid}
        # After a crash the restart waits for this.
        grace = _LAST_WORDS if self._exited.is_set() else _TERM_GRACE
        try:
            groups = groups_under(self._process.pid)  # while their parents still live
            self.stdin.close()
            self._pipes[0].close()
            await self._exits_within(_EXIT_GRACE)
            deadline = self._loop.time() + grace
            groups = _signal(groups, signal.SIGTERM)
            while groups and self._loop.time() < deadline:
                await asyncio.sleep(0.01)
                groups = _signal(groups, 0)
        finally:
            _signal(groups, signal.SIGKILL)
            self._watchdog.kill()
            self._watchdog.communicate()
            self.stdout.close()
            self._stderr.close()
            for pipe in self._pipes:
                pipe.close()
        await self._exits_within(_TERM_GRACE)

    async def _exits_within(self, seconds: float) -> None:
        with suppress(TimeoutError):
            async with asyncio.timeout(seconds):
                await self._exited.wait()

    def _wait(self) -> None:
        self._process.wait()
        with suppress(RuntimeError):  # the loop has closed
            self._loop.call_soon_threadsafe(self._on_exit)

    def _on_exit(self) -> None:
        self._exited.set()
        self._loop.call_later(_LAST_WORDS / 10, self._report)

    def _failing(self) -> None:
        self._loop.call_later(_LAST_WORDS, self._report)

    def _report(self) -> None:
        code = self._process.returncode
        if code is None:
            reason = "closed its standard streams"
        else:
            reason = f"exited with code {code}" if code >= 0 else f"was ended by signal {-code}"
        self._receiver.lost(reason, self._stderr.last_line())
