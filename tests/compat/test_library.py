"""Programs written from the release's docs/library.md and docs/adapters.md."""

import json
from types import SimpleNamespace

import pytest

import gatelist
from gatelist import (
    AgentSpec,
    ConfigError,
    Decision,
    GatelistError,
    Policy,
    Project,
    Step,
    Verdict,
    check_required,
    match_any,
    resolve_tools,
)
from gatelist.adapters.gate import Answer, Ask, Gate, Tool, refusal_text
from tests.compat.workspace import gatelist as command

pytestmark = pytest.mark.usefixtures("space")
PUSH = {"command": "git -C . push"}


def logged(*fields):
    return [tuple(row[field] for field in fields) for row in command("log", "--json").documents]


def test_project_gives_a_decision_and_its_trail():
    policy = Project.load("gatelist.yaml").policy("devops")
    decision = policy.decide("tools:bash", PUSH)
    assert isinstance(policy, Policy)
    assert isinstance(decision, Decision)
    assert (decision.key, decision.verdict) == ("tools:bash", "ask")
    assert decision.verdict is Verdict.ASK
    assert not any([decision, decision.allowed, decision.denied])
    assert decision.source.startswith("gatelist.yaml:")
    assert [step.layer for step in decision.trail] == ["ceiling", "agent devops"]
    assert json.loads(json.dumps(decision.to_dict()))["trail"][1]["verdict"] == "ask"
    assert policy.resolve_tools(["read", "notes__find", "notes__erase"]) == ["read", "notes__find"]


def test_decide_takes_each_of_its_arguments(space):
    project = Project.load()
    devops = project.policy("devops")
    assert devops.decide("tools:bash")
    assert devops.decide("skills:haiku").allowed
    assert devops.decide("no key").denied
    secret = devops.decide("tools:read", arguments={"path": "../.env"}, cwd=str(space.root / "a"))
    assert (secret.denied, secret.reason) == (True, "No secrets.")
    assert project.policy("devops", channel="slack").decide("tools:bash").denied
    assert project.policy("devops", via=["reviewer"]).decide("tools:bash").denied
    assert project.policy("unattended").decide("mcp:notes/add", {}).denied
    assert project.policy("unattended").decide("mcp:notes/add", {}, read_only=True).allowed
    assert isinstance(project.agents["reviewer"], AgentSpec)
    assert project.agents["reviewer"].name == "Code reviewer"


def test_records_are_built_and_read_by_position():
    step = Step("ceiling", "tools:bash", Verdict.DENY, "why", "gatelist.yaml:1")
    decision = Decision("tools:bash", Verdict.DENY, "why", "gatelist.yaml:1", (step,))
    assert decision[:5] == ("tools:bash", "deny", "why", "gatelist.yaml:1", (step,))
    assert Ask("devops", "tools:bash", {}, decision).decision.denied
    assert Answer(True)[:3] == (True, "once", "")
    assert Tool("log", "mcp:git/git_log").server == "git"


def test_mistake_raises_with_its_source(space):
    (space.root / "gatelist.yaml").write_text("agents:\n  a: {tools: {alowed: [read]}}\n")
    with pytest.raises(ConfigError) as raised:
        Project.load()
    assert raised.value.source == "gatelist.yaml:2"
    assert "alowed" in raised.value.message


def test_one_profile_needs_no_file(caplog):
    assert match_any("devops/deploy", ["devops/*"])
    assert gatelist.gate(name="haiku", category="fun", categories=["fun"]) is None
    assert "disabled" in gatelist.gate(name="bash", disabled=["bash"])
    assert check_required(["git"], ["git", "slack*"]) == ["slack*"]
    assert isinstance(gatelist.__version__, str)

    spec = AgentSpec(id="reader", tools={"allowed": ["read"]}, mcp={"allowed": ["arxiv"]})
    assert AgentSpec.from_dict(spec.to_dict()) == spec
    tools = ["read", "bash", "arxiv__search", "slack__post"]
    assert resolve_tools(spec, tools) == ["read", "arxiv__search"]
    assert resolve_tools(spec, tools, wanted=["bash", "slack__post"]) == ["bash"]
    assert resolve_tools(spec, tools, wanted={"allowed": ["bash"]}) == ["bash", "arxiv__search"]
    objects = [SimpleNamespace(name="search", server=name) for name in ("arxiv", "slack")]
    assert resolve_tools(spec, objects) == objects[:1]
    own = AgentSpec(tools={"toolset": "mine"})
    assert resolve_tools(own, tools, toolsets={"mine": ["ba*"]}) == ["bash"]
    assert resolve_tools(AgentSpec(mcp={"required": ["git"]}), tools) is None
    assert "git" in caplog.text


