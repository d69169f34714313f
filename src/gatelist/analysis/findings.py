"""What `doctor` reports."""

from collections.abc import Iterable, Iterator
from typing import Literal, NamedTuple

Level = Literal["error", "warning", "info"]
LEVELS: tuple[Level, ...] = ("error", "warning", "info")
MAX_APART = 3


class Finding(NamedTuple):
    level: Level
    message: str
    source: str


def grouped(alike: Iterable[Finding]) -> Iterator[Finding]:
    """Many findings of one kind and level become one, with a line for each. Errors stay apart."""
    findings = list(dict.fromkeys(alike))
    for level in LEVELS:
        same = [each for each in findings if each.level == level]
        if level == "error" or len(same) <= MAX_APART:
            yield from same
            continue
        sources: dict[str, list[str]] = {}
        for each in same:
            sources.setdefault(each.message, []).append(each.source)
        lines = (f"{_joined(places)}: {message}" for message, places in sources.items())
        heading = f"{len(same)} findings of one kind:"
        yield Finding(level, "\n".join([heading, *lines]), same[0].source)


def _joined(sources: Iterable[str]) -> str:
    """`a.yaml:3, 7; b.yaml:2`."""
    lines: dict[str, list[str]] = {}
    for source in sources:
        file, _, line = source.rpartition(":")
        lines.setdefault(file, []).append(line)
    return "; ".join(f"{file}:{', '.join(each)}".removeprefix(":") for file, each in lines.items())
