"""How long `gatelist diff` and the proofs in `gatelist doctor` take on large policies."""

import json
import time
from collections.abc import Callable
from pathlib import Path
from random import Random
from tempfile import TemporaryDirectory
from typing import Any

from gatelist.analysis.diff.compare import compare_versions
from gatelist.analysis.diff.versions import Version
from gatelist.analysis.lint import lint
from gatelist.config.loader import parse_config
from gatelist.project import Project

PATTERNS = 500
AGENTS = 200
RUNS = 3
_SHAPES = ("{}_{}", "{}_{}*", "*_{}_{}", "{}*{}", "*{}_{}*", "{}_?{}", "{}[0-9]{}*")

Policy = dict[str, Any]


def _patterns(count: int, seed: int) -> list[str]:
    rng = Random(seed)

    def word() -> str:
        return "".join(rng.choices("abcdefghijklmnopqrstuvwxyz", k=rng.randint(3, 7)))

    return [rng.choice(_SHAPES).format(word(), word()) for _ in range(count)]


def _agent(**profile: Any) -> Policy:
    return {"agents": {"a": profile}}


def _lists(allowed: list[str], disabled: list[str]) -> Policy:
    return _agent(tools={"allowed": allowed, "disabled": disabled})


def _diffs() -> dict[str, tuple[Policy, Policy]]:
    patterns, half = _patterns(PATTERNS, 1), PATTERNS // 2
    allowed, disabled = patterns[:half], patterns[half:]
    tighter = [each.replace("*", "x*", 1).replace("?", "x") for each in patterns]
    actions = Random(2).choices(["allow", "ask", "deny"], k=PATTERNS)
    by_name = [
        {"pattern": f"tools:{each}", "action": action}
        for each, action in zip(patterns, actions, strict=True)
    ]
    by_command = [
        {"pattern": "tools:bash", "when": {"command": f"{each} *"}, "action": action}
        for each, action in zip(patterns, actions, strict=True)
    ]
    deny = {"pattern": "tools:bash", "when": {"command": "shipit *"}, "action": "deny"}
    tail = "?" * 16
    return {
        "500 patterns, one added": (
            _lists(allowed, disabled),
            _lists([*allowed, "fresh_*"], disabled),
        ),
        "500 patterns, one removed": (_lists(allowed, disabled), _lists(allowed[1:], disabled)),
        "500 patterns, all rewritten": (_lists(patterns, []), _lists(tighter, [])),
        "500 rules on names, a deny added": (
            _agent(rules=by_name),
            _agent(
                rules=[*by_name[:half], {"pattern": "tools:z*", "action": "deny"}, *by_name[half:]]
            ),
        ),
        "500 rules on commands, a deny added": (
            _agent(rules=by_command),
            _agent(rules=[*by_command[:half], deny, *by_command[half:]]),
        ),
        "worst case (`*a` and sixteen `?`)": (
            _lists([f"*a{tail}", f"*[!a]{tail}"], []),
            _lists([f"?{tail}*"], []),
        ),
        "200 agents, the ceiling tightened": (_team([]), _team(["bash"])),
    }


def _team(disabled_for_all: list[str]) -> Policy:
    def profile(seed: int) -> Policy:
        names = _patterns(16, seed)
        return {
            "tools": {
                "allowed": ["read", "bash", *(each.replace("__", "_") for each in names[:4])]
            },
            "skills": {"disabled": names[4:8]},
            "mcp": {"allowed": [f"git/{each}" for each in names[8:12]]},
            "rules": [
                {"pattern": "tools:bash", "when": {"command": f"{each} *"}, "action": "ask"}
                for each in names[12:]
            ],
        }

    secrets = {"pattern": "*", "when": {"path": ".env"}, "action": "deny"}
    return {
        "ceiling": {"tools": {"disabled": disabled_for_all}, "rules": [secrets]},
        "agents": {f"agent{seed}": profile(seed) for seed in range(AGENTS)},
    }


def _best(work: Callable[[], str]) -> str:
    """Processor time, so that a busy machine does not count."""
    seconds = []
    for _ in range(RUNS):
        start = time.process_time()
        outcome = work()
        seconds.append(time.process_time() - start)
    return f"{min(seconds):.2f} s ({outcome})"


def measure() -> list[tuple[str, str]]:
    with TemporaryDirectory() as folder:

        def load(policy: Policy) -> Project:
            return Project(parse_config(json.dumps(policy, indent=1), Path(folder)))

        def diff(old: Policy, new: Policy) -> str:
            return _best(lambda: compare_versions(Version(load(old)), Version(load(new))).result)

        rows = [(f"diff, {label}", diff(*pair)) for label, pair in _diffs().items()]
        team = load(_team([]))
        proofs = _best(lambda: f"{len(list(lint(team)))} findings")
        return [*rows, ("doctor's proofs, 200 agents", proofs)]
