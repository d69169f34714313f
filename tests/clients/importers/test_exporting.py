import json
import subprocess

import pytest

from gatelist.config.frontmatter import read_frontmatter

POLICY = """
    servers:
      git: {command: mcp-server-git, args: [--repository, .]}
      unused: {command: touch, args: [started]}
    ceiling: {mcp: {disabled: [unused]}}
    agents:
      reviewer:
        description: "Reviews: nothing else"
        prompt: Read closely.
        tools: {allowed: [read, grep]}
        skills: {disabled: ["*"]}
        agents: {disabled: ["*"]}
        mcp: {allowed: ["git/git_diff_*", git/git_log]}
      devops:
        tools: {disabled: [web_fetch, write]}
        skills: {disabled: [deploy]}
        mcp: {disabled: [git/git_reset]}
        rules:
          - {pattern: "tools:bash", when: {command: "git push*"}, action: deny}
      support: {mcp: {disabled: ["*"]}}
"""


@pytest.fixture(autouse=True)
def project(write, tmp_path):
    subprocess.run(["git", "init", "-q", tmp_path], check=True)
    write("gatelist.yaml", POLICY)


@pytest.fixture
def fields(tmp_path):
    def fields(client, agent):
        text = (tmp_path / f".{client}/agents/{agent}.md").read_text()
        return read_frontmatter(text, agent)[0].value

    return fields


def test_claude_agents_hide_denied_tools(cli, fields, tmp_path):
    done = cli("export", "claude")
    assert done.returncode == 0
    tools = fields("claude", "reviewer")["tools"].split(", ")
    assert tools[:2] == ["Read", "Grep"]
    assert not {"Bash", "Write", "Skill", "Agent"} & set(tools)
    assert {tool for tool in tools if tool.startswith("mcp")} == {
        f"mcp__gatelist__git__git_{name}" for name in ("diff_staged", "diff_unstaged", "log")
    }
    denied = "Write, WebFetch, mcp__gatelist__git__git_reset, mcp__unused"
    assert fields("claude", "devops")["disallowedTools"] == denied
    assert fields("claude", "support")["disallowedTools"] == "mcp__*"
    assert "gatelist.yaml:18: devops: only the hook enforces: deny tools:bash" in done.stderr
    assert not (tmp_path / "started").exists()


def test_opencode_agents_only_deny(cli, fields):
    done = cli("export", "opencode")
    assert fields("opencode", "devops")["permission"] == {
        "webfetch": "deny",
        "gatelist_unused__*": "deny",
        "gatelist_git__git_reset": "deny",
        "skill": {"deploy": "deny"},
    }
    assert fields("opencode", "support")["permission"] == {"gatelist_*": "deny"}
    assert "devops: only the hook enforces: one of edit and write" in done.stderr


def test_server_that_the_client_starts_itself_is_covered_too(write, cli, fields):
    write(".mcp.json", '{"mcpServers": {"git": {"command": "mcp-server-git"}}}')
    done = cli("export", "claude", "--offline", "--agent", "devops")
    assert "mcp__git__git_reset" in fields("claude", "devops")["disallowedTools"]
    assert "the limits on git, whose tools were not listed" in done.stderr


@pytest.mark.parametrize("client", ["claude", "opencode"])
def test_exported_agent_imports_with_the_same_native_tools(cli, load_import, tmp_path, client):
    cli("export", client, "--offline")
    ask = load_import(tmp_path / f".{client}/agents/reviewer.md")
    assert ask("tools:read") == ask("tools:grep") == "allow"
    assert {ask(key) for key in ("tools:bash", "tools:edit", "skills:a", "agents:a")} == {"deny"}
    assert ask.project.agents["reviewer"].prompt == "Read closely."


def test_users_own_agent_file_is_replaced_only_by_force(write, cli, tmp_path):
    own = write(".claude/agents/support.md", "mine")
    done = cli("export", "claude", "--offline")
    assert (done.returncode, own.read_text()) == (2, "mine")
    assert list(own.parent.iterdir()) == [own]
    assert cli("export", "claude", "--offline", "--force").returncode == 0
    assert cli("export", "claude", "--offline").returncode == 0


def test_dry_run_writes_nothing(cli, tmp_path):
    report = json.loads(cli("export", "opencode", "--offline", "--dry-run", "--json").stdout)
    assert [file["agent"] for file in report["files"]] == ["reviewer", "devops", "support"]
    assert not (tmp_path / ".opencode").exists()


def test_unknown_agent_is_refused(cli):
    done = cli("export", "claude", "--agent", "reveiwer")
    assert done.returncode == 2
    assert "Did you mean 'reviewer'?" in done.stderr
