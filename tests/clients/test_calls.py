"""A client's own tools, as keys and arguments."""

from pathlib import Path

import pytest

from gatelist import GatelistError, Project
from gatelist.clients.names import BOOKKEEPING
from gatelist.state.audit import open_log

POLICY = """
default_agent: dev
ceiling:
  rules:
    - {pattern: "*", when: {path: vault/}, action: deny, reason: The vault is shut.}
    - {pattern: "*", when: {host: bad.example}, action: deny}
agents:
  dev:
    skills: {disabled: [ops/*, wages]}
    agents: {disabled: [Explore, explorer, cli_help, explore]}
    rules:
      - {pattern: "tools:bash", when: {command: "git push*"}, action: deny}
      - {pattern: "tools:bash", when: {command: "make *"}, action: ask}
  reader:
    tools: {allowed: [read], disabled: [TaskList]}
  editor:
    tools: {disabled: [write]}
  strict:
    rules:
      - {pattern: "tools:bash", when: {command: "git status*"}, action: allow}
      - {pattern: "tools:bash", action: deny}
  writer:
    skills: {categories: [writing]}
"""


@pytest.fixture(autouse=True)
def project(write):
    write("gatelist.yaml", POLICY)
    write("vault/key", "secret")
    write("open/key", "public")


def patch(*lines):
    return "\n".join(["*** Begin Patch", *lines, "*** End Patch"])


def logged(tmp_path):
    return [
        (row["key"], row["verdict"]) for row in open_log(Project.load(tmp_path).state_dir).rows()
    ]


PATH_CALLS = [
    ("claude", "Read", lambda at: {"file_path": f"{at}/key"}, "read"),
    ("claude", "Write", lambda at: {"file_path": f"{at}/new", "content": ""}, "write"),
    ("claude", "MultiEdit", lambda at: {"file_path": f"{at}/key", "edits": []}, "edit"),
    ("claude", "NotebookEdit", lambda at: {"notebook_path": f"{at}/a.ipynb"}, "edit"),
    ("claude", "Grep", lambda at: {"pattern": "x", "path": at}, "grep"),
    ("claude", "Glob", lambda at: {"pattern": f"{at}/**/*.py"}, "glob"),
    ("claude", "Read", lambda at: {"file_path": "open/key", "path": f"{at}/key"}, "read"),
    ("codex", "view_image", lambda at: {"path": f"{at}/key"}, "read"),
    ("codex", "exec_command", lambda at: {"cmd": "cat key", "workdir": at}, "bash"),
    ("gemini", "run_shell_command", lambda at: {"command": "cat key", "dir_path": at}, "bash"),
    ("gemini", "replace", lambda at: {"file_path": f"{at}/key"}, "edit"),
    ("gemini", "read_file", lambda at: {"file_path": f"@{at}/key"}, "read"),
    ("gemini", "read_file", lambda at: {"file_path": f"%{ord(at[0]):x}{at[1:]}/key"}, "read"),
    ("gemini", "replace", lambda at: {"file_path": f"{at[2:]}/key", "old_string": "s"}, "edit"),
    ("claude", "Read", lambda at: {"file_path": f" {at}/key "}, "read"),
    ("gemini", "list_directory", lambda at: {"dir_path": at}, "list"),
    ("gemini", "read_many_files", lambda at: {"include": [f"{at[:2]}*/k*"]}, "read"),
    ("opencode", "read", lambda at: {"filePath": f"{at}/key"}, "read"),
    ("opencode", "bash", lambda at: {"command": "cat key", "workdir": at}, "bash"),
    ("opencode", "Novel", lambda at: {"filePath": f"{at}/key"}, "Novel"),
]


@pytest.mark.parametrize(("client", "tool", "arguments", "ours"), PATH_CALLS)
def test_path_rule_reaches_each_clients_tool(client, tool, arguments, ours, hook, tmp_path):
    assert hook(client, tool, arguments("open")) == ("allow", "", None)
    assert "The vault is shut. (gatelist.yaml:4)" in hook(client, tool, arguments("vault")).message
    assert logged(tmp_path) == [(f"tools:{ours}", "allow"), (f"tools:{ours}", "deny")]


