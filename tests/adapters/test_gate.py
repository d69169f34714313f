import pytest

from gatelist import ConfigError
from gatelist.adapters.gate import Answer, Gate

POLICY = """
channels: {slack: {}}
agents:
  lead: {tools: {disabled: [write]}}
  clerk:
    rules:
      - {pattern: "tools:bash", action: ask}
      - {pattern: "*", when: {path: /a/b}, action: deny}
"""


@pytest.fixture(autouse=True)
def project(world):
    world.build(POLICY)


def test_misspelt_setting_agent_or_key_is_an_error():
    with pytest.raises(TypeError, match="chanel"):
        Gate("clerk", chanel="slack")
    with pytest.raises(ConfigError, match="Did you mean 'clerk'"):
        Gate("clerck")
    with pytest.raises(ConfigError, match="not a key"):
        Gate("clerk", keys={"run": "bash"})


def test_keys_give_a_tool_its_name_in_the_policy():
    gate = Gate("lead", keys={"save": "tools:write"})
    tools, _ = gate.screen(map(gate.tool, ["save", "git__log"]))
    assert [(tool.key, bool(tool.refusal)) for tool in tools] == [
        ("tools:write", True),
        ("mcp:git/log", False),
    ]


def test_relative_paths_start_at_the_working_folder(write, world, monkeypatch):
    monkeypatch.chdir(write("a/b").parent)
    for settings, verdict in [({}, "deny"), ({"cwd": world.root}, "allow")]:
        gate = Gate("clerk", **settings)
        assert gate.check_blocking(gate.tool("read"), {"path": "b"}).verdict == verdict


@pytest.mark.parametrize("arguments", [None, "ls", ["ls"]])
def test_arguments_that_are_no_object_deny(arguments):
    gate = Gate("lead")
    assert gate.check_blocking(gate.tool("bash"), arguments).denied


@pytest.mark.anyio
@pytest.mark.parametrize(
    ("asker", "verdict"),
    [
        (lambda ask: Answer(True), "allow"),
        (lambda ask: "yes", "deny"),
        (lambda ask: 1 / 0, "deny"),
        (None, "deny"),
    ],
)
async def test_only_an_approving_answer_lifts_an_ask(asker, verdict):
    gate = Gate("clerk", asker=asker)
    assert (await gate.check(gate.tool("bash"), {"command": "ls"})).verdict == verdict


def test_delegate_never_loses_a_layer():
    clerk = Gate("lead", channel="slack").delegate(Gate("clerk", keys={"save": "tools:write"}))
    assert clerk.policy.channel == "slack"
    assert clerk.listed(clerk.tool("save")).refusal
    with pytest.raises(ConfigError, match="channel"):
        Gate("lead").delegate(Gate("clerk", channel="slack"))
