"""The ways of writing one command that a deny or ask rule should take as the same."""

import posixpath
from collections.abc import Iterator, Sequence

from gatelist.policy.arguments import MAX_PATH_LENGTH
from gatelist.policy.shell.command import ANY_WORDS, HOLE
from gatelist.policy.shell.expansion import as_typed
from gatelist.policy.shell.place import Place


def spell(argv: Sequence[str], place: Place, start: str) -> Iterator[str]:
    """`start` is the folder where the line began, from which rules name scripts."""
    if not argv:
        return
    # Unexpanded too, for a rule that is written with `~`, `$HOME` or a glob.
    tails = {" ".join(["", *argv[1:]]): None, " ".join(["", *as_typed(argv, plain=True)[1:]]): None}
    for name in _names(argv[0], place, start):
        for tail in tails:
            place.reading.spend(len(tail))
            yield name + tail


def _names(name: str, place: Place, start: str) -> Iterator[str]:
    base = name.rpartition("/")[2]
    if HOLE in base or (base not in ("[", "[[") and any(mark in base for mark in "*?[")):
        # It may be any program, a wrapper included.
        yield ANY_WORDS
        return
    yield name
    yield base
    if place.files.ignores_case:
        yield base.lower().removesuffix(".exe")
    if base.startswith("git-"):
        yield f"git {base[4:]}"
    # A package that is run at a version: npx tool@2.
    yield base.partition("@")[0] or base
    if "/" in name and HOLE not in name and len(name) <= MAX_PATH_LENGTH:
        path = posixpath.normpath(place.path(name))
        relative = posixpath.relpath(path, start)
        yield from (path, relative, f"./{relative}")
        yield posixpath.basename(place.files.resolve(path))
