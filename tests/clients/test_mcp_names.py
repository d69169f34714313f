"""MCP tools, prompts and resources, under each client's spelling."""

import pytest

from gatelist.catalog import alias_table
from gatelist.catalog.alias_table import AliasEntry
from tests.guards import check, guard_for

POLICY = """
default_agent: dev
servers:
  team: {command: x}
  team_db: {command: x}
  team__db: {command: x}
  my-docs: {command: x}
agents:
  dev:
    skills: {disabled: [payroll]}
    mcp: {disabled: [team_db, team__db, "my-docs/*.drop", side-door, "my-docs/*/secret*"]}
    rules: [{pattern: "mcp:team/page", action: ask}]
  narrow:
    mcp: {allowed: [my-docs/look-up]}
  docs:
    mcp: {allowed: [my-docs]}
  offline:
    mcp: {disabled: ["*"]}
  planner:
    permission_mode: plan
"""


@pytest.fixture(autouse=True)
def project(load):
    project = load(POLICY)
    sections = {
        "tools": {
            "my-docs__look-up": AliasEntry("mcp:my-docs/look-up", True),
            "my-docs__all_drop_0a1b2c3d": AliasEntry("mcp:my-docs/all.drop"),
            "team__page": AliasEntry("mcp:team/page"),
            "skill": AliasEntry(alias_table.SKILL_TOOL_KEY, True),
        },
        "prompts": {"my-docs__secret": AliasEntry("mcp:my-docs/prompts/secret")},
        "resources": {"doc://{name}": AliasEntry("mcp:my-docs/resources/doc://{name}")},
    }
    alias_table.save(project.state_dir, "test", sections)
    return project


@pytest.mark.parametrize(
    ("client", "tool", "agent", "verdict"),
    [
        ("claude", "mcp__gatelist__my-docs__look-up", "narrow", "allow"),
        ("codex", "mcp__gatelist__my_docs__look_up", "narrow", "allow"),
        ("gemini", "mcp_gatelist_my-docs__look-up", "narrow", "allow"),
        ("opencode", "gatelist_my-docs__look-up", "narrow", "allow"),
        ("claude", "mcp__gatelist__my-docs__look-up", "planner", "allow"),
        ("claude", "mcp__gatelist__team__page", "planner", "deny"),
        ("claude", "mcp__gatelist__my-docs__all_drop_0a1b2c3d", "dev", "deny"),
        ("claude", "mcp__gatelist__team__never_offered", "dev", "deny"),
        # Servers that the client reaches directly.
        ("claude", "mcp__team__read", "dev", "allow"),
        ("claude", "mcp__team__db__read", "dev", "deny"),
        ("opencode", "team_db_read", "dev", "deny"),
        ("gemini", "mcp_team_db_read", "dev", "deny"),
        ("codex", "mcp__side_door__open", "dev", "deny"),
        ("codex", "mcp__my_docs__table_drop", "dev", "deny"),
        ("claude", "mcp__my-docs__table_drop", "dev", "deny"),
        ("codex", "mcp__my_docs__table_list", "dev", "allow"),
        ("codex", "mcp__my_docs__look_up", "narrow", "allow"),
        ("codex", "mcp__stranger__look_up", "narrow", "deny"),
        ("codex", "mcp__stranger__look_up", "dev", "allow"),
        ("gemini", "mcp_stranger_look", "offline", "deny"),
    ],
)
def test_strictest_reading_of_a_name_wins(client, tool, agent, verdict, hook):
    assert hook(client, tool, agent=agent).verdict == verdict


def test_name_written_out_in_the_policy_needs_no_gateway_to_be_read(hook, load):
    load("agents: {a: {mcp: {allowed: [far-off/get.it, near], disabled: ['n*/*-all']}}}")
    assert hook("codex", "mcp__far_off__get_it", agent="a").verdict == "allow"
    assert hook("codex", "mcp__near__drop_all", agent="a").verdict == "deny"


