"""Ranks tools against a request: BM25 over stems, with words of like meaning at a lower weight."""

import heapq
import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import cache, lru_cache
from itertools import chain
from math import log
from typing import Any

from snowballstemmer import stemmer

from gatelist.catalog.thesaurus import ALIKE, EMPTY_WORDS, SHORT_FORMS

# What a word counts for, by where in a definition it stands.
_IN_NAME, _IN_SUMMARY, _IN_THE_REST = 3.0, 1.5, 0.5
_OF_LIKE_MEANING = 0.55
_SATURATION, _LENGTH_EFFECT = 1.2, 0.4
_MAX_TEXT = 2000
_WORD = re.compile(r"[A-Z]+s?(?![a-z])|[A-Z]?[^\W\d_A-Z]+")


class Index:
    """Only the tools given here have any effect on a ranking."""

    def __init__(self, tools: Mapping[str, Mapping[str, Any]]) -> None:
        self._names = list(tools)
        self._by_name = {name.lower(): number for number, name in enumerate(tools)}
        weighed = [_weighed(name, tool) for name, tool in tools.items()]
        lengths = [sum(each.values()) for each in weighed]
        usual = sum(lengths) / len(lengths) if any(lengths) else 1
        self._holders: dict[str, dict[int, float]] = defaultdict(dict)
        for number, (weights, length) in enumerate(zip(weighed, lengths, strict=True)):
            damping = _SATURATION * (1 - _LENGTH_EFFECT + _LENGTH_EFFECT * length / usual)
            for stem, weight in weights.items():
                self._holders[stem][number] = weight / (weight + damping)

    def best(self, query: str, limit: int) -> list[str]:
        scores: dict[int, float] = defaultdict(float)
        for stem in dict.fromkeys(_stems(query)):
            # A word of the request counts once for a tool, by the best of its readings.
            found = self._scores(stem, 1.0)
            for other in _thesaurus().get(stem, ()):
                for number, score in self._scores(other, _OF_LIKE_MEANING).items():
                    found[number] = max(score, found.get(number, 0))
            for number, score in found.items():
                scores[number] += score
        if (named := self._by_name.get(query.strip().lower())) is not None:
            scores[named] = float("inf")
        ranked = heapq.nlargest(limit, scores, key=lambda number: (scores[number], -number))
        return [self._names[number] for number in ranked]

    def _scores(self, stem: str, weight: float) -> dict[int, float]:
        holders = self._holders.get(stem, {})
        rarity = log(1 + (len(self._names) - len(holders) + 0.5) / (len(holders) + 0.5))
        return {number: weight * rarity * share for number, share in holders.items()}


def _weighed(name: str, tool: Mapping[str, Any]) -> dict[str, float]:
    summary, _, rest = str(tool.get("description") or "")[:_MAX_TEXT].partition(". ")
    details = " ".join(_parameter_texts(tool.get("inputSchema")))[:_MAX_TEXT]
    weights: dict[str, float] = dict.fromkeys(_stems(f"{name} {tool.get('title') or ''}"), _IN_NAME)
    for text, weight in ((summary, _IN_SUMMARY), (f"{rest} {details}", _IN_THE_REST)):
        for stem, count in Counter(_stems(text)).items():
            weights[stem] = weights.get(stem, 0) + weight * min(count, 3)
    return weights


def _parameter_texts(schema: object) -> Iterator[str]:
    properties = schema.get("properties") if isinstance(schema, dict) else None
    for name, each in properties.items() if isinstance(properties, dict) else ():
        yield name
        if isinstance(each, dict):
            yield f"{each.get('description', '')} {each.get('enum', '')}"


def _stems(text: str) -> Iterable[str]:
    return chain.from_iterable(map(_stems_between_spaces, text.replace("_", " ").split()))


@lru_cache(maxsize=100_000)
def _stems_between_spaces(text: str) -> Sequence[str]:
    return [stem for word in _WORD.findall(text) for stem in _stems_of_word(word)]


@lru_cache(maxsize=100_000)
def _stems_of_word(word: str) -> Sequence[str]:
    word = word.lower()
    words = (SHORT_FORMS.get(word) or SHORT_FORMS.get(word.removesuffix("s"), word)).split()
    return [_english().stemWord(each) for each in words if each not in EMPTY_WORDS]


@cache
def _english() -> Any:
    return stemmer("english")


@cache
def _thesaurus() -> Mapping[str, set[str]]:
    alike: dict[str, set[str]] = defaultdict(set)
    for line in ALIKE.strip().splitlines():
        stems = set(_stems(line))
        for stem in stems:
            alike[stem] |= stems - {stem}
    return alike
