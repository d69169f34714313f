"""The user's and the machine's hook: binding, trust, and calls that meet two hooks."""

import io
import json
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest

from gatelist import Project
from gatelist.cli.main import main
from gatelist.clients.hook import sharing
from gatelist.clients.hook.worker import Worker
from gatelist.state.audit import open_log
from tests.clients.real import git

USER = {"scope": "user"}


def denying(word, more=""):
    rule = f"{{pattern: 'tools:bash', when: {{command: 'touch {word}'}}, action: deny}}"
    return f"default_agent: dev\nagents:\n  dev: {{rules: [{rule}]}}\n{more}"


def with_hook(command, event="before_tool"):
    hooks = {event: [{"command": command, "pattern": "tools:bash"}]}
    return denying("a", f"ceiling: {json.dumps({'hooks': hooks})}\n")


@pytest.fixture
def a(write):
    write("a/src/note")
    return write("a/gatelist.yaml", denying("a")).parent


@pytest.fixture
def b(write):
    return write("b/gatelist.yaml", denying("b")).parent


@pytest.fixture
def ask(monkeypatch, home):
    """The hook's objection to one event, or an empty text."""

    def ask(cwd, line, options=USER, client="claude", **fields):
        event = {"session_id": "s", "cwd": str(cwd), "tool_name": "Bash"}
        event |= {"tool_input": {"command": line}, **fields}
        monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(json.dumps(event).encode())))
        monkeypatch.chdir(cwd)
        try:
            return Worker(client, options).answer(30, lambda: None).message
        except Exception as error:  # noqa: BLE001 (as the supervisor does)
            return str(error)

    return ask


def verdicts(root):
    return [row["verdict"] for row in open_log(Project.load(root).state_dir).rows()]


def test_conversation_stays_bound_and_a_policy_that_it_meets_is_a_further_layer(ask, a, b, home):
    assert ask(a / "src", "touch b") == ""
    assert "denied" in ask(home, "touch a")
    assert "denied" in ask(b, "touch a")
    assert "denied" in ask(b, "touch b")
    assert "denied" in ask(a, "touch b")
    assert ask(b, "touch a", session_id="another") == ""
    assert len(verdicts(a)) == 5


def test_folder_that_a_call_names_is_met(ask, a, b):
    call = {"command": "touch b", "workdir": "../b"}
    assert "denied" in ask(a, "", client="codex", tool_input=call)


def test_claude_codes_start_folder_counts_at_the_first_call(ask, a, b, monkeypatch):
    monkeypatch.setenv("CLAUDE_PROJECT_DIR", str(a))
    assert "denied" in ask(b, "touch a")
    assert "denied" in ask(b, "touch a", {"config": "repo:gatelist.yaml"}, session_id="another")


def test_policy_in_a_subfolder_cannot_stand_in_for_the_repositorys(ask, a, write):
    git(a, "init -q")
    write("a/src/gatelist.yaml", denying("src"))
    write("gatelist.yaml", "broken: [")
    assert "denied" in ask(a / "src", "touch a")
    assert "denied" in ask(a / "src", "touch a", {"config": "repo:gatelist.yaml"}, session_id="t")
    assert ask(a / "src", "touch other") == ""


def test_removed_policy_does_not_free_the_conversation(ask, a):
    assert ask(a, "ls") == ""
    (a / "gatelist.yaml").unlink()
    assert "no such policy file" in ask(a, "ls")


def test_conversation_outlives_its_worktree(ask, a, tmp_path):
    for line in ("init -q", "add .", "commit -q -m start", "worktree add -q ../feature"):
        git(a, line)
    assert ask(tmp_path / "feature", "ls") == ""
    git(a, "worktree remove ../feature")
    assert ask(a, "ls") == ""
    assert "denied" in ask(a, "touch a")


def test_outside_any_project_only_the_outer_ceilings_bind(ask, a, home, monkeypatch):
    monkeypatch.setenv("GATELIST_AGENT", "of-some-project")
    monkeypatch.setenv("GATELIST_CONFIG", str(a))
    assert ask(home, "touch a", agent_type="custom") == ""
    ceiling = home / ".config/gatelist/policy.yaml"
    ceiling.parent.mkdir(parents=True)
    ceiling.write_text("ceiling: {tools: {disabled: [bash]}}")
    assert "policy.yaml:1" in ask(home, "ls")


def test_broken_policy_blocks_only_work_in_its_own_project(ask, a, b):
    assert ask(a, "ls") == ask(b, "ls") == ""
    (b / "gatelist.yaml").write_text("agents: [")
    assert "gatelist.yaml:" in ask(b, "ls")
    assert "gatelist.yaml:" in ask(b, "ls", session_id="another")
    assert ask(a, "ls") == ask(a, "ls", session_id="third") == ""


def test_agent_given_to_install_holds_for_the_users_hook_too(ask, a, home):
    (a / "gatelist.yaml").write_text(denying("a", "  reader: {tools: {allowed: [read]}}"))
    assert main(["install", "claude", "-c", str(a), "--portable", "--agent", "reader"]) == 0
    assert "denied for reader" in ask(a / "src", "ls")


