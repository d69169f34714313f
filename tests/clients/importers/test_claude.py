import asyncio

import pytest

from gatelist.policy.errors import ConfigError
from tests.guards import check, guard_for


def agent(*lines):
    header = "\n".join(["name: helper", "description: Helps", *lines])
    return {"helper.md": f"---\n{header}\n---\nBe brief.\n"}


def settings(**permissions):
    return {"settings.json": {"permissions": permissions}}


def test_tools_list_closes_everything_that_it_does_not_name(imported):
    ask = imported(agent("tools: Read, Grep, mcp__git__git_log, mcp__docs"))
    for key in ("tools:read", "tools:grep", "mcp:git/git_log", "mcp:docs/search"):
        assert ask(key) == "allow"
    for key in (
        "tools:bash",
        "tools:write",
        "mcp:git/git_reset",
        "mcp:db/x",
        "skills:a",
        "agents:b",
    ):
        assert ask(key) == "deny"
    assert ask.project.agents["helper"].prompt == "Be brief."


@pytest.mark.parametrize("line", ["color: red", "tools: *", 'tools: ["*"]'])
def test_agent_without_a_tools_list_has_everything(imported, line):
    ask = imported(agent(line))
    assert {ask(key) for key in ("tools:bash", "mcp:a/b", "skills:a", "agents:b")} == {"allow"}


@pytest.mark.parametrize("line", ["tools: []", "tools:", "tools: read, bash", "tools: mcp__*"])
def test_list_that_names_no_tool_gives_none(imported, line):
    ask = imported(agent(line))
    assert {ask(key) for key in ("tools:read", "tools:bash", "mcp:a/b", "skills:a")} == {"deny"}


def test_agent_may_have_only_mcp_tools(imported):
    ask = imported(agent("tools: mcp__git__*, mcp__fs__read_*"))
    assert (ask("mcp:git/log"), ask("mcp:fs/read_file"), ask("tools:read")) == (
        "allow",
        "deny",
        "deny",
    )
    assert "'mcp__fs__read_*' matches nothing" in ask.notes


def test_skills_preload_and_do_not_restrict(imported):
    ask = imported(agent("skills: haiku"))
    assert ask.project.agents["helper"].skills["preload"] == ["haiku"]
    assert ask("skills:payroll") == "allow"


@pytest.mark.parametrize("line", ["tools: Read", "disallowedTools: Skill"])
def test_without_the_skill_tool_only_preloaded_skills_stay(imported, line):
    ask = imported(agent("skills: [haiku]", line))
    assert (ask("skills:haiku"), ask("skills:payroll")) == ("allow", "deny")


def test_disallowed_specifier_removes_the_whole_tool(imported):
    ask = imported(agent("disallowedTools: Bash(git push *), mcp__*"))
    assert (ask.bash("ls"), ask("mcp:a/b"), ask("tools:read")) == ("deny", "deny", "allow")


@pytest.mark.parametrize("tools", ["Agent(a, b), Bash(git:*)", "[Agent(a, b), Bash(git *)]"])
def test_specifiers_in_the_tools_list_limit_their_tool(imported, tools):
    ask = imported(agent(f"tools: {tools}"))
    assert [ask(f"agents:{name}") for name in "abc"] == ["allow", "allow", "deny"]
    assert (ask.bash("git log"), ask.bash("rm x")) == ("allow", "deny")


def test_tools_may_be_parted_by_spaces(imported):
    ask = imported(agent("tools: Read Bash(git log *) Write Edit", "disallowedTools: Write Edit"))
    assert (ask("tools:read"), ask.bash("git log")) == ("allow", "allow")
    assert ask("tools:write") == ask("tools:edit") == ask.bash("ls") == "deny"


def test_notebook_editor_does_not_edit_other_files(imported):
    ask = imported(agent("tools: NotebookEdit"))
    assert (ask("tools:edit", path="a.ipynb"), ask("tools:edit", path="a.py")) == ("allow", "deny")


def test_description_of_many_unquoted_lines_keeps_the_tools(imported):
    prose = 'Use when: x\n\n<example>\nuser: "hi"\nuser: "ho"\n</example>'
    ask = imported({"a.md": f"---\nname: a\ndescription: {prose}\ntools: Read\n---\n"})
    assert (ask("tools:read"), ask("tools:bash")) == ("allow", "deny")
    assert 'user: "ho"' in ask.project.agents["a"].description


