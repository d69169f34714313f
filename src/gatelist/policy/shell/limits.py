"""The bounds on one reading, and what it finds along the way."""

from collections.abc import Iterator
from contextlib import contextmanager

from gatelist.policy.shell.assignments import Assignments

MAX_LENGTH = 262_144
MAX_DEPTH = 32
MAX_COMMANDS = 1000
MAX_VARIABLES = 500
# Roughly characters handled. Loops, functions and variables make this more than the length.
MAX_WORK = 4_000_000
# What one word or one look at the disk counts for.
STEP = 40


class Reading:
    """Shared by all that reads one line, nested lines included."""

    def __init__(self, start: str = "/") -> None:
        # The folder where the line began.
        self.start = start
        self.unreadable = ""
        self.assignments = Assignments()
        self._depth = 0
        self._commands = 0
        self._work = 0

    def doubt(self, why: str) -> None:
        self.unreadable = self.unreadable or why

    @property
    def strained(self) -> bool:
        """Whether to stop trying each value of a variable, and treat it as computed."""
        return self._work > MAX_WORK // 3

    def spend(self, work: int) -> None:
        self._work += work
        if self._work > MAX_WORK:
            raise ValueError("The shell line expands to too much to judge. Split it up.")

    def count_command(self) -> None:
        self._commands += 1
        if self._commands > MAX_COMMANDS:
            raise ValueError(f"A shell line may hold at most {MAX_COMMANDS} commands.")

    @contextmanager
    def nested(self) -> Iterator[None]:
        if self._depth >= MAX_DEPTH:
            raise ValueError(f"A shell line may nest at most {MAX_DEPTH} levels deep.")
        self._depth += 1
        try:
            yield
        finally:
            self._depth -= 1
