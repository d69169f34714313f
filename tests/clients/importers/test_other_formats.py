"""Hermes, Codex, Gemini CLI and OpenProgram."""

import pytest

from gatelist.policy.errors import ConfigError

HERMES = """
    platform_toolsets:
      cli: [hermes-cli]
      slack: [web, skills]
      email: [file, delegation, no_mcp]
      irc: [terminal, notes]
      sms: []
    agent: {disabled_toolsets: [code_execution]}
    skills: {disabled: [payroll], platform_disabled: {slack: [deploy]}}
    mcp_servers:
      notes: {command: notes, tools: {include: [find], exclude: [find], prompts: false}}
      mail: {url: "https://mail.test/mcp", timeout: 30, tools: {include: [], exclude: [send]}}
      old: {command: old, enabled: no}
"""


@pytest.mark.parametrize(
    ("channel", "allowed", "denied"),
    [
        (
            "cli",
            "tools:bash skills:deploy mcp:notes/find mcp:mail/list",
            "tools:execute_code skills:payroll mcp:notes/erase "
            "mcp:notes/prompts/p mcp:mail/send mcp:old/x",
        ),
        (
            "slack",
            "tools:web_fetch skills:haiku mcp:mail/list",
            "tools:bash skills:deploy agents:a",
        ),
        ("email", "tools:edit agents:a", "mcp:mail/list skills:haiku"),
        ("irc", "tools:bash mcp:notes/find", "mcp:mail/list tools:read"),
        ("sms", "mcp:mail/list", "tools:read tools:bash skills:haiku"),
    ],
)
def test_hermes_platforms_are_channels(imported, channel, allowed, denied):
    ask = imported({"config.yaml": HERMES})
    assert {ask(key, channel=channel) for key in allowed.split()} == {"allow"}
    assert {ask(key, channel=channel) for key in denied.split()} == {"deny"}


def test_hermes_profiles_share_neither_servers_nor_channels(imported):
    ask = imported(
        {
            "profiles/work/config.yaml": HERMES,
            "config.yaml": "platform_toolsets: {slack: [terminal]}",
        }
    )
    assert (list(ask.project.servers_of("default")), list(ask.project.servers_of("work"))) == (
        [],
        ["notes", "mail"],
    )
    assert ask("tools:bash", "default", "default-slack") == "allow"
    assert ask("tools:bash", "work", "work-slack") == ask("mcp:notes/erase", "work") == "deny"


def test_hermes_manifest_is_a_toolset_and_grants_nothing(imported):
    result = imported({"plugin.yaml": "name: radio\nversion: 1.0\nprovides_tools: [tune]"})
    assert result.policy == {"version": 1, "toolsets": {"radio": ["tune"]}}


def test_hermes_denied_commands_and_sites_hold(imported):
    text = "approvals: {deny: ['git push*']}\n"
    text += "security: {website_blocklist: {enabled: true, domains: [x.test]}}"
    ask = imported({"config.yaml": text})
    assert ask.bash("git push") == ask("tools:web_fetch", url="https://a.x.test/") == "deny"


CODEX = """
    web_search = "disabled"
    [mcp_servers.git]
    command = "git-server"
    enabled_tools = ["log", "diff", "read_*"]
    disabled_tools = ["diff"]
    required = true
    [mcp_servers.empty]
    command = "x"
    enabled_tools = []
    [mcp_servers.db]
    url = "https://db.test/mcp"
    bearer_token_env_var = "DB_TOKEN"
    default_tools_approval_mode = "prompt"
    tools.read.approval_mode = "approve"
    [[skills.config]]
    path = "/skills/payroll/SKILL.md"
    enabled = false
    [profiles.careful]
    sandbox_mode = "read-only"
"""


def test_codex_filters_are_exact_names(imported):
    ask = imported({"config.toml": CODEX})
    keys = (
        "mcp:git/diff mcp:git/read_file mcp:git/reset mcp:empty/x skills:payroll tools:web_search"
    )
    assert {ask(key) for key in keys.split()} == {"deny"}
    assert [ask(f"mcp:{name}") for name in ("git/log", "db/read", "db/drop")] == [
        "allow",
        "allow",
        "ask",
    ]
    assert ask.policy["servers"]["db"]["headers"] == {"Authorization": "Bearer ${DB_TOKEN}"}
    assert ask.project.policy("default").missing_servers([]) == ["git"]


def test_codex_sandbox_becomes_stricter_rules(imported):
    ask = imported({"config.toml": CODEX})
    assert (ask("tools:edit", "careful"), ask.bash("ls", "careful"), ask.bash("ls")) == (
        "deny",
        "ask",
        "allow",
    )
    assert "config.toml:19: Codex's sandbox settings" in ask.notes
    ask = imported(
        {
            "config.toml": 'sandbox_mode = "workspace-write"\n'
            'sandbox_workspace_write.writable_roots = ["/srv/a"]'
        }
    )
    assert [ask("tools:write", path=p) for p in ("a", "/srv/a/b", "/srv/b")] == [
        "allow",
        "allow",
        "deny",
    ]


def test_codex_folder_brings_profiles_agents_and_rules(imported):
    ask = imported(
        {
            ".codex/config.toml": CODEX,
            ".codex/support.config.toml": "[mcp_servers.db]\nenabled = false",
            ".codex/agents/a.toml": 'name = "scout"\nsandbox_mode = "read-only"',
            ".codex/rules/x.rules": 'prefix_rule(pattern=["git", ["push", "reset"]], '
            'decision="forbidden")',
        }
    )
    assert (
        ask("mcp:db/read", "support")
        == ask("tools:write", "scout")
        == ask.bash("git reset x")
        == "deny"
    )
    assert ask("mcp:db/read") == ask.bash("git log") == "allow"


