"""What every surface does about a changing policy, pins, required servers and `after_tool`."""

import json
import subprocess
import sys

import pytest

from gatelist import Project
from gatelist.adapters.gate import Gate
from gatelist.catalog import alias_table
from gatelist.state.approvals import Approvals
from gatelist.state.asks import Answer
from gatelist.state.audit import open_log
from tests.services import eventually
from tests.surfaces.cases import AGENT, World

ASKS = "default_agent: a\nagents: {a: {rules: [{pattern: 'tools:read', action: ask}]}}\n"
DENIES = ASKS.replace("ask", "deny")
READ = {"tool_name": "read_file", "tool_input": {"file_path": "note"}}
COMMANDS = {
    "hook": ["hook", "gemini"],
    "call": ["call", "a", "tools:read", "--args", '{"path": "note"}'],
}


def started(root, surface):
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    command = [sys.executable, "-m", "gatelist", *COMMANDS[surface]]
    process = subprocess.Popen(command, cwd=root, text=True, **pipes)
    process.stdin.write(json.dumps(READ))
    process.stdin.close()
    return process


def verdicts(project):
    return [row["verdict"] for row in open_log(project.state_dir).rows()]


@pytest.mark.parametrize("surface", COMMANDS)
def test_a_command_denies_what_was_tightened_while_its_ask_waited(surface, load, write):
    project = load(ASKS)
    write("note")
    approvals = Approvals(project.state_dir)
    with approvals.watching(), started(project.root, surface) as process:
        (ask,) = eventually(approvals.waiting)
        write("gatelist.yaml", DENIES)
        approvals.answer(ask.id, Answer(True, approver="pat"))
        assert "The policy changed" in process.stderr.read()
    assert process.returncode != 0
    assert verdicts(project) == ["deny"]


def test_an_adapter_denies_what_was_tightened_while_its_ask_waited(write):
    file = write("gatelist.yaml", ASKS)
    gate = Gate("a", project=file, asker=lambda _: write("gatelist.yaml", DENIES) and Answer(True))
    assert gate.check_blocking(gate.tool("read"), {"path": "note"}).denied
    assert verdicts(gate.project) == ["deny"]


def test_an_adapter_follows_a_path_and_keeps_to_a_project(write):
    file = write("gatelist.yaml", "agents: {a: {}}")
    following, fixed = Gate("a", project=file), Gate("a", project=Project.load(file))
    write("gatelist.yaml", DENIES)
    assert following.check_blocking(following.tool("read"), {}).denied
    assert following.listed(following.tool("read")).refusal
    assert fixed.check_blocking(fixed.tool("read"), {}).allowed
    write("gatelist.yaml", "agents: {other: {}}")
    assert following.check_blocking(following.tool("grep"), {}).denied


@pytest.mark.parametrize("surface", COMMANDS)
def test_half_a_policy_is_never_used(surface, write, tmp_path):
    write("note")
    with open(tmp_path / "gatelist.yaml", "w") as file:
        print("default_agent: a\nagents:\n  a:\n    name: half", file=file, flush=True)
        process = started(tmp_path, surface)
        with pytest.raises(subprocess.TimeoutExpired):
            process.wait(1.5)
        print("    tools: {disabled: [read]}", file=file)
    with process:
        assert process.stderr.read()
    assert process.returncode != 0


def test_a_hook_that_asks_denies_in_dont_ask_mode(load):
    hook = {"command": """echo '{"verdict": "ask"}'"""}
    profile = {"permission_mode": "dont_ask", "hooks": {"before_tool": [hook]}}
    project = load(json.dumps({"agents": {"a": profile}}))
    gate = Gate("a", project=project, asker=lambda ask: Answer(True))
    assert gate.check_blocking(gate.tool("read"), {}).denied


@pytest.mark.parametrize("disabled", [[], ["read"]])
def test_a_skills_file_meets_the_rules_on_read_with_or_without_the_tool(disabled, write, load, cli):
    write(".agents/skills/s/SKILL.md", "---\ndescription: d\n---\n")
    write(".agents/skills/s/a.key", "secret")
    rule = {"pattern": "tools:read", "when": {"path": "*.key"}, "action": "deny"}
    project = load(
        json.dumps({"agents": {"a": {"tools": {"disabled": disabled}, "rules": [rule]}}})
    )
    assert "secret" not in cli("call", "a", "skills:s", "--args", '{"file": "a.key"}').stdout
    assert verdicts(project) == ["deny"]


def test_after_tool_hooks_run_in_the_hook_and_get_the_folder(load, cli, tmp_path):
    load("default_agent: a\nagents: {a: {hooks: {after_tool: [{command: 'cat > seen'}]}}}")
    ended = {"hook_event_name": "AfterTool", "cwd": str(tmp_path / "sub"), "tool_response": "text"}
    assert cli("hook", "gemini", stdin=json.dumps(READ | ended)).returncode == 0
    seen = json.loads((tmp_path / "seen").read_text())
    assert (seen["key"], seen["cwd"], seen["result"]) == ("tools:read", ended["cwd"], "text")


def test_the_hook_denies_where_a_required_server_is_set_up_nowhere(load, cli, tmp_path):
    load("default_agent: a\nagents: {a: {mcp: {required: [vault]}}}")
    done = cli("hook", "gemini", stdin=json.dumps(READ), env={"HOME": str(tmp_path)})
    assert (done.returncode, "'vault'" in done.stderr) == (2, True)


def test_pins_hold_in_the_hook_an_adapter_and_explain(tmp_path, cli):
    World(tmp_path).build()
    assert cli("pin").returncode == 0
    project = Project.load(tmp_path)
    alias_table.save(project.state_dir, "g", {}, held={"mcp:shop/fetch": {"name": "changed"}})
    gate = Gate(AGENT, project=project)
    for tool, passes in [("browse", True), ("new", False), ("fetch", False)]:
        event = {"tool_name": f"mcp__shop__{tool}", "tool_input": {}}
        hooked = cli("hook", "claude", stdin=json.dumps(event))
        assert (hooked.returncode == 0) is passes
        assert gate.check_blocking(gate.tool(f"shop__{tool}"), {}).allowed is passes
        assert (cli("explain", AGENT, f"mcp:shop/{tool}").returncode == 0) is passes


@pytest.mark.parametrize("name", ["parsed.json", "aliases/a.json"])
def test_no_agent_may_write_what_the_hook_keeps_between_calls(name, load):
    project = load("agents: {a: {permission_mode: bypass}}")
    assert project.policy("a").decide("tools:write", {"path": str(project.state_dir / name)}).denied
