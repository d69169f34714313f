import pytest

from gatelist import ConfigError

TEAM = """
    ceiling: {tools: {disabled: [web_fetch]}}
    channels:
      slack: {tools: {disabled: [bash]}}
    agents:
      planner: {tools: {disabled: [write]}, agents: {disabled: [outsider]}}
      lead: {tools: {enabled: []}, agents: {independent: [builder]}}
      junior: {extends: planner, permission_mode: bypass}
      helper: {}
      builder: {}
      outsider: {}
"""


@pytest.mark.parametrize(
    ("agent", "channel", "via", "tool", "expected"),
    [
        ("helper", None, [], "write", "allow"),
        ("helper", None, ["planner"], "write", "deny"),
        ("helper", None, ["planner", "builder", "helper"], "write", "deny"),
        ("builder", None, ["lead"], "write", "allow"),
        ("builder", None, ["lead"], "web_fetch", "deny"),
        ("builder", "slack", ["lead"], "bash", "deny"),
        ("helper", None, ["lead"], "read", "deny"),
        ("builder", None, ["planner", "lead"], "write", "deny"),
        ("builder", None, ["planner", "lead"], "read", "allow"),
        ("junior", None, [], "write", "deny"),
        ("outsider", None, ["planner"], "read", "deny"),
        ("outsider", None, ["planner", "helper"], "read", "deny"),
    ],
)
def test_the_strictest_layer_decides(load, agent, channel, via, tool, expected):
    assert load(TEAM).policy(agent, channel, via).decide(f"tools:{tool}", {}).verdict == expected


def test_the_trail_has_a_step_for_every_layer(load):
    decision = load(TEAM).policy("junior", "slack", ["helper"]).decide("tools:write", {})
    assert [(step.layer, step.verdict) for step in decision.trail] == [
        ("ceiling", "allow"),
        ("channel slack", "allow"),
        ("agent helper", "allow"),
        ("agent planner", "deny"),
        ("agent junior", "allow"),
    ]
    assert decision.source == "gatelist.yaml:5"


@pytest.mark.parametrize(
    ("arguments", "nearest"),
    [(("planer",), "planner"), (("helper", "slak"), "slack"), (("helper", None, ["led"]), "lead")],
)
def test_an_unknown_agent_or_channel_is_an_error(load, arguments, nearest):
    with pytest.raises(ConfigError, match=rf"gatelist.yaml:\d+: unknown .* '{nearest}'"):
        load(TEAM).policy(*arguments)


def test_a_mode_changes_only_its_own_profile(load):
    project = load("""
        ceiling: {rules: [{pattern: "tools:write", action: ask}]}
        agents:
          a: {permission_mode: bypass, rules: [{pattern: "*", action: ask}]}
          plan: {permission_mode: plan}
        """)
    assert project.policy("a").decide("tools:write", {}).verdict == "ask"
    assert project.policy("a").decide("tools:bash", {}).verdict == "allow"
    assert project.policy("plan").decide("mcp:git/log", {}, read_only=True).allowed
    assert project.policy("plan").decide("mcp:git/log", {}).denied


def test_a_delegate_need_not_have_what_its_parent_requires(load):
    project = load("""
        ceiling: {mcp: {required: [audit], on_missing: refuse}}
        agents: {a: {mcp: {required: [git]}}, b: {}}
        """)
    assert project.policy("a").missing_servers([]) == ["audit", "git"]
    assert project.policy("b", via=["a"]).missing_servers(["audit"]) == []
    assert project.policy("b").on_missing == "refuse"