def test_gemini_settings(imported):
    servers = {
        "a": {"url": "https://a.test/sse", "includeTools": ["x", "y"], "excludeTools": ["y"]},
        "b": {"httpUrl": "https://b.test/mcp", "headers": {"X-Team": "$TEAM"}, "timeout": 5000},
        "c": {"command": "c"},
    }
    tools = {
        "core": ["read_file", "run_shell_command(git)"],
        "exclude": ["run_shell_command(git push)"],
    }
    ask = imported(
        {"settings.json": {"mcpServers": servers, "mcp": {"allowed": ["a", "b"]}, "tools": tools}}
    )
    assert [ask(f"mcp:{name}") for name in ("a/x", "a/y", "a/z", "b/x", "c/x")] == [
        "allow",
        "deny",
        "deny",
        "allow",
        "deny",
    ]
    assert [ask.bash(line) for line in ("git log", "git push", "ls")] == ["allow", "deny", "deny"]
    assert (ask("tools:read"), ask("tools:write")) == ("allow", "deny")
    assert ask.policy["servers"]["a"]["type"] == "sse"
    assert ask.policy["servers"]["b"] == {
        "url": "https://b.test/mcp",
        "headers": {"X-Team": "${TEAM}"},
        "call_timeout": 5,
    }


def test_gemini_agent_has_only_its_tools(imported):
    ask = imported(
        {
            "a.md": "---\nname: a\ndescription: d\n"
            "tools: [read_file, bash, mcp_git_*, mcp_db_run_query]\n---"
        }
    )
    assert {ask(key) for key in ("tools:read", "mcp:git/log", "mcp:db/run_query")} == {"allow"}
    assert {ask(key) for key in ("tools:bash", "mcp:db/drop", "skills:x", "agents:x")} == {"deny"}


def rule(decision, priority, *lines):
    return "\n".join(["[[rule]]", f'decision = "{decision}"', f"priority = {priority}", *lines, ""])


def test_gemini_highest_priority_wins(imported):
    text = (
        rule("deny", 1, 'toolName = "run_shell_command"')
        + rule("allow", 5, 'commandPrefix = ["git", "ls"]')
        + rule("ask_user", 9, 'commandRegex = "git (commit|push)"')
        + rule("deny", 9, 'mcpName = "git"', 'toolName = "reset"')
        + rule("deny", 9, 'subagent = "scout"', 'toolName = ["write_file", "replace"]')
    )
    ask = imported({"policy.toml": text})
    assert [ask.bash(line) for line in ("rm x", "git log", "git push")] == ["deny", "allow", "ask"]
    assert (ask("mcp:git/reset"), ask("tools:edit", "scout"), ask("tools:edit")) == (
        "deny",
        "deny",
        "allow",
    )


def test_gemini_condition_without_an_equivalent_only_tightens(imported):
    text = (
        rule("allow", 9, 'toolName = "write_file"', "argsPattern = 'md'")
        + rule("deny", 1, 'toolName = "write_file"')
        + rule("ask_user", 9, 'toolName = "run_shell_command"', "argsPattern = '\\d+'")
        + rule("deny", 1, 'commandPrefix = "rm"')
    )
    ask = imported({"policy.toml": text})
    assert (ask("tools:write", path="a.md"), ask.bash("ls"), ask.bash("rm x")) == (
        "deny",
        "ask",
        "deny",
    )
    assert "policy.toml:1: argsPattern has no equivalent" in ask.notes


@pytest.mark.parametrize(
    ("tools", "expected"),
    [
        ({"mode": "automatic", "allowed": ["read"], "disabled": ["w*"]}, "allow allow deny allow"),
        ({"mode": "selected", "allowed": ["read", "git__log", "b*"]}, "allow deny deny allow"),
        ({"mode": "selected", "allowed": []}, "deny deny deny deny"),
        ({"mode": "none"}, "deny deny deny deny"),
        ({"preset": "mine"}, "deny deny deny deny"),
        ({"allowed": ["re*", "git__diff"]}, "allow deny deny deny"),
        (["bash"], "deny allow deny deny"),
    ],
)
def test_openprogram_tool_modes(imported, tools, expected):
    profile = {
        "id": "x",
        "tools": tools,
        "mcp": {"allowed": ["git"]},
        "skills": {"disabled": ["pay*"]},
    }
    ask = imported({"agents/clerk/agent.json": profile})
    keys = ("tools:read", "tools:bash", "tools:write", "mcp:git/log")
    assert [ask(key, "clerk") for key in keys] == expected.split()
    assert (ask("skills:payroll"), ask("skills:haiku"), ask("mcp:db/x")) == (
        "deny",
        "allow",
        "deny",
    )


def test_openprogram_misspelt_list_is_not_dropped(imported):
    with pytest.raises(ConfigError, match=r"agent.json:4: .* Did you mean 'disabled'"):
        imported({"agent.json": {"id": "x", "skills": {"disabld": ["a"]}}})


@pytest.mark.parametrize(
    ("text", "key", "verdict"),
    [
        ('sandbox_mode = "workspace-write"', "tools:bash", "ask"),
        ('sandbox_mode = "danger-full-access"', "tools:bash", "allow"),
        ('approval_policy = "untrustd"', "tools:bash", "ask"),
        ('approval_policy = "never"', "tools:bash", "allow"),
        ("features.web_search_request = false", "tools:web_search", "deny"),
        ('[mcp_servers.a]\ncommand = "a"\ntools.x.enabled = false', "mcp:a/x", "deny"),
    ],
)
def test_codex_limit_is_never_lost(imported, text, key, verdict):
    assert imported({"config.toml": text})(key, command="ls") == verdict
