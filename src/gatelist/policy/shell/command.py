"""What reading a line gives."""

from typing import NamedTuple

# Stands for text that is computed at run time. No line holds a NUL, so nothing collides with it.
HOLE = "\0"
# Computed and unquoted, so it may become any number of words, none included.
ANY_WORDS = HOLE * 2
# A here-document is one more spelling, after this, so that a pattern with a leading star finds it.
DOCUMENT = "<< "


class Stretch(NamedTuple):
    """Operands in their order, among which the options may stand anywhere and in any order."""

    # Each with whether it can be left out, as it may be the value of the option before it.
    operands: tuple[tuple[str, bool], ...]
    options: tuple[str, ...] = ()
    # Its options of one letter, which can also be joined in any order.
    letters: str = ""


class Arrangement(NamedTuple):
    """All the orders in which a command's words mean the same."""

    names: tuple[str, ...]
    stretches: tuple[Stretch, ...]


class Command(NamedTuple):
    """One simple command. Every path is absolute and not normalised."""

    # What allow rules see. Empty for a redirection that belongs to no simple command.
    written: str
    # What deny and ask rules see as well. These may hold holes.
    spellings: tuple[str, ...] = ()
    # The files and folders that it opens, to read or to change them.
    reads: tuple[str, ...] = ()
    # Where its output is sent; None where that is computed.
    redirects: tuple[str | None, ...] = ()
    # Operands that it might write, move, link or delete, existing or not.
    changes: tuple[str, ...] = ()
    # Those of `changes` whose whole tree is at stake.
    destroys: tuple[str, ...] = ()
    # Whether it runs one of gatelist's commands that change the gate.
    administers: bool = False
    # Those of `changes` that it is known to change.
    writes: tuple[str, ...] = ()
    # Words that look like paths but name nothing on the disk. They can only restrict a call.
    guesses: tuple[str, ...] = ()
    # Files whose names it handles without opening them. They can only allow a call.
    looks: tuple[str, ...] = ()
    # The part of each URL or address that holds the host.
    addresses: tuple[str, ...] = ()
    arrangements: tuple[Arrangement, ...] = ()
    # As written, less the variables before it that change only its output or mode.
    unprefixed: tuple[str, ...] = ()


class Line(NamedTuple):
    """`unreadable` is empty, or a phrase that says why `commands` may not be all."""

    commands: tuple[Command, ...]
    unreadable: str = ""
