"""People switch off a gate that nags."""

import re
from pathlib import Path

import pytest

POLICY = """
agents:
  a:
    rules:
      - {pattern: "*", when: {path: [.env, "*.pem", "~/.ssh/**"]}, action: deny}
      - {pattern: "tools:bash", when: {command: "git push --force*"}, action: deny}
      - {pattern: "tools:bash", when: {command: "git push*"}, action: ask}
"""
PRESETS = ["secrets", "git", "destructive"]


def everyday_lines():
    text = Path(__file__).with_name("everyday.txt").read_text()
    entries = re.split(r"\n(?=\S)", text.strip())
    return [each.replace("\n    ", "\n") for each in entries if not each.startswith("#")]


@pytest.mark.parametrize(
    "policy",
    [POLICY, *(f"agents: {{a: {{extends: ['preset:{name}']}}}}" for name in PRESETS)],
    ids=["rules", *PRESETS],
)
def test_everyday_work_passes(load, write, policy):
    for name in ("src/app.py", "tests/test_app.py", ".env.example", "web/a.ts", "docs/a.txt"):
        write(name)
    agent, lines = load(policy).policy("a"), everyday_lines()
    decisions = {line: agent.decide("tools:bash", {"command": line}) for line in lines}
    stopped = {line: each.reason for line, each in decisions.items() if not each.allowed}
    assert len(decisions) >= 400
    assert not [line for line in stopped if decisions[line].denied], stopped
    assert len(stopped) <= len(lines) // 100, stopped
