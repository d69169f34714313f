"""The Unix sockets that have a file, as Linux lists them."""

import os
import socket
import stat
import struct
from collections.abc import Iterator
from contextlib import suppress

# A container may be handed these, and then does not list them.
_HANDED_IN = ("/run/docker.sock", "/var/run/docker.sock", "/run/podman/podman.sock")
_NETLINK_SOCK_DIAG, _BY_FAMILY, _DUMP, _SHOW_FILE, _FILE = 4, 20, 0x301, 2, 1


def _listed() -> dict[int, str]:
    """Each one's path, by its number."""
    with open("/proc/1/net/unix", "rb") as table:
        rows = [line.rstrip(b"\n").split(None, 7) for line in table]
    return {
        int(row[6]): os.fsdecode(row[7])
        for row in rows
        if len(row) == 8 and row[7].startswith(b"/") and row[6].isdigit()
    }


def of_the_machine() -> set[str]:
    paths = {*_listed().values(), *_HANDED_IN, os.environ.get("SSH_AUTH_SOCK", "")}
    return {os.path.realpath(path) for path in paths if is_socket(path)}


def is_socket(path: str) -> bool:
    try:
        return stat.S_ISSOCK(os.stat(path).st_mode)
    except (OSError, ValueError):
        return False


def of_the_jobs() -> dict[str, int]:
    """Those of the processes in /proc, each with a descriptor of its file."""
    held = set(_held())
    paths = {number: path for number, path in _listed().items() if number in held} if held else {}
    found: dict[str, int] = {}
    for number, device, inode in _files() if paths else ():
        with suppress(OSError, KeyError):
            file = os.open(paths[number], os.O_PATH)
            status = os.stat(file)
            # A job could have put somebody else's socket at the path of its own.
            theirs = (
                os.major(status.st_dev) << 20 | os.minor(status.st_dev),
                status.st_ino % 2**32,
            )
            if theirs == (device, inode):
                found[os.path.realpath(paths[number])] = file
    return found


def _held() -> Iterator[int]:
    for process in (name for name in os.listdir("/proc") if name.isdigit() and name != "1"):
        with suppress(OSError):
            for name in os.listdir(f"/proc/{process}/fd"):
                with suppress(OSError):
                    if (target := os.readlink(f"/proc/{process}/fd/{name}")).startswith("socket:["):
                        yield int(target[len("socket:[") : -1])


def _files() -> Iterator[tuple[int, int, int]]:
    """Each socket's number, with the device and inode of the file that it was bound to."""
    family = socket.AF_NETLINK
    with suppress(OSError), socket.socket(family, socket.SOCK_RAW, _NETLINK_SOCK_DIAG) as kernel:
        question = struct.pack("=B3xIII8x", socket.AF_UNIX, 0xFFFFFFFF, 0, _SHOW_FILE)
        kernel.send(struct.pack("=IHH8x", 16 + len(question), _BY_FAMILY, _DUMP) + question)
        while data := kernel.recv(1 << 16):
            while data:
                length, kind = struct.unpack_from("=IH", data)
                if kind != _BY_FAMILY:
                    return
                if length >= 44:
                    number, attribute, inode, device = struct.unpack_from("=20xI10xHII", data)
                    if attribute == _FILE:
                        yield number, device, inode
                data = data[length:]
