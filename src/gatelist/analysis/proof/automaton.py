"""Globs as automata, for questions about every possible name."""

from collections.abc import Iterator, Sequence
from fnmatch import fnmatchcase

from gatelist.policy.patterns import tokens

_PLAIN_CHARACTERS = "xyzqjkwvabcdefghilmnoprstu0123456789"


class Automaton:
    """Runs many globs side by side. A state has one bit for each position of each glob."""

    def __init__(self, patterns: Sequence[str]) -> None:
        self.spans: list[int] = []  # for each glob, its bits
        self.ends: list[int] = []  # for each glob, the bit that is set where it matches
        self.stars = 0
        self._readers: dict[str, int] = {}
        self._by_character: dict[str, int] = {}
        start = position = 0
        for pattern in patterns:
            first = position
            start |= 1 << first
            for token in tokens(pattern):
                if token == "*":
                    self.stars |= 1 << position
                else:
                    self._readers[token] = self._readers.get(token, 0) | 1 << position
                position += 1
            self.ends.append(1 << position)
            position += 1
            self.spans.append((1 << position) - (1 << first))
        self.start = self._skip_stars(start)

    def _skip_stars(self, state: int) -> int:
        return state | (state & self.stars) << 1

    def readers(self, character: str) -> int:
        """The positions that the character moves on from."""
        if character not in self._by_character:
            self._by_character[character] = sum(
                bits for token, bits in self._readers.items() if fnmatchcase(character, token)
            )
        return self._by_character[character]

    def step(self, state: int, character: str) -> int:
        return self._skip_stars((state & self.readers(character)) << 1 | state & self.stars)

    def run(self, text: str, state: int | None = None) -> int:
        state = self.start if state is None else state
        for character in text:
            state = self.step(state, character)
        return state

    def alphabet(self) -> list[str]:
        """One character of each group that no glob tells apart, readable ones preferred."""
        groups: dict[int, str] = {}
        for character in self._candidates():
            groups.setdefault(self.readers(character), character)
        return list(groups.values())

    def _candidates(self) -> Iterator[str]:
        written = sorted({character for token in self._readers for character in token})
        yield from _PLAIN_CHARACTERS
        yield from written
        # What lies between two written characters behaves as their neighbours do.
        for character in written:
            for point in (ord(character) + 1, ord(character) - 1):
                if 0 <= point <= 0x10FFFF:
                    yield chr(point)
