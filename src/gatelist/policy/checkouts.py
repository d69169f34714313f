"""A project's folder exists once in each checkout of its repository, and one policy binds all."""

import posixpath
from collections.abc import Iterable, Iterator, Sequence

from gatelist.policy.paths import within


def checkouts_holding(path: str, checkouts: Sequence[str], here: str) -> list[str]:
    """`here` is the one where the agent works.

    A linked worktree may lie inside the main checkout. For the agent that works in it, what the
    main checkout's patterns say of the folders above it is no part of a path.
    """
    holding = [folder for folder in checkouts if within(path, folder) is not None]
    if here in holding:
        return [folder for folder in holding if within(folder, here) is not None]
    return holding


def with_twins(paths: Iterable[str], checkouts: Sequence[str], here: str) -> Iterator[str]:
    """Each path and, for one in another checkout, the same place in this one."""
    for path in paths:
        yield path
        for folder in checkouts_holding(path, checkouts, here):
            if folder != here:
                yield posixpath.normpath(posixpath.join(here, within(path, folder) or ""))
