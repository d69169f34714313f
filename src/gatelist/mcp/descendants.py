"""The process groups that a server has made, as shells, `timeout` and browsers do."""

import os
from collections.abc import Iterator
from typing import NamedTuple


class _Process(NamedTuple):
    id: int
    parent: int
    group: int
    session: int


def groups_under(leader: int) -> set[int]:
    """Those of a session leader's descendants. Without /proc, its own alone.

    A daemon, which has left both the session and its parent, cannot be told from a stranger.
    """
    others = list(_processes())
    sessions, members, groups = {leader}, {leader}, {leader}
    while found := [p for p in others if p.parent in members or p.session in sessions]:
        sessions.update(process.session for process in found)
        members.update(process.id for process in found)
        groups.update(process.group for process in found)
        others = [process for process in others if process not in found]
    return groups


def _processes() -> Iterator[_Process]:
    # In another namespace's /proc, the same numbers are other processes.
    is_ours = os.path.realpath("/proc/self") == f"/proc/{os.getpid()}"
    for name in filter(str.isdecimal, os.listdir("/proc") if is_ours else ()):
        try:
            with open(f"/proc/{name}/stat", "rb") as status:
                # The program's name comes first, in brackets, and may hold anything.
                _, parent, group, session = status.read().rpartition(b")")[2].split()[:4]
        except (OSError, ValueError):  # it has just ended
            continue
        yield _Process(int(name), int(parent), int(group), int(session))
