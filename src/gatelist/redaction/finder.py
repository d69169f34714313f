"""Finds many fixed strings in one pass over a text."""

from collections.abc import Iterable, Iterator

from ahocorasick_rs import BytesAhoCorasick, MatchKind

_BLOCK = 16_384
# So much of a string is looked for. The rest is compared where that is found.
_HEAD = 32


class Finder:
    def __init__(self, strings: Iterable[str]) -> None:
        self._strings = [*dict.fromkeys(strings)]
        heads = [_bytes(each[:_HEAD]) for each in self._strings]
        # Only the first kind uses vector instructions, and only the second reports overlaps.
        self._any = BytesAhoCorasick(heads, MatchKind.LeftmostFirst).find_matches_as_indexes
        self._all = BytesAhoCorasick(heads).find_matches_as_indexes

    def find(self, text: str) -> Iterator[tuple[int, str]]:
        """Each start and its string, overlapping ones too, in the order of the text."""
        for offset in range(0, len(text), _BLOCK):
            block = _bytes(text[offset : offset + _BLOCK + _HEAD])
            if not self._any(block):
                continue
            for start, index in sorted(
                (start, index) for index, start, _ in self._all(block, True)
            ):
                if start < _BLOCK and text.startswith(self._strings[index], offset + start):
                    yield offset + start, self._strings[index]


def _bytes(text: str) -> bytes:
    """One byte for each character, so that positions carry over."""
    return text.encode("ascii", "replace")
