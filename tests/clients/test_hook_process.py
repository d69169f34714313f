"""The hook as a client runs it: whatever goes wrong is exit 2 with a reason."""

import json
import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest

from gatelist.cli.commands import hook as hook_command
from gatelist.cli.dispatch import command_parser
from gatelist.clients.hook import supervisor, worker
from gatelist.clients.names import CLIENTS
from gatelist.state.approvals import Approvals
from gatelist.state.asks import Answer
from gatelist.state.audit import open_log
from tests.services import eventually

POLICY = """
default_agent: dev
agents:
  dev:
    rules:
      - {pattern: "tools:bash", when: {command: "git push*"}, action: deny}
      - {pattern: "tools:bash", when: {command: "make *"}, action: ask}
  reader: {tools: [read]}
  slow: {hooks: {before_tool: [{command: sleep 100, timeout: 100}]}}
"""


@pytest.fixture(autouse=True)
def project(load):
    return load(POLICY)


def shell(line):
    return json.dumps({"tool_name": "Bash", "tool_input": {"command": line}})


def assert_denied(done, words):
    assert (done.returncode, done.stdout) == (2, "")
    assert words in done.stderr
    assert "Traceback" not in done.stderr


@pytest.mark.parametrize(
    "argv", ["hook claude", "-c gatelist.yaml hook claude", "hook --agent=dev claude"]
)
def test_allow_prints_nothing_and_deny_is_exit_2(argv, cli):
    done = cli(*argv.split(), stdin="\ufeff" + shell("ls") + "\r\n")
    assert (done.returncode, done.stdout, done.stderr) == (0, "", "")
    assert_denied(cli(*argv.split(), stdin=shell("git -C . push")), "(gatelist.yaml:5)")


def test_flag_beats_the_variable_which_beats_the_default(cli):
    variable = {"GATELIST_AGENT": "reader"}
    assert_denied(cli("hook", "codex", stdin=shell("ls"), env=variable), "denied for reader")
    assert cli("hook", "codex", "--agent", "dev", stdin=shell("ls"), env=variable).returncode == 0


def test_ask_goes_to_claude_codes_own_prompt(cli):
    done = cli("hook", "claude", stdin=shell("make all"))
    assert done.returncode == 0
    assert json.loads(done.stdout)["hookSpecificOutput"]["permissionDecision"] == "ask"


def test_ask_of_another_client_waits_for_an_approval(cli, project):
    approvals = Approvals(project.state_dir)
    with approvals.watching(), ThreadPoolExecutor() as pool:
        done = pool.submit(cli, "hook", "codex", stdin=shell("make all"))
        eventually(approvals.waiting)
        approvals.answer(approvals.waiting()[0].id, Answer(True))
        assert (done.result().returncode, done.result().stdout) == (0, "")


@pytest.mark.parametrize(
    ("stdin", "words"),
    [
        ("", "not JSON"),
        ("[]", "not a JSON object"),
        pytest.param("[" * 200_000, "recursion", id="deep"),
        pytest.param(" " * (worker.MAX_INPUT_BYTES + 1), "32 MiB", id="large"),
        ("{}", "'tool_name' is missing"),
        ('{"tool_name": "Read"}', "'tool_input' is missing"),
        ('{"tool_name": "Read", "tool_input": "x"}', "not a JSON object"),
        ('{"hook_event_name": "Stop"}', "does not handle"),
    ],
)
def test_bad_input_is_denied(stdin, words, cli):
    assert_denied(cli("hook", "claude", stdin=stdin), words)


@pytest.mark.parametrize(
    ("argv", "words"),
    [
        ([], "usage"),
        (["cursor"], "invalid choice"),
        (["claude", "--agent"], "expected one argument"),
        (["claude", "--agent", ""], "empty"),
        (["claude", "--agent", "raeder"], "Did you mean 'reader'"),
        (["claude", "--timeout", "nan"], "not a number of seconds"),
        (["claude", "-c", "gone.yaml"], "no such policy file"),
    ],
)
def test_bad_usage_is_denied(argv, words, cli):
    assert_denied(cli("hook", *argv, stdin=shell("ls")), words)


def test_refusal_reaches_a_database_before_the_process_ends(cli, project, monkeypatch, tmp_path):
    monkeypatch.setenv("GATELIST_DATABASE_URL", f"sqlite:///{tmp_path}/state.db")
    event = json.dumps({"tool_name": "mcp__gatelist__x", "tool_input": {}})
    assert_denied(cli("hook", "claude", stdin=event), "has offered it")
    assert [row["key"] for row in open_log(project.state_dir).rows()] == ["mcp:gatelist/x"]


