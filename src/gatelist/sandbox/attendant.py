"""One process for each call, outside the box.

It passes standard error on, and keeps its end so that a failure can be explained. It records the
branches that git wants to track. If the launcher is killed, it ends the command.
"""

import fcntl
import os
import select
import signal
import socket
import sys
import termios
from collections.abc import Callable
from contextlib import suppress

from gatelist.sandbox.forking import detach, receive, send

_KEPT_BYTES = 16_384
_CHUNK = 1 << 16


class Attendant:
    """With `mutes_jobs`, what a background job prints after the call is thrown away."""

    def __init__(
        self, requests: int, on_request: Callable[[bytes], None], *, listens: bool, mutes_jobs: bool
    ) -> None:
        self._requests, self._on_request, self._mutes_jobs = requests, on_request, mutes_jobs
        self._tail = b""
        self._target: int | None = 2
        # The descriptors that the command is given in place of the launcher's own.
        self.redirected: dict[int, int] = {}
        self._pipe: int | None = None
        if listens and not os.isatty(2):
            self._pipe, inlet = os.pipe()
            together = os.path.samestat(os.stat(1), os.stat(2))
            self.redirected = dict.fromkeys([1, 2] if together else [2], inlet)
        self._launcher, theirs = socket.socketpair()
        with theirs:
            piped = [] if self._pipe is None else [self._pipe, 2]
            detach(lambda: self._attend(theirs), [theirs.fileno(), requests, *piped])
        if self._pipe is not None:
            os.close(self._pipe)

    def watch(self, process: int) -> None:
        """A negative number stands for a group."""
        send(self._launcher, process)
        receive(self._launcher)

    def finish(self) -> str | None:
        """The end of what the command printed, once all of it has been passed on."""
        for inlet in set(self.redirected.values()):
            os.close(inlet)
        with self._launcher, suppress(OSError):
            send(self._launcher, "finish")
            printed: str | None = receive(self._launcher)[0]
            return printed
        return None

    def _attend(self, launcher: socket.socket) -> None:
        watched = 0
        while True:
            sources = [launcher.fileno(), self._requests, self._pipe]
            ready = select.select([each for each in sources if each is not None], [], [])[0]
            if launcher.fileno() in ready:
                if not isinstance(message := receive(launcher)[0], int):
                    break
                watched = message
                send(launcher, "watching")
            if self._requests in ready:
                self._on_request(os.read(self._requests, _CHUNK))
            if self._pipe in ready:
                self._pass_on()
        if message is None and watched:
            with suppress(OSError):
                os.kill(watched, signal.SIGKILL)
        os.close(self._requests)
        self._wind_up(launcher)

    def _wind_up(self, launcher: socket.socket) -> None:
        if self._pipe is not None:
            waiting = fcntl.ioctl(self._pipe, termios.FIONREAD, bytes(4))
            left = int.from_bytes(waiting, sys.byteorder)
            while left > 0 and (passed := self._pass_on()):
                left -= passed
        if self._mutes_jobs and self.redirected:
            self._target = None
            os.close(2)
        with suppress(OSError):
            send(launcher, self._tail.decode(errors="replace") if self.redirected else None)
        while self._pass_on():
            pass

    def _pass_on(self) -> int:
        if self._pipe is None:
            return 0
        data = rest = os.read(self._pipe, _CHUNK)
        self._tail = (self._tail + data)[-_KEPT_BYTES:]
        try:
            while rest and self._target is not None:
                select.select([], [self._target], [])
                with suppress(BlockingIOError):
                    rest = rest[os.write(self._target, rest) :]
        except OSError:
            data = b""  # The reader has gone, and the command finds that out as it would have.
        if not data:
            os.close(self._pipe)
            self._pipe = None
        return len(data)