def test_server_that_the_client_names_settles_an_ambiguous_name(hook):
    context = {"server_name": "team", "tool_name": "db_read"}
    assert hook("gemini", "mcp_team_db_read", mcp_context=context).verdict == "allow"
    assert hook("claude", "mcp__team__db__read", mcp_server={"name": "team"}).verdict == "allow"
    assert hook("opencode", "team_db_read", mcp_servers=["team"]).verdict == "allow"
    assert hook("opencode", "new_read", mcp_servers=["new"], agent="offline").verdict == "deny"


def test_gateways_skill_tool_is_judged_on_the_skill(write, hook):
    write(".agents/skills/haiku/SKILL.md", "---\ndescription: d\n---\n")
    assert hook("claude", "mcp__gatelist__skill", {"name": "payroll"}).verdict == "deny"
    assert hook("claude", "mcp__gatelist__skill", {"name": "haiku"}).verdict == "allow"


@pytest.mark.parametrize(
    ("client", "command", "verdict"),
    [
        ("claude", "mcp__gatelist__my-docs__secret", "deny"),
        ("claude", "mcp__my-docs__secret", "deny"),
        ("claude", "mcp__my-docs__hello", "allow"),
        ("opencode", "gatelist:my-docs__secret", "deny"),
        ("opencode", "side-door:hello", "deny"),
        ("opencode", "team:hello", "allow"),
    ],
)
def test_typed_prompt_is_gated(client, command, verdict, hook):
    typed = {"hook_event_name": "UserPromptExpansion", "expansion_type": "mcp_prompt"}
    assert hook(client, command_name=command, **typed).verdict == verdict


@pytest.mark.parametrize(
    ("client", "tool", "arguments", "agent", "verdict"),
    [
        ("claude", "ReadMcpResourceTool", {"server": "team", "uri": "a://b"}, "dev", "allow"),
        ("claude", "ReadMcpResourceTool", {"server": "team_db", "uri": "a://b"}, "dev", "deny"),
        ("claude", "ListMcpResourcesTool", {"server": "team_db"}, "dev", "deny"),
        ("claude", "ListMcpResourcesTool", {}, "dev", "deny"),
        ("claude", "ListMcpResourcesTool", {"server": "gatelist"}, "docs", "allow"),
        ("claude", "ListMcpResourcesTool", {"server": "gatelist"}, "offline", "deny"),
        ("codex", "read_mcp_resource", {"server": "gatelist", "uri": "doc://a"}, "docs", "allow"),
        ("codex", "read_mcp_resource", {"server": "gatelist", "uri": "new://a"}, "docs", "deny"),
        ("codex", "read_mcp_resource", {"server": "my-docs", "uri": "d://%73ecret"}, "dev", "deny"),
        (
            "codex",
            "read_mcp_resource",
            {"server": "team", "uri": "skill://payroll/x"},
            "dev",
            "deny",
        ),
        ("gemini", "read_mcp_resource", {"uri": "doc://a"}, "docs", "allow"),
        ("gemini", "read_mcp_resource", {"uri": "my-docs:new://a"}, "docs", "allow"),
        ("gemini", "read_mcp_resource", {"uri": "new://a"}, "docs", "deny"),
        ("opencode", "read_mcp_resource", {"server": "team", "uri": "a://b"}, "offline", "deny"),
    ],
)
def test_resource_tools_are_judged_on_the_resource(client, tool, arguments, agent, verdict, hook):
    assert hook(client, tool, arguments, agent=agent).verdict == verdict


@pytest.mark.anyio
async def test_call_that_passes_hook_and_gateway_asks_once(hook, load):
    project = load(f"{POLICY}  twin: {{extends: dev}}")
    gateway = guard_for(project, "twin", "gateway")
    answer = hook("claude", "mcp__gatelist__team__page", {"who": "a"}, agent="dev", default="twin")
    assert answer.verdict == "ask"
    assert (await check(gateway, "mcp:team/page", {"who": "a"})).allowed
    assert (await check(gateway, "mcp:team/page", {"who": "a"})).denied