@pytest.mark.parametrize(
    ("agent", "stdin", "key", "words"),
    [
        ("dev", "{", "tools:(unknown)", "not JSON"),
        ("dev", '{"tool_name": "Read"}', "tools:read", "'tool_input' is missing"),
        ("raeder", shell("ls"), "tools:bash", "Did you mean 'reader'"),
    ],
)
def test_call_that_cannot_be_checked_is_logged(agent, stdin, key, words, cli, project):
    assert_denied(cli("hook", "claude", "--agent", agent, stdin=stdin), words)
    (row,) = open_log(project.state_dir).rows()
    assert (row["agent"], row["key"], row["verdict"]) == (agent, key, "deny")
    assert words in row["reason"]


def test_crash_is_logged_by_another_process(project, monkeypatch, tmp_path):
    monkeypatch.setattr(supervisor, "_work", lambda *_: os._exit(0))
    monkeypatch.setattr(supervisor, "LOGGING_TIMEOUT", 60)
    assert hook_command.run_hook(["codex", "-c", str(tmp_path / "gatelist.yaml")]) == 2
    (row,) = open_log(project.state_dir).rows()
    assert (row["agent"], row["verdict"]) == ("(unknown)", "deny")
    assert "crashed" in row["reason"]


def test_opencode_event_may_come_in_its_own_words(cli):
    event = {"tool": "bash", "sessionID": "s", "callID": "c", "args": {"command": "ls"}}
    assert cli("hook", "opencode", stdin=json.dumps(event)).returncode == 0
    as_reader = json.dumps({**event, "sessionID": "t", "agent": "reader"})
    assert_denied(cli("hook", "opencode", stdin=as_reader), "tools:bash is denied for reader")


def test_broken_policy_is_denied_and_logged_with_its_line(cli, write, project):
    write("gatelist.yaml", "agents:\n  dev: {tools: {alowed: [x]}}")
    assert_denied(cli("hook", "gemini", stdin=shell("ls")), "gatelist.yaml:2")
    (row,) = open_log(project.state_dir).rows()
    assert "gatelist.yaml:2" in row["reason"]


@pytest.mark.parametrize(
    ("module", "timeout", "words"),
    [
        ("import nothing_of_the_kind", 50, "No module named"),
        ("raise SystemExit(0)", 50, "could not be checked"),
        ("import os; os._exit(0)", 50, "crashed"),
        ("import os; os.kill(os.getpid(), 9)", 50, "crashed"),
        # This holds the interpreter's lock and looks at no signal.
        ("sum(range(10**15))", 1, "more than 1 s"),
    ],
)
def test_fault_in_a_library_is_denied(module, timeout, words, cli, write):
    folder = {"PYTHONPATH": str(write("broken/yaml.py", module).parent)}
    write("gatelist.yaml", "# Anchors need the whole parser.\nagents: {a: &a {}, b: *a}")
    done = cli("hook", "codex", "--agent=a", "--timeout", timeout, stdin=shell("ls"), env=folder)
    assert_denied(done, words)


def test_input_that_never_ends_is_denied(tmp_path):
    command = [sys.executable, "-m", "gatelist", "hook", "codex", "--timeout", "0.5"]
    pipes = dict.fromkeys(("stdin", "stderr"), subprocess.PIPE)
    with subprocess.Popen(command, cwd=tmp_path, **pipes) as process:
        assert b"more than 0.5 s" in process.stderr.read()
        assert process.wait() == 2


def test_profile_hook_that_overruns_is_denied(cli):
    done = cli("hook", "codex", "--agent", "slow", "--timeout", 2, stdin=shell("ls"))
    assert_denied(done, "gatelist: ")


def test_allowed_call_imports_nothing_heavy(cli, write, tmp_path):
    script = """
        import os, sys
        log = os.open("imports", os.O_WRONLY | os.O_CREAT | os.O_APPEND)
        sys.addaudithook(lambda event, a: event == "import" and os.write(log, f"{a[0]} ".encode()))
    """
    folder = write("site/sitecustomize.py", script).parent
    cli("hook", "claude", stdin=shell("ls"))
    done = cli("hook", "claude", stdin=shell("git status"), env={"PYTHONPATH": str(folder)})
    imported = set((tmp_path / "imports").read_text().split())
    assert done.returncode == 0
    assert "gatelist.project" in imported
    heavy = {"argparse", "asyncio", "dataclasses", "logging", "sqlalchemy", "subprocess", "yaml"}
    assert not imported & heavy


def test_command_knows_every_client():
    parser = command_parser("hook")
    assert [parser.parse_args([name]).client for name in CLIENTS] == list(CLIENTS)
