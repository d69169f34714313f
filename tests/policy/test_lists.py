import dataclasses
import json
import subprocess
import sys
from types import SimpleNamespace

import pytest

from gatelist import AgentSpec, ConfigError, check_required, gate, match_any, resolve_tools

TOOLS = ["read", "bash", "arxiv__search", "slack__post", "slack__read"]


def test_match_any_is_case_sensitive_and_its_star_crosses_slashes():
    assert match_any("devops/aws/deploy", ["devops*"])
    assert not match_any("Bash", ["bash"])
    assert not match_any("bash", [])
    assert not match_any("bash", None)


def test_a_string_is_a_list_of_one():
    assert gate(name="bash", disabled="bash")
    assert gate(name="b", disabled="bash") is None
    assert check_required("git", "git") == []
    assert resolve_tools(AgentSpec(tools={"disabled": "bash"}), ["bash", "b"]) == ["b"]
    assert resolve_tools(AgentSpec(), ["read", "r"], "read") == ["read"]


def test_gate_goes_through_disabled_then_allowed_then_categories():
    assert "disabled" in gate(name="x", disabled=["x"], allowed=["x"])
    assert "allowed" in gate(name="x", allowed=["y"], category="a", categories=["b"])
    assert "categories" in gate(name="x", allowed=["x"], category="a", categories=["b"])
    assert "no category" in gate(name="x", categories=["*"])
    assert gate(name="x", allowed=["x"], category="a", categories=["a"]) is None
    assert gate(name="x") is None


def test_check_required_gives_the_patterns_that_match_nothing():
    assert check_required(["git", "slack-eu"], ["slack*", "jira", "git"]) == ["jira"]


def test_the_list_functions_import_only_the_standard_library():
    script = (
        "import sys; before = set(sys.modules)\n"
        "from gatelist import check_required, gate, match_any\n"
        "added = {name.partition('.')[0] for name in set(sys.modules) - before}\n"
        "print(*added - sys.stdlib_module_names)"
    )
    output = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True).stdout
    assert output.split() == ["gatelist"]


def test_a_spec_has_empty_lists_by_default_and_round_trips_through_json():
    spec = AgentSpec(id="a", name="A", mcp={"required": ["git"]})
    assert spec.tools == {"disabled": [], "allowed": []}
    assert spec.skills == {"disabled": [], "allowed": [], "categories": []}
    assert spec.mcp == {"disabled": [], "allowed": [], "required": ["git"]}
    assert AgentSpec.from_dict(json.loads(json.dumps(spec.to_dict()))) == spec
    assert dataclasses.asdict(spec) == spec.to_dict()
    spec.tools["disabled"].append("bash")
    assert AgentSpec().tools["disabled"] == []


@pytest.mark.parametrize(
    "profile",
    [{"tools": {"alowed": ["x"]}}, {"tools": None}, {"tool": {}}, {"mcp": {"disabled": [1]}}, []],
)
def test_a_mistaken_spec_is_an_error(profile):
    with pytest.raises(ConfigError):
        AgentSpec.from_dict(profile)


def test_a_spec_that_is_changed_is_checked_again():
    spec = AgentSpec()
    spec.tools["disabled"] = ["bash"]
    assert resolve_tools(spec, ["read", "bash"]) == ["read"]
    spec.tools["alowed"] = ["read"]
    with pytest.raises(ConfigError, match="Did you mean 'allowed'"):
        resolve_tools(spec, ["read"])


@pytest.mark.parametrize(
    ("profile", "expected"),
    [
        ({}, TOOLS),
        ({"tools": {"allowed": ["read"]}}, ["read"]),
        (
            {"tools": {"allowed": ["read"]}, "mcp": {"allowed": ["arxiv"]}},
            ["read", "arxiv__search"],
        ),
        ({"tools": {"toolset": "default"}}, ["read", "bash"]),
        ({"tools": {"enabled": []}, "mcp": {"allowed": ["arxiv"]}}, []),
        (
            {"tools": {"enabled": ["bash", "slack__read"], "disabled": ["bash"]}},
            ["bash", "slack__read"],
        ),
        (
            {"tools": {"disabled": ["*__post"]}, "mcp": {"disabled": ["arxiv/*"]}},
            ["read", "bash", "slack__read"],
        ),
        ({"tools": [], "mcp": ["slack"]}, []),
        ({"mcp": []}, ["read", "bash"]),
    ],
)
def test_resolve_tools_combines_the_tools_and_mcp_blocks(profile, expected):
    assert resolve_tools(AgentSpec.from_dict(profile), TOOLS) == expected