@pytest.mark.anyio
async def test_own_loop_hides_checks_logs_and_runs_hooks(space):
    gate = Gate("builder")
    tools, notice = gate.screen(map(gate.tool, ["read", "write", "edit"]))
    read, write, edit = tools
    assert ([tool.name for tool in tools if not tool.refusal], notice) == (["read", "edit"], "")

    arguments = {"path": "note.txt"}
    decision = await gate.check(read, arguments)
    assert decision.allowed
    await gate.guard.after(decision.key, arguments, "the words")
    seen = json.loads((space.root / "results.jsonl").read_text())
    expected = {"agent": "builder", "key": "tools:read", "arguments": arguments}
    assert {**expected, "event": "after_tool", "result": "the words"}.items() <= seen.items()

    assert refusal_text(await gate.check(write, arguments)).startswith("Refused by policy")
    assert (await gate.check(edit, arguments)).denied
    unknown = gate.tool("made_up").refused("there is no such tool")
    assert "no such tool" in refusal_text(await gate.check(unknown, {}))
    assert logged("key", "verdict") == [
        ("tools:read", "allow"),
        ("tools:write", "deny"),
        ("tools:edit", "deny"),
        ("tools:made_up", "deny"),
    ]


def test_gate_takes_each_setting(space):
    for project in (Project.load(), "gatelist.yaml", space.root):
        assert Gate("devops", project=project).policy.decide("tools:bash", PUSH).verdict == "ask"
    assert isinstance(Gate("devops").project, Project)
    keys = {"run_shell": "tools:bash", "wipe": "mcp:notes/erase"}
    gate = Gate("devops", keys=keys, channel="slack", via=["builder"], cwd="a", conversation="c")
    assert gate.tool("wipe").key == gate.tool("notes__erase").key == "mcp:notes/erase"
    assert gate.check_blocking(gate.tool("run_shell"), {"command": "ls"}).denied
    assert logged("key", "channel", "via", "cwd", "conversation", "surface") == [
        ("tools:bash", "slack", ["builder"], str(space.root / "a"), "c", "library")
    ]


@pytest.mark.parametrize("is_async", [False, True])
def test_asker_is_asked_once_for_a_conversation(is_async):
    asks = []

    def asker(ask):
        asks.append((ask.agent, ask.key, ask.arguments, ask.decision.verdict, ask.can_stand))
        return Answer(True, "conversation")

    async def async_asker(ask):
        return asker(ask)

    gate = Gate("devops", asker=async_asker if is_async else asker, conversation="c")
    assert all(gate.check_blocking(gate.tool("bash"), PUSH) for _ in range(2))
    assert asks == [("devops", "tools:bash", PUSH, "ask", True)]
    assert Gate("devops").check_blocking(gate.tool("bash"), PUSH).denied


def test_gate_delegates_and_knows_servers():
    reviewer = Gate("reviewer")
    delegate = reviewer.delegate("builder")
    assert delegate.check_blocking(delegate.tool("bash"), {"command": "ls"}).denied
    find = reviewer.mcp_tool("search", "notes", "find", read_only=True)
    assert (find.key, find.read_only) == ("mcp:notes/find", True)
    assert reviewer.screen([find]) == ([find], "")
    with pytest.raises(GatelistError):
        reviewer.screen([reviewer.tool("read")])