def test_inline_servers_are_private_and_restrict_nothing(imported):
    ask = imported(
        agent("mcpServers: [shared, {own: {command: own-server}}]", "requiredMcpServers: [own]")
    )
    assert list(ask.project.servers_of("helper")) == ["own"]
    assert not ask.project.servers
    assert ask("mcp:other/x") == "allow"
    assert ask.project.policy("helper").missing_servers([]) == ["own"]


def test_agents_json_gives_each_agent(imported):
    both = {"a": {"description": "d", "prompt": "p", "tools": ["Read"]}, "b": {"prompt": "q"}}
    ask = imported({"agents.json": both})
    assert (ask("tools:bash", "a"), ask("tools:bash", "b")) == ("deny", "allow")


def test_allow_is_no_allow_list_and_deny_has_no_exceptions(imported):
    ask = imported(
        settings(
            allow=["Bash(git push origin dev)"], ask=["Bash(git:*)"], deny=["Bash(git push:*)"]
        )
    )
    lines = ("ls", "gitk", "git", "git log", "git push origin dev")
    assert [ask.bash(line) for line in lines] == ["allow", "allow", "ask", "ask", "deny"]


@pytest.mark.parametrize(
    ("rule", "key", "denied", "allowed"),
    [
        ("Read(./.env)", "tools:read", {"path": ".env"}, {"path": "env"}),
        ("Read(./.env)", "tools:grep", {"path": ".env"}, {"path": "src"}),
        ("Read(//etc/**)", "tools:read", {"path": "/etc/hosts"}, {"path": "etc/hosts"}),
        ("Read(~/.ssh/**)", "tools:read", {"path": "~/.ssh/id"}, {"path": ".ssh/id"}),
        ("Read(../keys/**)", "tools:read", {"path": "../keys/a"}, {"path": "../b"}),
        ("Read(a,b.txt)", "tools:read", {"path": "a,b.txt"}, {"path": "a"}),
        ("Edit(/docs/**)", "tools:write", {"path": "docs/a"}, {"path": "src/docs/a"}),
        (
            "WebFetch(domain:X.test)",
            "tools:web_fetch",
            {"url": "https://x.test/"},
            {"url": "https://y.test/"},
        ),
        ("Bash(curl * | sh)", "tools:bash", {"command": "ls; curl x | sh"}, {"command": "curl x"}),
        ("Bash(test [a])", "tools:bash", {"command": "test [a]"}, {"command": "test a"}),
        ("Agent(model:opus)", "agents:a", {"model": "opus"}, {"model": "haiku"}),
    ],
)
def test_deny_rule_keeps_its_specifier(imported, rule, key, denied, allowed):
    ask = imported(settings(deny=[rule]))
    assert (ask(key, **denied), ask(key, **allowed)) == ("deny", "allow")


@pytest.mark.parametrize(
    ("rule", "denied", "allowed"),
    [
        ("Edit", "tools:write", "tools:read"),
        ("Web*", "tools:web_search", "tools:read"),
        ("Skill(deploy *)", "skills:ops/deploy", "skills:haiku"),
        ("Task(Explore)", "agents:Explore", "agents:Plan"),
        ("mcp__slack", "mcp:slack/post", "mcp:slackware/post"),
        ("mcp__team__db__drop", "mcp:team__db/drop", "mcp:team/drop"),
        ("mcp__*__delete_*", "mcp:a/delete_all", "mcp:a/list"),
        ("WebSearch(anything)", "tools:web_search", "tools:web_fetch"),
    ],
)
def test_deny_rule_names_our_keys(imported, rule, denied, allowed):
    ask = imported(settings(deny=[rule]))
    assert (ask(denied), ask(allowed)) == ("deny", "allow")


def test_dont_ask_makes_allow_the_only_way(imported):
    ask = imported(
        settings(defaultMode="dontAsk", allow=["Bash(npm:*)"], ask=["Bash(npm publish:*)"])
    )
    assert [ask.bash(line) for line in ("npm test", "npm publish", "rm x")] == [
        "allow",
        "deny",
        "deny",
    ]
    assert (ask("tools:read"), ask("mcp:a/b")) == ("allow", "deny")


def test_modes_hold_but_lift_no_written_ask(imported):
    ask = imported(
        {
            ".claude/settings.json": {"permissions": {"ask": ["Edit"], "defaultMode": "plan"}},
            ".claude/agents/a.md": agent("permissionMode: bypassPermissions")["helper.md"],
        }
    )
    assert (ask("tools:edit", "helper"), ask("tools:edit", "default")) == ("ask", "deny")


