"""One process for each agent's conversation, outside the box, for as long as a call or a job runs.

It owns the process and network namespaces that the conversation's calls share, so that a later call
finds an earlier one's jobs. It also holds the stand-ins, and serves the proxy.
"""

import fcntl
import json
import os
import select
import signal
import socket
import subprocess
import threading
from _blake2 import blake2s
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any, NamedTuple

from gatelist.sandbox.forking import detach, receive, send
from gatelist.sandbox.layout import Layout, SandboxError
from gatelist.sandbox.programs import PYTHON
from gatelist.sandbox.stand_ins import StandIns

VERSION = 1
NAMESPACES = ("user", "mnt", "pid", "ipc")
_POLL_SECONDS = 0.5
_END_SECONDS = 2
_ATTEMPTS = 5
# The namespaces' first process. It reaps orphans, and makes a socket there for each byte it reads.
_KEEPER = """
import _signal, _socket, posix, sys
_signal.signal(_signal.SIGCHLD, _signal.SIG_IGN)
_signal.signal(_signal.SIGINT, _signal.SIG_DFL)
warden = _socket.socket(fileno=0)
warden.send(b"null\\n")
while family := warden.recv(1):
    try:
        made = _socket.socket(family[0])
    except OSError:
        warden.send(b"null\\n")
        continue
    number = made.fileno().to_bytes(4, sys.byteorder)
    warden.sendmsg([b"null\\n"], [(_socket.SOL_SOCKET, _socket.SCM_RIGHTS, number)])
    made.close()
posix._exit(0)
"""


class Lease(NamedTuple):
    """While it is open, the namespaces live."""

    warden: socket.socket
    namespaces: list[int]  # in the order in which to join them
    proxy_port: int | None

    def end(self) -> list[str]:
        """What the proxy refused meanwhile. The last call waits here until all is tidied away."""
        with self.warden, suppress(OSError):
            send(self.warden, "end")
            return list(receive(self.warden)[0] or ())
        return []


def lease(layout: Layout, conversation: str, bwrap: str, *, keeps_jobs: bool) -> Lease:
    identity = (VERSION, layout.owner, conversation, layout.hosts, keeps_jobs or os.urandom(8))
    name = f"{blake2s(repr(identity).encode(), digest_size=10).hexdigest()}.sock"
    for _ in range(_ATTEMPTS):
        warden = socket.socket(socket.AF_UNIX)
        with _locked(layout.private) as folder:
            try:
                warden.connect(f"{folder}/{name}")
            except (FileNotFoundError, ConnectionRefusedError):
                with suppress(FileNotFoundError):
                    os.unlink(f"{folder}/{name}")
                with socket.socket(socket.AF_UNIX) as door:
                    door.bind(f"{folder}/{name}")
                    door.listen(128)
                    warden.connect(f"{folder}/{name}")
                    detach(_Warden(layout, door, name, bwrap, keeps_jobs).serve, [door.fileno()])
        with suppress(ConnectionError):
            send(warden, layout.stand_ins)
        answer, namespaces = receive(warden)
        if answer and "error" in answer:
            raise SandboxError(answer["error"])
        if answer:
            return Lease(warden, namespaces, answer["port"])
        warden.close()  # That warden was just leaving.
    raise SandboxError("the process that keeps the sandbox does not answer.")


def any_is_running(private: str) -> bool:
    with suppress(FileNotFoundError), _locked(private) as folder:
        for name in (each for each in os.listdir(folder) if each.endswith(".sock")):
            with socket.socket(socket.AF_UNIX) as door:
                if door.connect_ex(f"{folder}/{name}") == 0:
                    return True
    return False


@contextmanager
def _locked(folder: str) -> Iterator[str]:
    """Gives a short name for the folder, since a socket's path holds only 108 bytes."""
    held = os.open(folder, os.O_RDONLY)
    try:
        fcntl.flock(held, fcntl.LOCK_EX)
        yield f"/proc/self/fd/{held}"
    finally:
        fcntl.flock(held, fcntl.LOCK_UN)
        os.close(held)


def keeper_arguments(bwrap: str, *, own_network: bool) -> list[str]:
    shared = ["--unshare-user", "--unshare-pid", "--unshare-ipc", *["--unshare-net"] * own_network]
    return [bwrap, *shared, "--dev-bind", "/", "/", "--proc", "/proc"]


