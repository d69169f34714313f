"""Glob patterns, with the meaning of `fnmatch.fnmatchcase`: case-sensitive, `*` crosses `/`."""

import re
from collections.abc import Iterable
from fnmatch import fnmatchcase

Globs = str | Iterable[str] | None


def as_list(patterns: Globs) -> list[str]:
    """A string is a list of one, never of its letters."""
    if patterns is None:
        return []
    listed = [patterns] if isinstance(patterns, str) else list(patterns)
    if not all(isinstance(pattern, str) for pattern in listed):
        raise TypeError(f"patterns must be strings, not {listed!r}")
    return listed


def match_any(name: str, patterns: Globs) -> bool:
    """Whether any pattern matches the name. False for empty or None patterns."""
    return Patterns(as_list(patterns)).first(name) is not None


def literal_prefix(pattern: str) -> str:
    return _WILDCARD.split(pattern, maxsplit=1)[0]


def longest_literal(pattern: str) -> str:
    """Text that every match must contain."""
    return max(_WILDCARD.split(pattern.partition("[")[0]), key=len)


def is_literal(pattern: str) -> bool:
    return _WILDCARD.search(pattern) is None


def matches_everything(pattern: str) -> bool:
    return bool(pattern) and not pattern.strip("*")


def tokens(pattern: str) -> list[str]:
    """Each is `*`, or a glob that matches exactly one character."""
    return ["*" if token[0] == "*" else token for token in re.findall(_TOKEN, pattern)]


def escape(text: str, keep: str = "") -> str:
    """A glob for this text, in which only the characters of `keep` stay special."""
    return re.sub(r"[*?\[]", lambda found: found[0] if found[0] in keep else f"[{found[0]}]", text)


# A star, a class as fnmatch reads one, or one character.
_TOKEN = r"(?s)\*+|\[!?+\]?+[^\]]*\]|."
_WILDCARD = re.compile(r"[*?\[\]]")
# For each pattern, text that a match must contain, and its position.
_Bucket = list[tuple[str, int]]
_Buckets = dict[int, dict[str, _Bucket]]


class Patterns:
    """A list of patterns, indexed by their literal text.

    A name is tried only against the patterns whose start, end or middle it has, so a long list
    costs about as much as a short one, and no pattern is compiled before it is needed.
    """

    def __init__(self, patterns: Iterable[str]) -> None:
        self.written = tuple(patterns)
        self._exact: dict[str, list[int]] = {}
        self._by_start: _Buckets = {}
        self._by_end: _Buckets = {}
        self._by_middle: dict[str, _Bucket] = {}
        for index, pattern in enumerate(self.written):
            if is_literal(pattern):
                self._exact.setdefault(pattern, []).append(index)
            else:
                needed = longest_literal(pattern)
                self._bucket_for(pattern, needed).append((needed, index))

    def _bucket_for(self, pattern: str, middle: str) -> _Bucket:
        start, *_, end = _WILDCARD.split(pattern)
        if len(end) > len(start):
            return self._by_end.setdefault(len(end), {}).setdefault(end, [])
        if start:
            return self._by_start.setdefault(len(start), {}).setdefault(start, [])
        return self._by_middle.setdefault(middle, [])

    def matching(self, name: str) -> list[int]:
        """The positions of the patterns that match, in order."""
        if not self.written:
            return []
        likely: _Bucket = []
        for length, starts in self._by_start.items():
            likely += starts.get(name[:length], ())
        for length, ends in self._by_end.items():
            likely += ends.get(name[-length:], ())
        for middle in self._by_middle:
            if middle in name:
                likely += self._by_middle[middle]
        found = [
            index
            for needed, index in likely
            if needed in name and fnmatchcase(name, self.written[index])
        ]
        found += self._exact.get(name, ())
        found.sort()
        return found

    def first(self, *names: str) -> int | None:
        """The position of a pattern that matches one of the names, the earlier name preferred."""
        for name in names:
            if found := self.matching(name):
                return found[0]
        return None


class ServerPatterns(Patterns):
    """The `mcp` lists: a pattern without `/` matches the server, one with it `server/item`."""

    def first(self, *names: str) -> int | None:
        for name in names:
            for index in self.matching(name.partition("/")[0]):
                if "/" not in self.written[index]:
                    return index
            for index in self.matching(name):
                if "/" in self.written[index]:
                    return index
        return None
