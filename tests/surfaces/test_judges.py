"""The surfaces that only judge: they run no call and no hook, and write no row."""

import json

import pytest

from gatelist.cli.dispatch import run_command
from tests.surfaces.cases import AGENT, CASES, POLICY, World

VERDICTS = [case.outcome.replace("vetoed", "allow") for case in CASES]


def test_explain(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(World(tmp_path).build().root)

    def verdict(case):
        run_command(["explain", AGENT, case.key, "--args", json.dumps(case.arguments), "--json"])
        return json.loads(capsys.readouterr().out)["verdict"]

    assert list(map(verdict, CASES)) == VERDICTS


def test_the_policys_own_tests(tmp_path, cli):
    tests = [{"agent": AGENT, "key": c.key, "args": c.arguments, "expect": "allow"} for c in CASES]
    World(tmp_path).build(f"{POLICY}tests: {json.dumps(tests)}\n")
    results = json.loads(cli("test", "--json").stdout)["tests"]
    assert [result["verdict"] for result in results] == VERDICTS


def test_the_consoles_try(tmp_path):
    pytest.importorskip("starlette")
    from tests.web.consoles import running_console

    with running_console(World(tmp_path).build().root) as console:
        answers = [
            console.post("decide", agent=AGENT, key=case.key, arguments=json.dumps(case.arguments))
            for case in CASES
        ]
    assert [answer.json()["verdict"] for answer in answers] == VERDICTS
