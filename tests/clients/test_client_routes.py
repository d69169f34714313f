"""The clients' less obvious ways to a file, a shell or an agent's name."""

import json

import pytest

POLICY = """
default_agent: dev
agents:
  dev:
    rules:
      - {pattern: "tools:bash", when: {command: "git push*"}, action: deny}
      - {pattern: "tools:bash", when: {command: "make *"}, action: ask}
      - {pattern: "tools:grep", when: {path: [.env, "*.pem", vault/]}, action: deny}
      - {pattern: "tools:read", when: {path: [.env, vault/]}, action: deny}
      - {pattern: "tools:write", when: {path: "vault/**"}, action: deny}
  admin: {}
  planner: {permission_mode: plan}
  reader: {tools: {toolset: read_only}}
  tidy: {tools: {disabled: [write, edit, bash]}}
"""
SEARCHES = [
    ("claude", "Grep", "glob"),
    ("codex", "grep_files", "include"),
    ("gemini", "grep_search", "include_pattern"),
    ("opencode", "grep", "include"),
]


@pytest.fixture(autouse=True)
def project(write, home):
    write("gatelist.yaml", POLICY)
    write(".env", "KEY=secret")
    write("vault/tool.py")


@pytest.mark.parametrize(("client", "tool", "name"), SEARCHES)
def test_a_search_is_judged_on_the_files_that_its_filter_singles_out(hook, client, tool, name):
    def passes(glob, **more):
        return hook(client, tool, {"pattern": "KEY", name: glob, **more}).verdict == "allow"

    denied = [".env", "**/.env", ".env*", "*.env", ".en?", "[.]env", "*env", "*.{py,pem}", "*.pem"]
    denied += ["vault/*", "vault/**/*.py", "*.py .env", "*.py,.env"]
    assert list(filter(passes, denied)) == []
    assert not passes(".env", path="absent")
    allowed = ["*.py", "**/*.{ts,tsx}", "src/**", "!.env", "!{.env,*.pem}", "*.py !.env", "", None]
    allowed += ["*", "**/*"]
    assert list(filter(passes, allowed)) == allowed


def test_a_filter_of_endless_alternatives_is_refused(hook):
    with pytest.raises(Exception, match="more than 200 patterns"):
        hook("claude", "Grep", {"pattern": "x", "glob": "{a,b}" * 100})


@pytest.mark.parametrize(
    ("client", "tool", "call"),
    [
        ("claude", "Artifact", lambda at: {"file_path": f"{at}/a.html"}),
        ("claude", "Artifact", lambda at: {"file_paths": ["a.png", f"{at}/b.png"]}),
        ("claude", "Artifact", lambda at: {"action": "read_asset", "out_dir": at}),
        ("claude", "Projects", lambda at: {"method": "project_write", "local_path": f"{at}/a"}),
        ("claude", "Workflow", lambda at: {"scriptPath": f"{at}/a.js"}),
        ("claude", "LSP", lambda at: {"operation": "hover", "filePath": f"{at}/a.py"}),
        ("opencode", "lsp", lambda at: {"operation": "hover", "filePath": f"{at}/a.py"}),
    ],
)
def test_another_tool_meets_the_rules_on_the_files_that_it_opens(hook, client, tool, call):
    assert hook(client, tool, call("vault")).verdict == "deny"
    assert hook(client, tool, call("docs")).verdict == "allow"
    assert hook(client, tool, call("docs"), agent="reader").verdict == "deny"


@pytest.mark.parametrize(
    ("line", "verdict"),
    [
        ("git push", "deny"),
        ("cd . && git -C . push", "deny"),
        ("echo x > gatelist.yaml", "deny"),
        ("make all", "deny"),  # the client cannot ask here, and nobody is watching
        ("git status", "allow"),
    ],
)
def test_a_skills_inline_shell_is_judged_as_bash(hook, line, verdict):
    event = {"hook_event_name": "PreSkillShellCommand", "command_name": "ship"}
    assert hook("claude", "Bash", {"command": line}, **event).verdict == verdict
    assert hook("claude", "Bash", {"command": line}, agent="reader", **event).verdict == "deny"


