"""Starts the helper processes that stay outside the box, and talks to them."""

import json
import os
import signal
import socket
from collections.abc import Callable, Collection, Sequence
from typing import Any


def detach(work: Callable[[], object], keeping: Collection[int]) -> None:
    """Does the work in a process that outlives this one, and holds only the descriptors named."""
    if child := os.fork():
        os.waitpid(child, 0)
        return
    try:
        os.setsid()
        if not os.fork():
            os.chdir("/")
            nothing = os.open(os.devnull, os.O_RDWR)
            for standard in {0, 1, 2} - {*keeping}:
                os.dup2(nothing, standard)
            for name in map(int, os.listdir("/dev/fd")):
                if name > 2 and name not in keeping:
                    # Not closed, as an object may still own the number and close it later.
                    os.dup2(0, name, inheritable=False)
            signal.pthread_sigmask(signal.SIG_SETMASK, ())
            work()
    finally:
        os._exit(0)


def send(peer: socket.socket, message: Any, descriptors: Sequence[int] = ()) -> None:
    line = json.dumps(message).encode() + b"\n"
    sent = socket.send_fds(peer, [line], descriptors) if descriptors else 0
    if line[sent:]:
        peer.sendall(line[sent:])


def receive(peer: socket.socket) -> tuple[Any, list[int]]:
    """One message at a time is under way. It is None once the peer has gone."""
    line, descriptors = b"", list[int]()
    while not line.endswith(b"\n"):
        try:
            data, more, _, _ = socket.recv_fds(peer, 1 << 16, 8)
        except ConnectionError:
            data = b""
        if not data:
            return None, []
        line, descriptors = line + data, descriptors + more
    for each in descriptors:
        os.set_inheritable(each, False)
    return json.loads(line), descriptors
