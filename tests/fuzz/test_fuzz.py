"""A quick, seeded pass over the fuzz targets. `python -m tests.fuzz` runs them at length."""

import random

import pytest

from tests.fuzz.targets import SEEDS, Targets

_INSERTS = [*"\"'`\\$(){}[]<>|&;:,*!#-\n\t\0 ", "null", "1e999", "\\ud800", "[]", "{}", "é"]


@pytest.mark.parametrize("name", SEEDS)
def test_damaged_input_neither_crashes_nor_opens_anything(name, tmp_path):
    check, rng = getattr(Targets(tmp_path), name), random.Random(0)
    for _ in range(300):
        text = rng.choice(SEEDS[name])
        for _ in range(rng.randint(0, 3)):
            start = rng.randrange(len(text))
            text = text[:start] + rng.choice(_INSERTS) + text[start + rng.randint(0, 6) :]
        check(text.encode())