def test_search_with_no_path_is_judged_on_the_working_folder(hook, tmp_path):
    assert hook("claude", "Grep", {"pattern": "x"}, cwd=str(tmp_path / "vault")).verdict == "deny"


@pytest.mark.parametrize(
    ("client", "tool", "arguments"),
    [
        ("claude", "WebFetch", lambda url: {"url": url}),
        ("claude", "Monitor", lambda url: {"ws": {"url": url}}),
        ("gemini", "web_fetch", lambda url: {"prompt": f"compare https://a.example and {url} now"}),
        ("opencode", "webfetch", lambda url: {"url": url}),
    ],
)
def test_host_rule_reaches_each_clients_fetch(client, tool, arguments, hook):
    assert hook(client, tool, arguments("https://good.example/")).verdict == "allow"
    assert hook(client, tool, arguments("https://bad.example/")).verdict == "deny"


@pytest.mark.parametrize(
    ("argv", "agent", "verdict"),
    [
        (["git", "-C", ".", "push"], "dev", "deny"),
        (["bash", "-lc", "ls && git push"], "dev", "deny"),
        (["echo", "a; git push"], "dev", "allow"),
        (["bash", "-lc", "git status"], "strict", "allow"),
        (["./bash", "-lc", "git status"], "strict", "deny"),
    ],
)
def test_argv_is_judged_as_the_line_it_amounts_to(argv, agent, verdict, hook):
    assert hook("codex", "shell", {"command": argv}, agent=agent).verdict == verdict


@pytest.mark.parametrize(
    ("typed", "verdict"),
    [
        ("git push\n", "deny"),
        ("git pu", "deny"),
        ("git pusx\x7fh\n", "deny"),
        ("y\n", "allow"),
        ("", "allow"),
        ("\x03", "allow"),
    ],
)
def test_text_typed_into_a_process_is_judged_as_a_line(typed, verdict, hook):
    assert hook("codex", "write_stdin", {"session_id": 1, "chars": typed}).verdict == verdict


@pytest.mark.parametrize("line", ["bash", "env sh -i", "ls; /bin/zsh", "b'a'sh", "sudo -i"])
def test_codex_shell_that_waits_for_input_cannot_be_checked(line, hook):
    assert "cannot be checked" in hook("codex", "Bash", {"command": line}).message
    assert hook("codex", "Bash", {"command": line}, agent="editor").verdict == "deny"


@pytest.mark.parametrize("line", ["bash -c ls", "bash build.sh", "echo 'a'", "cat <<E\n'x'\nE"])
def test_codex_shell_with_a_job_of_its_own_runs(line, hook):
    assert hook("codex", "Bash", {"command": line}).verdict == "allow"


@pytest.mark.parametrize(
    "lines",
    [
        ["*** Add File: vault/new", "+x"],
        ["*** Update File: open/key", "@@", "*** Delete File: vault/key"],
        ["*** Update File: open/key", "*** Move to: vault/key"],
        ["*** Update File: vault/key", "*** Move to: open/copy"],
        ["  *** Update File:vault/key \r"],
        ["*** Update File: open/../gatelist.yaml"],
        ["*** Add File: .codex/hooks.json"],
    ],
)
def test_patch_is_judged_on_each_file(lines, hook):
    text = patch("*** Update File: open/other", *lines)
    assert hook("codex", "apply_patch", {"command": text}).verdict == "deny"
    assert hook("opencode", "apply_patch", {"patchText": text}).verdict == "deny"
    assert hook("codex", "Bash", {"command": f"apply_patch <<'E'\n{text}\nE"}).verdict == "deny"


