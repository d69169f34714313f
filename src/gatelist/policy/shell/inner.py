"""What a command runs in its turn."""

from collections.abc import Sequence
from typing import NamedTuple


class Inner(NamedTuple):
    # The arguments that are the outer command's own, and so may name its files.
    own: Sequence[str]
    # Judged as commands of their own.
    commands: Sequence[Sequence[str]] = ()
    # Text that a shell will read.
    lines: Sequence[str] = ()
    # What the outer command amounts to. Only deny and ask rules see these.
    equivalents: Sequence[Sequence[str]] = ()
    # Where it moves first, a step at a time.
    folders: Sequence[str] = ()
    # NAME=VALUE settings for what it runs.
    environment: Sequence[str] = ()
    # $0, $1 and so on, for the lines.
    parameters: Sequence[str] = ()
    # It runs its standard input as shell code.
    runs_input: bool = False
    unreadable: str = ""
    # The program that is given `own`, if another: the module of `python -m`.
    owner: str = ""