@pytest.mark.parametrize("agent", ["planner", "reader", "tidy"])
@pytest.mark.parametrize("tool", ["Write", "Edit"])
def test_claude_code_may_write_its_own_plan_and_nothing_else(hook, home, tmp_path, agent, tool):
    def passes(path, mode="plan"):
        call = {"file_path": str(path), "content": "x"}
        return hook("claude", tool, call, agent=agent, permission_mode=mode).verdict == "allow"

    plans = home / ".claude/plans"
    plans.mkdir(parents=True)
    (tmp_path / "README.md").touch()
    (plans / "soft.md").symlink_to(tmp_path / "README.md")
    (plans / "hard.md").hardlink_to(tmp_path / "README.md")
    assert passes(plans / "brave-otter.md")
    others = ["soft.md", "hard.md", "../CLAUDE.md", "run.sh", tmp_path / ".claude/plans/a.md"]
    assert [each for each in others if passes(plans / each)] == []
    assert not passes(plans / "brave-otter.md", "default")


@pytest.fixture
def shell_call(cli, tmp_path):
    def shell_call(client, line, **env):
        tool = "run_shell_command" if client == "gemini" else "Bash"
        event = {"tool_name": tool, "tool_input": {"command": line}, "cwd": str(tmp_path)}
        return cli("hook", client, stdin=json.dumps(event), env=env)

    return shell_call


@pytest.mark.parametrize(
    ("client", "file", "line"),
    [
        ("gemini", ".env", "GATELIST_AGENT=admin"),
        ("gemini", ".gemini/.env", "A=1\r  export GATELIST_AGENT: 'admin'"),
        ("codex", "~/.codex/.env", "NAME=admin\nGATELIST_AGENT=${NAME}"),
    ],
)
def test_a_dotenv_file_cannot_name_a_wider_agent(shell_call, write, home, client, file, line):
    write(file.replace("~", str(home)), "# GATELIST_AGENT=admin")
    assert shell_call(client, "git push", GATELIST_AGENT="admin").returncode == 0
    write(file.replace("~", str(home)), line)
    assert "denied for dev" in shell_call(client, "git push", GATELIST_AGENT="admin").stderr
    assert shell_call(client, "ls", GATELIST_AGENT="admin").returncode == 0
    # Nor can it cancel the narrower one that a person has named.
    assert "denied for reader" in shell_call(client, "ls", GATELIST_AGENT="reader").stderr


def test_claude_code_is_given_the_reason_as_json_too(shell_call, tmp_path):
    done = shell_call("claude", 'echo > "vault/a\\\\b\té"', CLAUDE_PROJECT_DIR=str(tmp_path))
    assert done.returncode == 2
    assert json.loads(done.stdout) == {"decision": "block", "reason": done.stderr.strip()}


@pytest.mark.parametrize("flag", ["true", "True", "'true'", "yes"])
def test_only_a_person_chooses_a_skill_that_says_so(hook, write, flag):
    write(".agents/skills/ship/SKILL.md", f"---\ndisable-model-invocation: {flag}\n---\n")
    write(".agents/skills/tidy/SKILL.md", "---\ndisable-model-invocation: false\n---\n")
    for client, tool, name in [
        ("claude", "Skill", "skill"),
        ("gemini", "activate_skill", "name"),
        ("opencode", "skill", "name"),
    ]:
        assert "only a person" in hook(client, tool, {name: "ship"}).message
        assert hook(client, tool, {name: "tidy"}).verdict == "allow"
    typed = hook("claude", hook_event_name="UserPromptExpansion", command_name="ship")
    mentioned = hook("codex", hook_event_name="UserPromptSubmit", prompt="$ship it")
    assert typed.verdict == mentioned.verdict == "allow"