class _Warden:
    def __init__(
        self, layout: Layout, door: socket.socket, name: str, bwrap: str, keeps_jobs: bool
    ) -> None:
        self._layout, self._door, self._bwrap, self._keeps_jobs = layout, door, bwrap, keeps_jobs
        self._address = os.path.join(layout.private, name)
        self._stand_ins = StandIns(layout.git_folder, layout.git_top)
        self._calls: dict[socket.socket, list[str]] = {}
        self._keeper: subprocess.Popen[bytes] | None = None
        self._port: int | None = None
        self._making = threading.Lock()

    def serve(self) -> None:
        signal.signal(signal.SIGTERM, signal.default_int_handler)
        last: tuple[socket.socket, Any] | None = None
        try:
            first = self._door.accept()[0]
            self._calls[first] = []
            try:
                self._start()
            except (OSError, SandboxError) as error:
                receive(first)
                last = first, {"error": str(error)}
                return
            while not (last := self._next()) and (self._calls or self._has_jobs()):
                pass
        finally:
            self._stop()
            if last:
                send(*last)

    def _next(self) -> tuple[socket.socket, Any] | None:
        """Answers what has come, but gives back the answer to the last call, to send later."""
        waiting = [self._door, *self._calls]
        for peer in select.select(waiting, [], [], None if self._calls else _POLL_SECONDS)[0]:
            if peer is self._door:
                self._calls[self._door.accept()[0]] = []
            elif isinstance(message := receive(peer)[0], dict):
                self._admit(peer, message)
            else:
                refused = self._calls.pop(peer)
                if not self._calls and not self._has_jobs():
                    return peer, refused
                with peer, suppress(OSError):
                    send(peer, refused)
        return None

    def _admit(self, peer: socket.socket, stand_ins: dict[str, str | None]) -> None:
        with suppress(OSError):
            try:
                self._stand_ins.hold(stand_ins)
            except OSError as error:
                send(peer, {"error": f"a missing file cannot be protected: {error}"})
            else:
                send(peer, {"port": self._port}, self._namespaces)

    def _start(self) -> None:
        self._to_keeper, theirs = socket.socketpair()
        command = keeper_arguments(self._bwrap, own_network=bool(self._layout.hosts))
        command += ["--info-fd", "1", "--die-with-parent", "--as-pid-1", PYTHON, "-ISc", _KEEPER]
        pipe = subprocess.PIPE
        with theirs:
            self._keeper = subprocess.Popen(
                command, stdin=theirs.fileno(), stdout=pipe, stderr=pipe, env={}
            )
        assert self._keeper.stdout is not None
        if not self._to_keeper.recv(8):
            raise SandboxError(self._keeper.communicate()[1].decode(errors="replace").strip())
        self._process = f"/proc/{json.loads(self._keeper.stdout.read())['child-pid']}"
        kinds = [*NAMESPACES, *["net"] * bool(self._layout.hosts)]
        self._namespaces = [os.open(f"{self._process}/ns/{kind}", os.O_RDONLY) for kind in kinds]
        if self._layout.hosts:
            from gatelist.sandbox.proxy import Proxy

            proxy = Proxy(self._layout.hosts, self._note_refusal, self._inner_socket)
            self._port = proxy.start(self._inner_socket(socket.AF_INET))

    def _inner_socket(self, family: int) -> socket.socket:
        with self._making:
            self._to_keeper.send(bytes([family]))
            if not (made := receive(self._to_keeper)[1]):
                raise OSError("no socket can be made in the sandbox")
            return socket.socket(fileno=made[0])

    def _note_refusal(self, text: str) -> None:
        for refused in list(self._calls.values()):
            if text not in refused and len(refused) < 20:
                refused.append(text)

    def _has_jobs(self) -> bool:
        """A process that slips past this look ends with the namespaces, so none goes unwatched."""
        table = f"{self._process}/root/proc"
        for _ in range(2 * self._keeps_jobs):  # A job may fork and exit during one look.
            with suppress(OSError):
                if any(
                    _is_alive(f"{table}/{n}") for n in os.listdir(table) if n.isdigit() and n != "1"
                ):
                    return True
        return False

    def _stop(self) -> None:
        with suppress(FileNotFoundError):
            os.unlink(self._address)
        self._door.close()
        if self._keeper:
            self._to_keeper.close()
            assert self._keeper.stderr is not None
            # bubblewrap closes this once the namespace is empty.
            select.select([self._keeper.stderr], [], [], _END_SECONDS)
            self._keeper.kill()
            self._keeper.wait()
        self._stand_ins.release()


def _is_alive(process: str) -> bool:
    with suppress(OSError), open(f"{process}/stat", "rb") as status:
        return not status.read().rpartition(b") ")[2].startswith(b"Z")
    return False
