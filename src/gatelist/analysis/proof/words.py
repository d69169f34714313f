"""Is there a text that matches all of these few globs, and none of those many?

The few are followed one position at a time. The many run side by side in one bitset, and a state
is dropped if another has reached the same positions with fewer of them still alive.
"""

import re
from collections import deque
from collections.abc import Iterator, Mapping, Sequence
from fnmatch import fnmatchcase
from itertools import product
from math import prod
from typing import NamedTuple

from gatelist.analysis.proof.automaton import Automaton
from gatelist.policy.patterns import literal_prefix, tokens

# No token but a star reads it, as with a word that a shell computes.
_HOLE = ""
_STEP_COST = 4
_FEW_BITS = 16


class OutOfWork(Exception):
    """The question is too hard for the budget."""


class Budget:
    """Counts steps, not seconds, so that every machine gives the same answer."""

    def __init__(self, left: int) -> None:
        self.left = left

    def spend(self, work: int) -> None:
        self.left -= work
        if self.left < 0:
            raise OutOfWork


class Glob(NamedTuple):
    """With `before` or `after`, which are globs too, `pattern` matches one part between slashes."""

    pattern: str
    before: str = ""
    after: str = ""
    prefix: str = ""  # text that is read ahead of the word, as `tools:` is in a key
    as_alias: bool = False  # the word's first `/` is read as `__`
    crossing: tuple[int, ...] = ()  # if there are any, the only wildcard tokens that read a `/`


class _State(NamedTuple):
    positions: tuple[int, ...]  # one in each glob that must match
    refusing: int
    past_slash: bool
    text: str


def bits(mask: int) -> Iterator[int]:
    if mask.bit_count() > _FEW_BITS:
        # Clearing a bit copies the whole number.
        yield from (found.start() for found in re.finditer("1", bin(mask)[::-1]))
        return
    while mask:
        lowest = mask & -mask
        yield lowest.bit_length() - 1
        mask ^= lowest


def _combined(choices: Sequence[tuple[int, ...]], budget: Budget) -> Iterator[tuple[int, ...]]:
    budget.spend(prod(map(len, choices)))
    return product(*choices)