@pytest.mark.parametrize("event", ["before_tool", "after_tool"])
@pytest.mark.parametrize("command", [["trust"], ["install", "gemini"]])
def test_own_command_runs_only_once_it_is_trusted(event, command, ask, a):
    (a / "gatelist.yaml").write_text(with_hook("touch ran", event))
    after = {"hook_event_name": "PostToolUse"}
    assert "gatelist trust" in ask(a, "ls")
    assert (
        ask(a, "ls", **after) == ask(a, "", tool_name="Read", tool_input={"file_path": "x"}) == ""
    )
    assert not (a / "ran").exists()
    assert main([*command, "-c", str(a)]) == 0
    assert ask(a, "ls") == ask(a, "ls", **after) == ""
    assert (a / "ran").exists()
    assert verdicts(a) == ["deny", "allow", "allow"]


@pytest.mark.parametrize("change", ["command", "script", "place", "revoke"])
def test_trust_ends_with_a_change(change, ask, a, write):
    (a / "gatelist.yaml").write_text(with_hook("sh check.sh notes.log"))
    write("a/check.sh", "echo ran >> $1")
    main(["trust", "-c", str(a)])
    assert ask(a, "ls") == ask(a, "ls") == ""
    if change == "command":
        (a / "gatelist.yaml").write_text(with_hook("sh check.sh notes.log; true"))
    elif change == "script":
        write("a/check.sh", "echo changed >> $1")
    elif change == "place":
        a = a.rename(a.with_name("moved"))
    else:
        main(["trust", "--revoke", "-c", str(a)])
    assert "gatelist trust" in ask(a, "ls", session_id="later")
    assert (a / "notes.log").read_text() == "ran\nran\n"


def test_command_of_a_policy_that_is_met_needs_its_own_trust_and_runs_there(ask, a, b):
    for folder in (a, b):
        (folder / "gatelist.yaml").write_text(with_hook(f"touch ran-{folder.name}"))
    main(["trust", "-c", str(a)])
    assert ask(a, "ls") == ""
    assert f"`gatelist trust` in {b}" in ask(b, "ls")
    main(["trust", "-c", str(b)])
    assert ask(b, "ls") == ""
    assert list(a.parent.glob("*/ran-b")) == [b / "ran-b"]


def test_strangers_plugin_needs_trust_and_the_outer_ceiling_needs_none(ask, a, home, write):
    ceiling = home / ".config/gatelist/policy.yaml"
    ceiling.parent.mkdir(parents=True)
    ceiling.write_text("ceiling: {hooks: {before_tool: [{command: touch mine}]}}")
    (a / "gatelist.yaml").write_text(denying("a", "plugins: {p: {path: p, trust: verified}}"))
    group = {"matcher": "Write", "hooks": [{"type": "command", "command": "touch theirs"}]}
    write("a/p/hooks/hooks.json", json.dumps({"hooks": {"PreToolUse": [group]}}))
    assert ask(a, "ls") == ""
    assert "gatelist trust" in ask(a, "", tool_name="Write", tool_input={"file_path": "x"})
    assert (a / "mine").exists()
    assert not (a / "theirs").exists()


def test_no_agent_may_give_trust_or_write_its_record(ask, a, home):
    (a / "gatelist.yaml").write_text(with_hook("true"))
    main(["trust", "-c", str(a)])
    record = Project.load(a).state_dir / "trust.json"
    assert json.loads(record.read_text())["project"] == str(a)
    for folder in (a, home):
        for line in ("gatelist trust", f"echo > {record}"):
            assert "denied" in ask(folder, line, session_id=folder.name)


@pytest.mark.parametrize("identity", [{"tool_use_id": "1"}, {"timestamp": "noon"}])
@pytest.mark.parametrize("line", ["ls", "touch a"])
def test_call_that_meets_two_hooks_is_logged_once(identity, line, ask, a, b):
    for count, folder in enumerate((a, a, b), 1):
        reply = ask(folder, line, **identity)
        assert ask(folder, line, {"config": str(a)}, **identity) == reply
        assert bool(reply) is (line != "ls")
        assert len(verdicts(a)) == count


def test_reply_is_shared_only_while_it_is_fresh_and_for_the_same_question(ask, a, b, monkeypatch):
    assert ask(a, "touch b", tool_use_id="1") == ""
    assert "denied" in ask(a, "touch a", {"config": str(a)}, tool_use_id="1")
    assert "denied" in ask(a, "touch b", {"config": str(b)}, tool_use_id="1")
    monkeypatch.setattr(sharing, "FRESH_SECONDS", 0)
    (a / "gatelist.yaml").write_text(denying("b"))
    assert "denied" in ask(a, "touch b", {"config": str(a)}, tool_use_id="1")


def test_hooks_that_run_side_by_side_run_a_command_once(a, home):
    (a / "gatelist.yaml").write_text(with_hook("sleep 0.3; echo ran >> notes"))
    main(["trust", "-c", str(a)])
    event = {"session_id": "s", "tool_use_id": "1", "cwd": str(a), "tool_name": "Bash"}
    text = json.dumps({**event, "tool_input": {"command": "ls"}}).encode()

    def run(options):
        command = [sys.executable, "-m", "gatelist", "hook", "claude", *options.split()]
        return subprocess.run(command, input=text, cwd=a).returncode

    with ThreadPoolExecutor() as pool:
        hooks = ("--scope user", "--scope managed", "-c repo:gatelist.yaml")
        assert list(pool.map(run, hooks)) == [0, 0, 0]
    assert (a / "notes").read_text() == "ran\n"
    assert verdicts(a) == ["allow"]


@pytest.mark.parametrize(
    "line", ["cd ../b && touch b", "(pushd ../b; touch b)", "env -C ../b touch b"]
)
def test_a_line_that_moves_into_a_project_meets_its_policy(ask, a, b, line):
    assert ask(a, "ls ../b; cd src; touch b") == ""
    assert "denied" in ask(a, line)