def test_patch_in_a_shell_is_judged_where_the_line_has_moved(hook, write):
    rule = "{pattern: '*', when: {path: open/new}, action: deny}"
    write("gatelist.yaml", f"{{default_agent: dev, agents: {{dev: {{rules: [{rule}]}}}}}}")
    line = f"apply_patch <<'E'\n{patch('*** Add File: new')}\nE"
    assert hook("codex", "Bash", {"command": line}).verdict == "allow"
    assert hook("codex", "Bash", {"command": f"cd open && {line}"}).verdict == "deny"


def test_search_for_a_patchs_first_line_is_no_patch(hook):
    line = "grep -F '*** Begin Patch' apply_patch.py"
    assert hook("codex", "Bash", {"command": line}).verdict == "allow"


def test_patch_logs_each_file_and_needs_write_to_create_one(hook, tmp_path):
    update, add = "*** Update File: open/key", "*** Add File: open/new"
    assert hook("codex", "apply_patch", {"input": patch(update, add)}).verdict == "allow"
    assert logged(tmp_path) == [("tools:edit", "allow"), ("tools:write", "allow")]
    assert hook("codex", "apply_patch", {"input": patch(update)}, agent="editor").verdict == "allow"
    assert hook("codex", "apply_patch", {"input": patch(add)}, agent="editor").verdict == "deny"


@pytest.mark.parametrize(
    ("client", "tool", "arguments"),
    [
        ("codex", "apply_patch", {"command": "--- a/x\n+++ b/x"}),
        ("claude", "Bash", {"line": "git push"}),
        ("claude", "Bash", {"command": 7}),
        ("claude", "Read", {"file_path": ["vault/key"]}),
        ("claude", "Skill", {}),
    ],
)
def test_call_that_cannot_be_read_is_an_error(client, tool, arguments, hook):
    with pytest.raises(GatelistError):
        hook(client, tool, arguments)


@pytest.mark.parametrize(
    ("client", "tool", "verdict"),
    [
        ("claude", "TodoWrite", "allow"),
        ("claude", "TaskList", "deny"),
        ("claude", "CronCreate", "deny"),
        ("codex", "collaborationwait_agent", "allow"),
        ("gemini", "write_todos", "allow"),
        ("opencode", "plan_exit", "allow"),
    ],
)
def test_bookkeeping_passes_allow_lists_but_not_disabled(client, tool, verdict, hook):
    assert hook(client, tool, agent="reader").verdict == verdict


@pytest.mark.parametrize(
    ("client", "tool", "arguments"),
    [
        ("claude", "Agent", {"subagent_type": "Explore"}),
        ("claude", "Task", {"subagent_type": "ex-plore"}),
        ("codex", "collaborationspawn_agent", {"agent_type": "explorer"}),
        ("gemini", "invoke_agent", {"agent_name": "cli_help"}),
        ("opencode", "task", {"subagent_type": "explore"}),
    ],
)
def test_delegation_is_governed_by_agents_alone(client, tool, arguments, hook):
    assert hook(client, tool, arguments).message.startswith("agents:")
    assert hook(client, tool, arguments, agent="reader").verdict == "allow"


@pytest.mark.parametrize("client", BOOKKEEPING)
def test_manual_lists_every_bookkeeping_tool(client):
    manual = (Path(__file__).parents[2] / "docs/clients.md").read_text()
    assert f"| {', '.join(f'`{name}`' for name in sorted(BOOKKEEPING[client]))} |" in manual


def test_only_claude_code_is_given_an_ask(hook):
    assert hook("claude", "Bash", {"command": "make all"}).verdict == "ask"
    refused = hook("gemini", "run_shell_command", {"command": "make all"})
    assert refused.verdict == "deny"
    assert "approval" in refused.message


