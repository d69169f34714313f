"""The ways of writing one command that a deny or ask rule should take as the same."""

import posixpath
from collections.abc import Iterator, Sequence

from gatelist.policy.arguments import MAX_PATH_LENGTH
from gatelist.policy.shell.command import ANY_WORDS, HOLE, Arrangement, Command
from gatelist.policy.shell.expansion import as_typed
from gatelist.policy.shell.place import Place
from gatelist.policy.shell.programs import find_program
from gatelist.policy.shell.scope import unique
from gatelist.policy.shell.usage import read_usage

# Past these, an arrangement still finds the subcommand for a pattern that ends with a star.
_MAX_STARTS = 8


def spell(argv: Sequence[str], place: Place) -> Command:
    """Only the spellings and the arrangements are set."""
    if not argv:
        return Command("")
    names = unique(_names(argv[0], place))
    tails: list[Sequence[str]] = []
    arrangements = []
    # Unexpanded too, for a rule that is written with `~`, `$HOME` or a glob.
    for arguments in unique((tuple(argv[1:]), tuple(as_typed(argv, plain=True)[1:]))):
        usage = read_usage(argv[0], arguments)
        tails.append(arguments)
        if any(each.options for each in usage.stretches) or usage.starts[1:] or "--" in arguments:
            arrangements.append(Arrangement(names, usage.stretches))
        row = find_program(argv[0])
        if row.has_subcommands or not row.name:
            tails += (arguments[position:] for position in usage.starts[:_MAX_STARTS])
    texts = unique(" ".join([name, *tail]) for name in names for tail in tails)
    place.reading.spend(sum(map(len, texts)))
    return Command("", texts, arrangements=tuple(arrangements))


def _names(name: str, place: Place) -> Iterator[str]:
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
        relative = posixpath.relpath(path, place.reading.start)
        yield from (path, relative, f"./{relative}")
        yield posixpath.basename(place.files.resolve(path))
