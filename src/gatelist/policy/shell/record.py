"""Gathers what is learnt of each command, which loops and branches may visit many times."""

import posixpath
from collections.abc import Iterable, Sequence
from itertools import chain

from gatelist.policy.shell.command import Command
from gatelist.policy.shell.scope import unique


class Record:
    def __init__(self) -> None:
        self.touched: dict[str, None] = {}
        # The existing paths whose names the line may have printed so far.
        self.named: dict[str, None] = {}
        # Those that it has printed into another command.
        self.piped: dict[str, None] = {}
        self.printed: dict[str, str] = {}
        self._visits: dict[str, list[Command]] = {}

    def add(self, visit: Command) -> None:
        self._visits.setdefault(visit.written, []).append(visit)
        for path in (*visit.changes, *visit.redirects):
            if path:
                self.touched[posixpath.normpath(path)] = None

    def note_printed(self, written: str, texts: Iterable[str]) -> None:
        """Keep the text that speaks of the gate, with the command that prints it."""
        self.printed.update((text, written) for text in texts if "gatelist" in text)

    def commands(self) -> tuple[Command, ...]:
        """One for each text as written, in the order they would first run."""
        return tuple(map(_merged, self._visits.values()))


def _merged(visits: Sequence[Command]) -> Command:
    columns = dict(zip(Command._fields, zip(*visits, strict=True), strict=True))
    del columns["written"]
    administers = any(columns.pop("administers"))
    lists = {name: unique(chain.from_iterable(column)) for name, column in columns.items()}
    return Command(visits[0].written, administers=administers, **lists)
