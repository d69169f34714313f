"""Sorts items into kinds that no pattern of a policy tells apart, so that one stands for the rest.

A set of items is an integer with one byte for each item, which makes the sorting a few operations
on whole sets for each pattern.
"""

from bisect import bisect_right
from collections.abc import Hashable, Iterable, Iterator, Sequence
from fnmatch import fnmatchcase
from functools import cache
from itertools import accumulate

from gatelist.policy.patterns import escape, longest_literal
from gatelist.policy.policy import Policy

ItemSet = int


class _Names:
    """One name for each item."""

    def __init__(self, names: Sequence[str]) -> None:
        self._names = names
        self._text = "\0".join(names)
        self._starts = list(accumulate((len(name) + 1 for name in names), initial=0))

    def matching(self, pattern: str) -> ItemSet:
        needed, found = longest_literal(pattern), bytearray(len(self._names))
        at = self._text.find(needed) if self._names else -1
        while at >= 0:
            number = bisect_right(self._starts, at) - 1
            found[number] = fnmatchcase(self._names[number], pattern)
            at = self._text.find(needed, self._starts[number + 1])
        return int.from_bytes(found, "little")


class Sorter:
    """`spellings` has, for each item, every name by which a pattern may mean it."""

    def __init__(self, spellings: Sequence[Sequence[str]]) -> None:
        self.size = len(spellings)
        self._forms = [_Names(form) for form in zip(*spellings, strict=True)]
        self._matching = cache(self._sets_matching)

    def alike(self, traits: Iterable[Hashable]) -> list[ItemSet]:
        """The items by all else that a verdict can depend on."""
        found: dict[Hashable, bytearray] = {}
        for number, each in enumerate(traits):
            if each not in found:
                found[each] = bytearray(self.size)
            found[each][number] = 1
        return [int.from_bytes(each, "little") for each in found.values()]

    def kinds(self, alike: list[ItemSet], policy: Policy) -> Iterator[tuple[int, ItemSet]]:
        """Each with the number of one of its items."""
        for matched in {each for pattern in _patterns(policy) for each in self._matching(pattern)}:
            parts = (part for kind in alike for part in _split(kind, matched))
            alike = list(parts)
        return (((kind.bit_length() - 1) // 8, kind) for kind in alike)

    def as_bytes(self, items: ItemSet) -> bytes:
        return items.to_bytes(self.size, "little")

    def _sets_matching(self, pattern: str) -> list[ItemSet]:
        return list(filter(None, (form.matching(pattern) for form in self._forms)))


def _split(kind: ItemSet, by: ItemSet) -> tuple[ItemSet, ...]:
    inside = kind & by
    return (kind,) if inside in (0, kind) else (inside, kind ^ inside)


def _patterns(policy: Policy) -> Iterator[str]:
    yield from policy.on_demand.written
    for layer in policy.layers:
        blocks = layer.blocks
        for lists in (blocks.tools.lists, blocks.skills, blocks.mcp):
            yield from (*lists.disabled.written, *lists.allowed.written)
        yield from (*blocks.tools.toolset.written, *map(escape, blocks.tools.enabled or ()))
        yield from (rule.pattern for rule in layer.rules)
