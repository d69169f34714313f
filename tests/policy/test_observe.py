import asyncio
import json

import pytest

from gatelist.state.audit import open_log
from tests.guards import check, guard_for

POLICY = """
default_agent: coder
servers: {notes: {command: notes}}
ceiling:
  rules: [{pattern: "tools:bash", when: {command: "curl *"}, action: deny}]
agents:
  coder:
    permission_mode: observe
    extends: [preset:git, base]
    tools: {disabled: [web_fetch]}
    mcp: {disabled: [notes], required: [absent]}
    agents: {disabled: [helper]}
    rules:
      - {pattern: "tools:bash", when: {command: "make deploy"}, action: ask}
  base: {tools: {disabled: [edit]}}
  helper: {}
"""


def shell(line):
    return "tools:bash", {"command": line}


@pytest.mark.parametrize(
    ("call", "verdict", "would"),
    [
        (shell("make"), "allow", None),
        (shell("make deploy"), "allow", "ask"),
        (shell("make deploy && git push -f"), "allow", "deny"),
        (("tools:web_fetch", {"url": "https://example.com"}), "allow", "deny"),
        (("mcp:notes/add", {}), "allow", "deny"),
        (shell("curl example.com"), "deny", None),
        (("tools:edit", {"path": "a"}), "deny", None),
        (("tools:write", {"path": "gatelist.yaml"}), "deny", None),
        (("tools:bash", {"command": 7}), "deny", None),
    ],
)
def test_its_own_verdicts_are_only_noted_and_the_other_layers_hold(load, call, verdict, would):
    decision = load(POLICY).policy("coder").decide(*call)
    assert (decision.verdict, decision.would) == (verdict, would)


def test_the_reason_names_the_line_that_would_stop_the_call(load):
    decision = load(POLICY).policy("coder").decide(*shell("make deploy"))
    assert decision.source == "gatelist.yaml:13"
    assert decision.reason.startswith("agent coder is observed, and would ask: ")


def test_nothing_is_hidden_or_required(load):
    policy = load(POLICY).policy("coder")
    assert policy.may_use_server("notes")
    assert policy.resolve_tools(["web_fetch", "notes__add", "edit"]) == ["web_fetch", "notes__add"]
    assert policy.spec.tools["disabled"] == ["web_fetch"]


def test_a_delegate_is_observed_under_its_parent(load):
    decision = load(POLICY).policy("helper", via=["coder"]).decide(*shell("make"))
    assert (decision.verdict, decision.would) == ("allow", "deny")
    assert "coder may not delegate to helper" in decision.reason


def test_an_observed_ceiling_does_not_lift_an_agents_limits(load):
    policy = load("""
        ceiling: {permission_mode: observe, extends: preset:secrets}
        agents: {a: {tools: {disabled: [bash]}}}
    """).policy("a")
    decision = policy.decide("tools:read", {"path": ".env"})
    assert (decision.verdict, decision.would) == ("allow", "deny")
    assert policy.decide("tools:bash").denied


def test_its_hooks_run_and_their_verdicts_are_logged(load):
    project = load("""
        agents: {a: {permission_mode: observe, hooks: {before_tool: [{command: exit 2}]}}}
    """)
    assert asyncio.run(check(guard_for(project, "a"), *shell("make"))).allowed
    (row,) = open_log(project.state_dir).rows()
    assert (row["verdict"], row["would"]) == ("allow", "deny")


def test_the_hook_lets_the_call_by_and_log_would_lists_it(write, cli, tmp_path):
    write("gatelist.yaml", POLICY)
    for line in ("make", "git push -f"):
        event = {"cwd": str(tmp_path), "tool_name": "Bash", "tool_input": {"command": line}}
        done = cli("hook", "claude", stdin=json.dumps(event))
        assert (done.returncode, "deny" in done.stdout) == (0, False)
    (row,) = map(json.loads, cli("log", "--would", "--json").stdout.splitlines())
    assert (row["arguments"], row["would"]) == ({"command": "git push -f"}, "deny")
    assert "agent coder is in observe mode" in cli("doctor", "--offline").stdout


@pytest.mark.parametrize(
    ("old", "new", "code"), [("bypass", "observe", 1), ("observe", "bypass", 0)]
)
def test_for_diff_it_is_looser_than_bypass(write, cli, old, new, code):
    for mode in (old, new):
        write(f"{mode}.yaml", f"agents: {{a: {{permission_mode: {mode}}}}}")
    assert cli("diff", f"{old}.yaml", f"{new}.yaml").returncode == code
