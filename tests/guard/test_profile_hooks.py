import json
import subprocess

import pytest

from gatelist.guard.hooks import run_hook
from gatelist.policy.surroundings import Hook
from gatelist.state.asks import Deadline
from tests.guards import begin, check, guard_for
from tests.services import eventually

pytestmark = pytest.mark.anyio


@pytest.fixture
def hooked(load):
    def hooked(command, event="before_tool", **more):
        profile = {
            "hooks": {event: [{"command": command, **more}]},
            "tools": {"disabled": ["bash"]},
            "rules": [{"pattern": "tools:write", "action": "ask"}],
        }
        project = load(json.dumps({"agents": {"dev": profile}}))
        return guard_for(project, "dev", "call")

    return hooked


def printing(reply):
    return f"echo '{json.dumps(reply)}'"


async def test_hook_gets_the_call_as_json_in_the_project_root(hooked, tmp_path):
    guard = hooked("cat > seen.json")
    assert begin(guard, "tools:read", {"path": "$(touch x)"}).decision is None
    assert (await check(guard, "tools:read", {"path": "$(touch x)"})).allowed
    seen = json.loads((tmp_path / "seen.json").read_text())
    assert (seen["agent"], seen["key"]) == ("dev", "tools:read")
    assert seen["arguments"] == {"path": "$(touch x)"}


@pytest.mark.parametrize(
    ("command", "verdict", "reason"),
    [
        ("echo fine", "allow", ""),
        ("echo not today >&2; exit 2", "deny", "not today"),
        ("exit 1", "deny", "status 1"),
        ("no-such-program-here", "deny", "status 127"),
        ("yes", "deny", "printed more than"),
        ("echo '{\"verdict\": '", "deny", "cannot be read"),
        ('echo ok {verdict: "deny"}', "deny", "cannot be read"),
        ("echo verdict: deny", "deny", "cannot be read"),
        ("echo checked; echo BLOCK", "deny", "cannot be read"),
        ("echo blocked 0 of 3, ask nobody", "allow", ""),
        (printing({"verdict": "Deny"}), "deny", "cannot be read"),
        (printing({"verdict": "ask", "reason": "sure?"}), "ask", "sure?"),
        ("echo checking; " + printing({"verdict": "deny"}), "deny", ""),
        (printing({"decision": "block", "reason": "no"}), "deny", "no"),
        (printing({"verdict": "allow", "continue": False}), "deny", ""),
        (printing({"hookSpecificOutput": {"permissionDecision": "deny"}}), "deny", ""),
    ],
)
def test_hook_replies(hooked, command, verdict, reason):
    decision = begin(hooked(command), "tools:read", {}, client_prompts=True).wait()
    assert decision.verdict == verdict
    assert reason in decision.reason


def test_hook_cannot_loosen(hooked):
    guard = hooked(printing({"verdict": "allow"}))
    assert begin(guard, "tools:bash", {"command": "ls"}).wait().denied
    assert begin(guard, "tools:write", {"path": "a"}, client_prompts=True).wait().verdict == "ask"


def test_hook_runs_only_for_its_pattern(hooked):
    guard = hooked("exit 2", pattern="tools:grep")
    assert begin(guard, "tools:read", {}).decision.allowed
    assert begin(guard, "tools:grep", {}).wait().denied


def test_hook_need_not_read_a_large_input(hooked):
    assert begin(hooked("true"), "tools:read", {"text": "x" * 500_000}).wait().allowed


@pytest.mark.parametrize(("own", "callers"), [(2, None), (600, 2)])
def test_hook_that_overruns_denies_and_leaves_no_process(hooked, tmp_path, own, callers):
    guard = hooked("sleep 600 & echo $! > child; wait", timeout=own)
    decision = begin(guard, "tools:read", {}).wait(deadline=Deadline(callers))
    assert decision.denied
    assert "timed out" in decision.reason
    state = ["ps", "-o", "stat=", "-p", (tmp_path / "child").read_text().strip()]
    eventually(lambda: subprocess.run(state, capture_output=True).stdout.strip()[:1] in b"Z")


async def test_after_hook_sees_the_result_and_its_failure_is_only_reported(
    hooked, tmp_path, caplog
):
    guard = hooked("cat > seen.json; exit 1", event="after_tool")
    await guard.after("tools:read", {"path": "a"}, {"text": "hello"})
    assert json.loads((tmp_path / "seen.json").read_text())["result"] == {"text": "hello"}
    assert "status 1" in caplog.text


def test_plugin_hook_speaks_the_protocol_of_claude_code(write, tmp_path):
    write("plugin/check.sh", "cat > seen.json; echo no edits >&2; exit 2")
    command = 'sh "${CLAUDE_PLUGIN_ROOT}/check.sh"'
    hook = Hook(command, "*", 60, "hooks.json:1", "plugin", str(tmp_path / "plugin"))
    event = {
        "event": "before_tool",
        "conversation": "one",
        "key": "tools:edit",
        "arguments": {"path": "a.txt"},
        "cwd": "/work",
    }
    assert run_hook(hook, event, tmp_path, Deadline()) == ("deny", "no edits")
    seen = json.loads((tmp_path / "seen.json").read_text())
    assert (seen["hook_event_name"], seen["tool_name"]) == ("PreToolUse", "Edit")
    assert seen["tool_input"]["file_path"] == "/work/a.txt"
    for matcher, verdict in [("Edit|Write", "deny"), ("E.*", "deny"), ("Bash|Ed", "allow")]:
        assert run_hook(hook._replace(matcher=matcher), event, tmp_path, Deadline())[0] == verdict
