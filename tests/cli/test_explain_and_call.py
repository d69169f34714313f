import json
import subprocess

import pytest


@pytest.mark.parametrize(
    ("arguments", "code", "verdict"),
    [
        (["reviewer", "mcp:git/git_log"], 0, "allow"),
        (["reviewer", "mcp:git/git_reset"], 1, "deny"),
        (["devops", "tools:bash", "--args", '{"command": "git -C . push"}'], 3, "ask"),
        (["devops", "tools:bash", "--via", "reviewer"], 1, "deny"),
        (["support", "skills:reply-to-customer"], 0, "allow"),
    ],
)
def test_explain_exits_with_the_verdict(cli, team, arguments, code, verdict):
    result = cli("explain", *arguments, "--json")
    report = json.loads(result.stdout)
    assert (result.returncode, report["verdict"]) == (code, verdict)
    assert report["reason"]
    assert report["source"].startswith("gatelist.yaml:")


def test_explain_gives_each_command_of_a_line_its_verdict(cli, team):
    output = cli("explain", "devops", "tools:bash", "--args", '{"command": "ls; git reset"}').stdout
    _, first, second = output.split("\n\n")
    assert first.startswith("ls\n")
    assert "deny" not in first
    assert second.startswith("git reset\n  allow  ceiling")
    assert "deny   agent devops" in second


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (["explain", "reveiwer", "tools:read"], "Did you mean 'reviewer'?"),
        (["explain", "reviewer", "bash"], "is not a key"),
        (["explain", "reviewer", "tools:read", "--args", "{oops"], "not valid JSON"),
        (["call", "reviewer", "tools:read", "--args", "[]"], "must be a JSON object"),
        (["call", "devops", "tools:raed"], "Did you mean 'read'?"),
        (["show", "nobody"], "unknown agent"),
        (["-c", "missing.yaml", "show"], "no such policy file"),
        (["shwo"], "Did you mean 'show'?"),
    ],
)
def test_bad_usage_is_one_message_and_exit_2(cli, team, arguments, words):
    result = cli(*arguments)
    assert (result.returncode, result.stdout) == (2, "")
    assert words in result.stderr
    assert "Traceback" not in result.stderr


def test_a_wrong_file_is_one_located_message_and_exit_2(cli, write):
    write("gatelist.yaml", "agents:\n  a:\n    tools: {alowed: [peek]}")
    result = cli("show")
    assert result.returncode == 2
    assert (
        result.stderr
        == "gatelist.yaml:3: unknown key 'alowed' in agents.a.tools. Did you mean 'allowed'?\n"
    )


def test_call_reaches_the_real_server_only_when_allowed(cli, team):
    arguments = ["--args", '{"repo_path": "."}']
    assert "gatelist.yaml" in cli("call", "reviewer", "mcp:git/git_status", *arguments).stdout
    refused = cli("call", "reviewer", "mcp:git/git_reset", *arguments)
    assert refused.returncode == 1
    assert "not in mcp.allowed" in refused.stderr
    assert subprocess.check_output(["git", "ls-files"], cwd=team) == b"gatelist.yaml\n"
    rows = [json.loads(line) for line in cli("log", "--json").stdout.splitlines()]
    assert [row["verdict"] for row in rows] == ["allow", "deny"]


def test_call_runs_native_tools_and_loads_skills(cli, team):
    assert (
        cli("call", "devops", "tools:bash", "--args", '{"command": "echo hi"}').stdout.strip()
        == "hi"
    )
    assert (
        "error path"
        in cli("call", "devops", "skills:code-review", "--args", '{"file": "checklist.md"}').stdout
    )
    assert cli("call", "devops", "skills:prod-deploy").returncode == 1


def test_an_ask_with_nobody_to_answer_is_denied(cli, write, tmp_path):
    write("gatelist.yaml", "agents: {a: {rules: [{pattern: '*', action: ask}]}}")
    result = cli("call", "a", "tools:write", "--args", '{"path": "f", "content": "x"}')
    assert result.returncode == 1
    assert "gatelist approve" in result.stderr
    assert not (tmp_path / "f").exists()


def test_call_is_refused_while_a_required_server_is_missing(cli, write):
    write(
        "gatelist.yaml", "servers: {git: {command: no-such}}\nagents: {a: {mcp: {required: [git]}}}"
    )
    result = cli("call", "a", "tools:list")
    assert result.returncode == 1
    assert "required 'git'" in result.stderr


def test_paths_start_at_the_servers_own_folder(cli, write):
    write("private/x")
    write(
        "gatelist.yaml",
        """
        servers: {git: {command: mcp-server-git, cwd: private}}
        agents:
          a: {rules: [{pattern: "*", when: {path: /private}, action: deny, reason: Keep out.}]}
        """,
    )
    assert (
        "Keep out." in cli("call", "a", "mcp:git/git_status", "--args", '{"repo_path": "."}').stderr
    )


def test_completion_offers_commands_flags_and_the_projects_agents(cli, team):
    def offered(line):
        script = f"""
            eval "$(gatelist completion bash)"
            COMP_WORDS=({line}) COMP_CWORD={line.count(" ")}
            _gatelist && echo "${{COMPREPLY[@]}}"
        """
        return subprocess.check_output(["bash", "-c", script], cwd=team, text=True).split()

    assert offered("gatelist expl") == ["explain"]
    assert offered("gatelist explain rev") == ["reviewer"]
    assert offered("gatelist doctor --off") == ["--offline"]
    assert offered("gatelist explain devops tools:bash --via s") == ["support"]
