"""What reading a line gives, and how a `command` pattern is matched against it."""

from fnmatch import fnmatchcase
from functools import lru_cache
from typing import NamedTuple

from gatelist.policy.patterns import tokens

# Stands for text that is computed at run time. No line holds a NUL, so nothing collides with it.
HOLE = "\0"
# Computed and unquoted, so it may become any number of words, none included.
ANY_WORDS = HOLE * 2


class Command(NamedTuple):
    """One simple command. Every path is absolute and not normalised."""

    # All that allow rules see. Empty for a redirection that belongs to no simple command.
    written: str
    # What deny and ask rules see as well. These may hold holes.
    spellings: tuple[str, ...] = ()
    # Existing files and folders among its operands and input redirections.
    reads: tuple[str, ...] = ()
    # Where its output is sent; None where that is computed.
    redirects: tuple[str | None, ...] = ()
    # Operands that it might write, move, link or delete, existing or not.
    changes: tuple[str, ...] = ()
    # Those of `changes` whose whole tree is at stake.
    destroys: tuple[str, ...] = ()
    # Whether it runs one of gatelist's commands that change the gate.
    administers: bool = False


class Line(NamedTuple):
    """`unreadable` is empty, or a phrase that says why `commands` may not be all."""

    commands: tuple[Command, ...]
    unreadable: str = ""


def matches(command: Command, pattern: str, *, as_written: bool) -> bool:
    """Whether the command matches, whatever its computed words turn out to be."""
    texts = (command.written,) if as_written else (command.written, *command.spellings)
    return any(
        _compiled(glob).accepts(text, fill_holes=False) if HOLE in text else fnmatchcase(text, glob)
        for glob in _globs(pattern)
        for text in texts
    )


def could_complete(command: Command, pattern: str) -> bool:
    """Whether some value of the command's computed words would make it match."""
    return any(
        _compiled(glob).accepts(text, fill_holes=True)
        for text in command.spellings
        if HOLE in text
        for glob in _globs(pattern)
    )


def _globs(pattern: str) -> tuple[str, ...]:
    return (pattern, pattern[:-2]) if pattern.endswith(" *") else (pattern,)


class _Glob:
    """A glob as an automaton. Bit n of a state says that its first n items may have matched."""

    def __init__(self, glob: str) -> None:
        self._items = tokens(glob)
        self._stars = sum(1 << n for n, item in enumerate(self._items) if item == "*")
        self._end = 1 << len(self._items)
        self._takers = {HOLE: 0}

    def accepts(self, text: str, *, fill_holes: bool) -> bool:
        state = self._past_stars(1)
        for index, word in enumerate(text.split(" ")):
            before = state
            if index:
                state = self._take(state, " ")
            state = self._take_word(state, word, fill_holes, is_name=index == 0)
            if fill_holes and word and not word.strip(HOLE) and word != HOLE:
                state |= before
            if not state:
                return False
        return bool(state & self._end)

    def _take_word(self, state: int, word: str, fill_holes: bool, *, is_name: bool) -> int:
        # A quoted part of a program's path cannot supply the arguments as well.
        spaces = not is_name or ANY_WORDS in word
        for character in word:
            if fill_holes and character == HOLE:
                state = self._take_anything(state, spaces)
            else:
                state = self._take(state, character)
        return state

    def _take(self, state: int, character: str) -> int:
        if character not in self._takers:
            self._takers[character] = sum(
                1 << n
                for n, item in enumerate(self._items)
                if item != "*" and fnmatchcase(character, item)
            )
        return self._past_stars((state & self._takers[character]) << 1 | state & self._stars)

    def _take_anything(self, state: int, spaces: bool) -> int:
        for n, item in enumerate(self._items):
            if state >> n & 1 and (spaces or item != " "):
                state |= 2 << n
        return state

    def _past_stars(self, state: int) -> int:
        return state | (state & self._stars) << 1


_compiled = lru_cache(maxsize=512)(_Glob)