def test_settings_agent_that_is_absent_is_not_replaced_by_an_open_one(imported):
    result = imported({"settings.json": {"agent": "careful", "permissions": {}}})
    assert not result.project.agent_ids
    assert "'careful' is not among these files" in result.notes


def test_server_switches_hold(imported):
    names = [{"serverName": name} for name in "abc"]
    ask = imported(
        {
            "settings.json": {
                "allowedMcpServers": names,
                "deniedMcpServers": names[:1],
                "disabledMcpjsonServers": ["b"],
            }
        }
    )
    assert [ask(f"mcp:{name}/x") for name in "abcd"] == ["deny", "deny", "allow", "deny"]


def test_imported_hook_reads_claude_codes_fields_and_refuses(imported):
    command = (
        """grep -q '"tool_input": {"command": "rm' && exit 2; test -d "$CLAUDE_PROJECT_DIR" """
    )
    group = {"matcher": "Bash|Edit", "hooks": [{"type": "command", "command": command}]}
    project = imported({"settings.json": {"hooks": {"PreToolUse": [group]}}}).project
    guard = guard_for(project, "default", surface="gateway")
    verdicts = [
        asyncio.run(check(guard, "tools:bash", {"command": c})).verdict for c in ("rm x", "ls")
    ]
    assert verdicts == ["deny", "allow"]


@pytest.mark.parametrize(
    ("matcher", "seen", "unseen"),
    [
        ("mcp__db__.*", "mcp:db/query", "tools:bash"),
        ("Notebook.*", "tools:edit", "tools:bash"),
        ("^(Write|Edit)$", "tools:write", "tools:read"),
    ],
)
def test_hook_matcher_becomes_a_pattern(imported, matcher, seen, unseen):
    group = {"matcher": matcher, "hooks": [{"type": "command", "command": "check"}]}
    policy = imported({"settings.json": {"hooks": {"PreToolUse": [group]}}}).project.policy(
        "default"
    )
    assert policy.hooks("before_tool", seen)
    assert not policy.hooks("before_tool", unseen)


def test_hook_that_cannot_run_asks_and_loosens_nothing(imported):
    hooks = "hooks: {PreToolUse: [{matcher: Bash, hooks: [{type: prompt, prompt: Safe}]}]}"
    ask = imported(agent("tools: Bash(git *)", "permissionMode: bypassPermissions", hooks))
    assert (ask.bash("git log"), ask.bash("rm x")) == ("ask", "deny")


def test_our_own_hook_is_not_imported(imported):
    group = {"hooks": [{"type": "command", "command": "/bin/gatelist -c x.yaml hook claude"}]}
    assert "ceiling" not in imported({"settings.json": {"hooks": {"PreToolUse": [group]}}}).policy


def test_denied_mcp_tool_may_have_a_dot_where_claude_code_shows_an_underscore(imported):
    ask = imported(settings(deny=["mcp__db__drop_table"]))
    assert ask("mcp:db/drop_table") == ask("mcp:db/drop.table") == "deny"
    assert ask("mcp:db/drop-table") == "allow"


def test_both_spellings_of_disallowed_tools_hold(imported):
    ask = imported(agent("disallowedTools: Write", "disallowed-tools: Bash"))
    assert ask("tools:write") == ask.bash("ls") == "deny"


def test_codex_hook_on_patches_sees_edits_and_writes(imported):
    group = {"matcher": "apply_patch", "hooks": [{"type": "command", "command": "check"}]}
    policy = imported({"hooks.json": {"hooks": {"PreToolUse": [group]}}}).project.policy("default")
    assert all(policy.hooks("before_tool", key) for key in ("tools:edit", "tools:write"))


@pytest.mark.parametrize(
    "line",
    ["  tools: Read", "\tdisallowedTools: Bash", "- tools: Read", "tools = Read", "tools Read"],
)
def test_limit_that_slipped_is_not_taken_for_the_description(imported, line):
    with pytest.raises(ConfigError, match=r"helper\.md:4: "):
        imported(agent(line))


def test_description_may_speak_of_tools(imported):
    ask = imported(agent("Knows:", "- Tools: git, make", "tools: Read"))
    assert (ask("tools:read"), ask.bash("ls")) == ("allow", "deny")