class Words:
    """The globs on one text. Each has a number, and a set of globs is a mask of their numbers."""

    def __init__(self, globs: Mapping[int, Glob], *, with_holes: bool = False) -> None:
        # The last pattern gives `/` a place of its own in the alphabet.
        patterns = [*(glob.before + glob.pattern + glob.after for glob in globs.values()), "/"]
        self._automaton = automaton = Automaton(patterns)
        self._tokens = [token for pattern in patterns for token in (*tokens(pattern), None)]
        self._alphabet = automaton.alphabet() + [_HOLE] * with_holes
        self._globs = globs
        self._starts: dict[int, int] = {}
        self._rivals: dict[int, int] = {}
        self._number_at: list[int] = []
        self._walls = self._aliases = self._ends = 0
        after_prefix = {each: automaton.run(each) for each in {g.prefix for g in globs.values()}}
        spans = zip(globs.items(), automaton.spans, automaton.ends, strict=False)
        for (number, glob), span, end in spans:
            self._starts[number] = after_prefix[glob.prefix] & span
            self._number_at += [number] * span.bit_count()
            self._ends |= end
            if glob.as_alias:
                self._aliases |= span
            if glob.before or glob.after:
                first = (span & -span) << len(tokens(glob.before))
                self._walls |= (first << len(tokens(glob.pattern))) - first
            for index, token in enumerate(tokens(glob.pattern)) if glob.crossing else ():
                if token != "/" and index not in glob.crossing:
                    self._walls |= (span & -span) << index
        self._start = sum(self._starts.values())
        self._all = sum(1 << number for number in globs)
        self._last_stars = self._ends >> 1 & automaton.stars
        self._accepting = self._ends | self._last_stars
        self._accepting_for_good = self._last_stars & ~self._walls
        self._refused = self._refused_start = 0
        self._moves: dict[tuple[int, str, bool], tuple[int, ...]] = {}
        self._characters: dict[frozenset[str | None], list[str]] = {}
        self._found: dict[tuple[int, int], tuple[str, int] | None] = {}

    def matched_by(self, text: str) -> int:
        return self._owners(self._run(text) & self._ends)

    def rivals(self, number: int) -> int:
        """Globs that no text matches along with this one, as far as their starts show it."""
        if number not in self._rivals:
            glob = self._globs[number]
            start = "" if glob.before or glob.prefix else literal_prefix(glob.pattern)
            if glob.as_alias:
                start = start.partition("_")[0]
            self._rivals[number] = self._all & ~self._owners(self._run(start)) if start else 0
        return self._rivals[number]

    def _run(self, text: str) -> int:
        state = self._start
        for index, character in enumerate(text):
            state = self._step(state, character, character == "/" and "/" in text[:index])
        return state

    def _owners(self, state: int) -> int:
        return sum(1 << number for number in {self._number_at[each] for each in bits(state)})

    def find(self, wanted: int, refused: int, budget: Budget) -> tuple[str, int] | None:
        """A short text in all the wanted globs and in no refused one, with the globs it is in."""
        if (wanted, refused) not in self._found:
            text = self._search(wanted, refused, budget)
            self._found[wanted, refused] = None if text is None else (text, self.matched_by(text))
        return self._found[wanted, refused]

    def _search(self, wanted: int, refused: int, budget: Budget) -> str | None:
        refusing = self._start_of(refused)
        firsts = _combined([self._positions(self._starts[each]) for each in bits(wanted)], budget)
        pending = deque(_State(positions, refusing, False, "") for positions in firsts)
        seen: dict[tuple[tuple[int, ...], bool], list[int]] = {}
        while pending:
            state = pending.popleft()
            earlier = seen.setdefault((state.positions, state.past_slash), [])
            budget.spend(_STEP_COST + len(earlier) // _STEP_COST)
            if state.refusing & self._accepting_for_good:
                continue
            if any(other & state.refusing == other for other in earlier):
                continue
            earlier.append(state.refusing)
            if not state.refusing & self._ends and all(
                self._accepting >> position & 1 for position in state.positions
            ):
                return state.text
            pending += self._successors(state, budget)
        return None

    def _start_of(self, refused: int) -> int:
        # One question differs little from the one before it.
        for number in bits(refused ^ self._refused):
            self._refused_start ^= self._starts[number]
        self._refused = refused
        return self._refused_start

    def _successors(self, state: _State, budget: Budget) -> Iterator[_State]:
        read_by = frozenset(self._tokens[position] for position in state.positions)
        for character in self._worth_trying(read_by):
            moves = [self._move(each, character, state.past_slash) for each in state.positions]
            if all(moves):
                refusing = self._step(state.refusing, character, state.past_slash)
                past_slash = state.past_slash or (character == "/" and self._aliases != 0)
                for positions in _combined(moves, budget):
                    yield _State(positions, refusing, past_slash, state.text + (character or "\0"))

    def _worth_trying(self, read_by: frozenset[str | None]) -> list[str]:
        """The characters that all the tokens read, but for those that only wake more globs."""
        if read_by not in self._characters:
            readers = {
                character: self._automaton.readers(character)
                for character in self._alphabet
                if character != "/"
                and all(token and fnmatchcase(character, token) for token in read_by)
            }
            self._characters[read_by] = [
                *(
                    character
                    for character, mine in readers.items()
                    if not any(
                        other != mine and other & mine == other for other in readers.values()
                    )
                ),
                "/",
            ]
        return self._characters[read_by]

    def _move(self, position: int, character: str, past_slash: bool) -> tuple[int, ...]:
        move = position, character, past_slash
        if move not in self._moves:
            self._moves[move] = self._positions(self._step(1 << position, character, past_slash))
        return self._moves[move]

    def _positions(self, state: int) -> tuple[int, ...]:
        # A last star accepts, so the end behind it adds nothing.
        return tuple(bits(state & ~((state & self._last_stars) << 1)))

    def _step(self, state: int, character: str, past_slash: bool) -> int:
        step = self._automaton.step
        if character != "/":
            return step(state, _HOLE if character == "\0" else character)
        aliases = 0 if past_slash else state & self._aliases
        return step(state & ~self._walls & ~aliases, "/") | self._automaton.run("__", aliases)