class TestSkills:
    @pytest.fixture(autouse=True)
    def skills(self, write):
        for folder, header in {
            "ops/deploy": "name: ship",
            "deploy": "name: deploy",
            "payroll": "name: wages",
            "poem": "name: verse\ncategory: writing",
            "ops/broken": "name: cracked\ncategory: [a, b]",
        }.items():
            write(f".agents/skills/{folder}/SKILL.md", f"---\n{header}\ndescription: d\n---\nbody")

    @pytest.mark.parametrize(
        "name",
        ["ops/deploy", "ops:deploy", "deploy", "/deploy", "ship", "payroll", "wages", "cracked"],
    )
    def test_every_skill_that_a_name_may_mean_must_be_allowed(self, name, hook):
        typed = {"hook_event_name": "UserPromptExpansion", "command_name": name}
        assert hook("claude", "Skill", {"skill": name}).verdict == "deny"
        assert hook("claude", **typed).verdict == "deny"
        assert hook("gemini", "activate_skill", {"name": name}).verdict == "deny"

    def test_category_is_found_by_the_frontmatter_name(self, hook):
        assert hook("opencode", "skill", {"name": "verse"}, agent="writer").verdict == "allow"
        assert hook("opencode", "skill", {"name": "elsewhere"}, agent="writer").verdict == "deny"

    def test_link_to_a_skill_is_that_skill(self, hook, tmp_path):
        (tmp_path / ".agents/skills/alias").symlink_to("payroll")
        assert hook("claude", "Skill", {"skill": "alias"}).message.startswith("skills:payroll is")

    def test_second_skill_of_one_name_is_judged_too(self, hook, write):
        write("gatelist.yaml", f"{POLICY}skill_dirs: [.agents/skills, .claude/skills]")
        write(".claude/skills/poem/SKILL.md", "---\ncategory: money\n---\nbody")
        assert hook("claude", "Skill", {"skill": "poem"}, agent="writer").verdict == "deny"

    @pytest.mark.parametrize(
        ("prompt", "verdict"), [("run $wages.", "deny"), ("$verse in $HOME", "allow")]
    )
    def test_codex_mention_is_a_typed_skill(self, prompt, verdict, hook):
        answer = hook("codex", hook_event_name="UserPromptSubmit", prompt=prompt, agent="writer")
        assert answer.verdict == verdict


@pytest.mark.parametrize(
    ("client", "tool", "path", "old"),
    [
        ("claude", "Edit", "file_path", {"old_string": ""}),
        ("claude", "MultiEdit", "file_path", {"edits": [{"old_string": ""}]}),
        ("gemini", "replace", "file_path", {"old_string": ""}),
        ("opencode", "edit", "filePath", {"oldString": ""}),
    ],
)
def test_edit_that_makes_a_file_is_a_write_too(client, tool, path, old, hook):
    assert "tools:write is denied" in hook(client, tool, {path: "new", **old}, agent="editor")[1]
    assert hook(client, tool, {path: "open/key", **old}, agent="editor").verdict == "allow"
    assert hook(client, tool, {path: "new", **old}).verdict == "allow"


@pytest.mark.parametrize(
    ("tool", "field", "form"),
    [("Skill", "name", "{}"), ("Skill", "command", "{}"), ("SlashCommand", "command", "/{} now")],
)
def test_skill_call_of_an_older_claude_code_is_gated(tool, field, form, hook):
    verdicts = [hook("claude", tool, {field: form.format(n)}).verdict for n in ("wages", "haiku")]
    assert verdicts == ["deny", "allow"]


def test_address_in_brackets_is_judged(hook):
    assert hook("gemini", "web_fetch", {"prompt": "See (https://bad.example/a)"}).verdict == "deny"


def test_typed_mcp_prompt_is_known_by_its_name(hook, load):
    load("default_agent: a\nagents: {a: {mcp: {disabled: [git]}}}")
    answer = hook("claude", hook_event_name="UserPromptExpansion", command_name="mcp__git__sum")
    assert "mcp:git/prompts/sum is denied" in answer.message


def test_shortened_mcp_name_is_not_guessed_at(hook):
    with pytest.raises(GatelistError, match="shortened"):
        hook("gemini", "mcp_git_a_long...name")
