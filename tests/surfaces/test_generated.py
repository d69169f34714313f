"""Seeded random policies and calls, on the surfaces that can run in this process."""

import json
import random
from collections import Counter

import pytest

from gatelist import Project
from gatelist.adapters.gate import Gate, Tool
from gatelist.catalog.requests import RequestBuilder
from gatelist.cli.dispatch import run_command
from gatelist.clients.hook.event import Event
from gatelist.clients.hook.requests import requests_of
from gatelist.guard.guard import Guard
from gatelist.state.asks import Answer
from tests.policy.test_properties import AGENTS, random_policy
from tests.surfaces.cases import Case
from tests.surfaces.test_hook import SPELLINGS, event

PATHS = ["a.txt", "vault/key", "key", "../a.txt", "store/vault/key", "gatelist.yaml"]
PATH_PATTERNS = ["vault/**", "store/**", "*.txt", "key"]


def random_call(rng):
    path = rng.choice(PATHS)
    line = rng.choice([f"cat {path}", f"make all > {path}", "ls", "make x && ls"])
    served = rng.choice(
        [{"path": path}, {"PATH": path}, {"Mode": "x"}, {"command": line, "cwd": "vault"}]
    )
    calls = [
        ("tools:read", {"path": path}),
        ("tools:write", {"path": path}),
        ("tools:bash", {"command": line}),
        (f"mcp:shop/{rng.choice(['log', 'reset'])}", served),
    ]
    return Case(*rng.choice(calls), "", "")


def by_library(project, agent, case):
    asks = []
    gate = Gate(agent, project=project, asker=lambda ask: asks.append(ask) or Answer(True))
    decision = gate.check_blocking(Tool(case.name, case.key), case.arguments)
    return "ask" if asks else decision.verdict


def by_hook(client, project, agent, case):
    builder = RequestBuilder(project, project.policy(agent))
    requests = requests_of(Event(client, event(client, case)), builder)
    return Guard(builder, "hook").begin(requests, client_prompts=True).wait().verdict


@pytest.mark.parametrize("seed", range(12))
def test_surfaces_agree_on_a_generated_policy(seed, write, tmp_path, monkeypatch, capsys):
    rng = random.Random(seed)
    agent, cases = rng.choice(AGENTS), [random_call(rng) for _ in range(15)]
    written = random_policy(rng) | {"ceiling": {}}
    written["agents"][agent] |= {"tools": {}, "mcp": {}, "extends": []}
    written["agents"][agent]["rules"][:0] = [
        {"pattern": "*", "when": {"path": pattern}, "action": action}
        for pattern, action in zip(rng.sample(PATH_PATTERNS, 2), ["deny", "ask"], strict=True)
    ]
    written["servers"] = {"shop": {"command": "shop", **rng.choice([{}, {"cwd": "store"}])}}
    written["tests"] = [
        {"agent": agent, "key": case.key, "args": case.arguments, "expect": "deny"}
        for case in cases
    ]
    project = Project.load(write("gatelist.yaml", json.dumps(written)))
    monkeypatch.chdir(tmp_path)

    def printed(*words):
        run_command([*words, "--json"])
        return json.loads(capsys.readouterr().out)

    tested = [result["verdict"] for result in printed("test")["tests"]]
    for case, expected in zip(cases, tested, strict=True):
        explained = printed("explain", agent, case.key, "--args", json.dumps(case.arguments))
        verdicts = {client: by_hook(client, project, agent, case) for client in SPELLINGS}
        verdicts |= {"explain": explained["verdict"], "library": by_library(project, agent, case)}
        assert verdicts == dict.fromkeys(verdicts, expected), case
    assert len(Counter(tested)) > 1
