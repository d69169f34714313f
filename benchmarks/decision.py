"""One decision against 1,000 patterns. No name is asked twice, and no answer is cached.

It must be at least 8 times as fast as a loop of `fnmatchcase` (aim: 20).
"""

import random
from collections.abc import Callable
from fnmatch import fnmatchcase
from functools import partial
from itertools import count
from time import perf_counter

from benchmarks.rounds import Rows, compared, medians, project
from gatelist import Project

WORDS = ["get", "list", "create", "delete", "issue", "file", "user", "repo", "search", "page"]
SHAPES = ["{}_{}{}", "{}_{}{}_*", "*_{}_{}{}", "*{}_{}{}_*", "{}_?{}{}*"]
_serial = count()


def _per_name(allows: Callable[[str], object]) -> dict[str, float]:
    # Names that pass, so that the loop cannot stop early. That is the usual call.
    names = [f"{WORDS[n % 10]}_{WORDS[n // 10 % 10]}_number{next(_serial)}" for n in range(2000)]
    start = perf_counter()
    assert all(map(allows, names))
    return {"one decision, 1,000 patterns, µs": (perf_counter() - start) / len(names) * 1e6}


def measure() -> Rows:
    rng = random.Random(0)
    patterns = [rng.choice(SHAPES).format(*rng.sample(WORDS, 2), number) for number in range(1000)]
    with project({"agents": {"a": {"tools": {"disabled": patterns}}}}) as file:
        policy = Project.load(file).policy("a")
    contenders: dict[str, Callable[[str], object]] = {
        "gatelist": lambda name: policy.decide(f"tools:{name}", {}).allowed,
        "`fnmatchcase` loop": lambda name: not any(fnmatchcase(name, each) for each in patterns),
    }
    return compared(medians({name: partial(_per_name, each) for name, each in contenders.items()}))
