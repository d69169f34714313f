"""Interleaved rounds, so that a change in the machine's load meets every contender alike."""

import json
import random
import sys
import tempfile
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from statistics import median

Rows = list[tuple[str, str]]
PEERS = Path(__file__).parent / "peers"
GATELIST = [sys.executable, "-m", "gatelist"]


def medians(
    contenders: Mapping[str, Callable[[], Mapping[str, float]]], rounds: int = 5
) -> dict[str, dict[str, float]]:
    """For each measure, each contender's median. A first round warms the caches, uncounted."""
    shuffler = random.Random(0)
    samples: dict[str, dict[str, list[float]]] = {}
    for number in range(rounds + 1):
        for name in shuffler.sample(list(contenders), len(contenders)):
            measured = contenders[name]()
            for measure, value in measured.items() if number else ():
                samples.setdefault(measure, {}).setdefault(name, []).append(value)
    return {
        measure: {name: median(by_name[name]) for name in contenders if name in by_name}
        for measure, by_name in samples.items()
    }


def compared(results: Mapping[str, Mapping[str, float]]) -> Rows:
    """Each measure, with gatelist's ratio to each of the others."""
    rows = []
    for measure, values in results.items():
        ours = values["gatelist"]
        others = (
            f"{name} {figure(value)} (ratio {ours / value:.3g})"
            for name, value in values.items()
            if name != "gatelist"
        )
        rows.append((measure, "; ".join([f"**{figure(ours)}**", *others])))
    return rows


def figure(value: float) -> str:
    return f"{value:,.0f}" if value >= 100 else f"{value:.3g}"


def upstream(tools: object) -> list[str]:
    return [sys.executable, str(PEERS / "upstream.py"), str(tools)]


def server_entry(tools: object) -> dict[str, object]:
    command, *arguments = upstream(tools)
    return {"command": command, "args": arguments}


@contextmanager
def project(policy: object) -> Iterator[Path]:
    """A policy file in a folder of its own."""
    with tempfile.TemporaryDirectory() as folder:
        file = Path(folder, "gatelist.yaml")
        file.write_text(policy if isinstance(policy, str) else json.dumps(policy, indent=1))
        yield file