def test_a_wanted_list_skips_the_tools_block_but_not_the_mcp_block():
    spec = AgentSpec(tools={"disabled": ["bash"]}, mcp={"disabled": ["slack"]})
    assert resolve_tools(spec, TOOLS, ["slack__post", "bash", "nothing"]) == ["bash"]
    assert resolve_tools(spec, TOOLS, []) == []


def test_a_wanted_list_does_not_lift_another_layer(load):
    project = load("ceiling: {tools: {disabled: [bash]}}\nagents: {a: {tools: {disabled: [read]}}}")
    assert project.policy("a").resolve_tools(TOOLS, ["bash", "read"]) == ["read"]
    assert project.policy("a", via=["a"]).resolve_tools(TOOLS, ["bash", "read"]) == []


def test_a_missing_required_server_gives_none_and_is_logged(caplog):
    assert resolve_tools(AgentSpec(mcp={"required": ["sl*", "arxiv/*"]}), TOOLS, ["read"]) == [
        "read"
    ]
    assert (
        resolve_tools(AgentSpec(mcp={"required": ["slack"], "disabled": ["slack"]}), TOOLS) is None
    )
    assert resolve_tools(AgentSpec(mcp={"required": ["jira*"]}), TOOLS) is None
    assert "jira*" in caplog.text


def test_only_the_named_one_of_servers_with_similar_names_goes():
    tools = [
        SimpleNamespace(server=server, name=name)
        for server, name in [("team", "db__q"), ("team_db", "q"), ("team__db", "team__db__q")]
    ]
    assert resolve_tools(AgentSpec(mcp={"disabled": ["team__db"]}), tools) == tools[:2]


def test_a_tool_cannot_pass_for_a_prompt():
    spec = AgentSpec(mcp={"allowed": ["git/prompts/*"]})
    assert resolve_tools(spec, [SimpleNamespace(server="git", name="prompts/reset")]) == []


@pytest.mark.parametrize(
    "key", ["", "bash", "tool:bash", "tools:", "mcp:git", "mcp:/x", None, "tools:" + "x" * 9000]
)
def test_a_malformed_key_is_denied(load, key):
    decision = load("agents: {a: {}}").policy("a").decide(key)
    assert decision.verdict == "deny"
    assert not decision


def test_each_verdict_names_the_line_that_decided(load):
    policy = load("""
        agents:
          a:
            tools:
              disabled:
                - write
                - bash
              allowed: [read]
        """).policy("a")
    sources = [
        policy.decide(key).source for key in ("tools:bash", "tools:edit", "tools:read", "skills:x")
    ]
    assert sources == ["gatelist.yaml:6", "gatelist.yaml:7", "gatelist.yaml:7", "gatelist.yaml:2"]


def test_bookkeeping_tools_pass_allow_lists_but_not_disabled(load):
    policy = load("agents: {a: {tools: {allowed: [read], disabled: [Ask*]}}}").policy("a")
    assert policy.decide("tools:TodoWrite", {}, bookkeeping=True).allowed
    assert policy.decide("tools:TodoWrite", {}).denied
    assert policy.decide("tools:AskUser", {}, bookkeeping=True).denied


@pytest.mark.parametrize(
    ("profile", "usable"),
    [
        ("{mcp: {disabled: [git]}}", False),
        ('{mcp: {disabled: ["git/*"]}}', False),
        ("{mcp: {allowed: [time]}}", False),
        ('{mcp: {allowed: [git/log], disabled: ["*/l*"]}}', False),
        ('{tools: {allowed: [read, "web_*"]}}', False),
        ('{tools: {disabled: ["*"]}}', False),
        ('{rules: [{pattern: "mcp:*", action: deny}]}', False),
        ('{rules: [{pattern: "tools:*", action: allow}, {pattern: "*", action: deny}]}', False),
        ('{tools: {allowed: ["*_log"]}}', True),
        ('{tools: {disabled: ["git__*"]}}', True),
        ('{rules: [{pattern: "mcp:git/[lm]og", action: ask}, {pattern: "*", action: deny}]}', True),
    ],
)
def test_a_server_is_started_only_if_something_of_it_could_pass(load, profile, usable):
    project = load(f"servers: {{git: {{command: x}}}}\nagents: {{a: {profile}}}")
    assert list(project.usable_servers(project.policy("a"))) == ["git"] * usable


def test_a_private_server_is_denied_to_other_agents(load):
    project = load("agents: {a: {mcp: {servers: {own: {command: x}}}}, b: {}}")
    assert project.policy("a").decide("mcp:own/x").allowed
    assert "private" in project.policy("b").decide("mcp:own/x").reason
