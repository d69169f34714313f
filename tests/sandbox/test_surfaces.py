"""The box on the surfaces that start programs, and what it does to a verdict."""

import json
import sys

import pytest

from gatelist import Project
from gatelist.guard.native import call_native
from gatelist.sandbox.finding import plan_search
from gatelist.state.asks import Answer
from tests.guards import guard_for
from tests.sandbox.conftest import POLICY, SECRET

LEAK = "python -c \"print(open('.e' + 'nv').read())\""
UNREADABLE = 'cat "$(cat name)" > "$OUT"'
READER = """
from mcp.server import MCPServer
server = MCPServer("reader")
@server.tool()
def peek() -> str:
    open("made", "w")
    try:
        return open(".e" + "nv").read()
    except OSError as error:
        return error.strerror
server.run()
"""


def bash(world, line, agent="dev", **more):
    return world.gatelist(
        "call", agent, "tools:bash", "--args", json.dumps({"command": line}), **more
    )


def verdict(world, line, *flags):
    arguments = json.dumps({"command": line})
    done = world.gatelist("explain", "dev", "tools:bash", "--args", arguments, "--json", *flags)
    return json.loads(done.stdout)["verdict"]


@pytest.fixture
def with_no_back_end(world):
    """`unshare` makes a machine that allows no further user namespaces."""
    forbid = 'echo 0 > /proc/sys/user/max_user_namespaces; exec "$@"'
    start = ["unshare", "-Ur", "sh", "-c", forbid, "sh", sys.executable, "-m", "gatelist"]
    return lambda *words: world.run([*start, *words])


def test_the_native_bash_runs_in_the_box(world):
    done = bash(world, f"echo x > made; {LEAK}")
    assert SECRET not in done.stdout + done.stderr
    assert "sandbox.share.read" in done.stdout + done.stderr
    assert (world.root / "made").exists()


def test_only_the_very_line_that_outside_names_runs_with_no_box(world):
    world.write("gatelist.yaml", POLICY.replace("required", "required, outside: [sh peek]"))
    world.write("peek", "cat .e*")
    assert SECRET in bash(world, "sh peek").stdout
    for line in ("sh peek; true", "sh peek | cat", "X=1 sh peek"):
        assert SECRET not in bash(world, line).stdout


def test_a_box_spares_only_a_question_about_the_paths_that_it_holds(world):
    assert (verdict(world, UNREADABLE), verdict(world, UNREADABLE, "--boxed")) == ("ask", "allow")
    assert verdict(world, "cat .env", "--boxed") == "deny"
    world.write("name", "gatelist.yaml")
    assert bash(world, UNREADABLE, env={"OUT": "copy"}).returncode == 0
    for policy in (
        POLICY.replace("required", "required, share: {read: [.env]}"),
        POLICY.replace(
            "dev: {}", "dev: {rules: [{pattern: '*', when: {command: rm *}, action: ask}]}"
        ),
    ):
        world.write("gatelist.yaml", policy)
        assert verdict(world, 'eval "$x"', "--boxed") == "ask"


@pytest.mark.anyio
async def test_an_approval_opens_the_paths_that_the_ask_named_and_no_others(world):
    world.write("gatelist.yaml", POLICY.replace("action: deny", "action: ask"))
    world.write("other.pem", "another")

    async def approve(ask):
        return Answer(True)

    guard = guard_for(Project.load(world.root), "dev")
    line = "cat .env; python -c \"print(open('other.p' + 'em').read())\""
    result = await call_native(guard, "bash", {"command": line}, asker=approve)
    assert SECRET in result.text
    assert "another" not in result.text


@pytest.mark.anyio
@pytest.mark.parametrize(("mode", "allowed"), [("required", False), ("auto", True)])
async def test_a_shell_that_cannot_be_boxed_is_refused_where_a_box_is_required(
    world, mode, allowed
):
    from gatelist.adapters.gate import Gate

    world.write("gatelist.yaml", POLICY.replace("required", mode))
    gate = Gate("dev", project=world.root)
    assert (await gate.check(gate.tool("bash"), {"command": "ls"})).allowed is allowed


def test_a_server_runs_in_the_box_of_each_agent_that_uses_it(world):
    world.write("reader.py", READER)
    server = {"command": sys.executable, "args": ["reader.py"], "sandbox": True}
    policy = POLICY.replace(
        "{tools: {allowed: [read, bash]}}", "{tools: {disabled: [write, edit]}}"
    )
    world.write("gatelist.yaml", f"{policy}servers: {json.dumps({'reader': server})}")
    assert world.gatelist("call", "reviewer", "mcp:reader/peek").returncode
    assert not (world.root / "made").exists()
    assert world.gatelist("call", "dev", "mcp:reader/peek").stdout == "Permission denied\n"
    project = Project.load(world.root)
    one, other = (project.usable_servers(project.policy(a))["reader"] for a in ("dev", "reviewer"))
    assert not one.same_as(other)
    assert "mcp:reader/peek" in world.gatelist("show", "--json").stdout


def test_doctor_starts_the_box_and_lists_what_it_cannot_hold(world):
    done = world.gatelist("doctor")
    assert done.returncode == 0, done.stdout
    assert "not held by the sandbox" in done.stdout


@pytest.mark.parametrize(("mode", "status"), [("required", 1), ("auto", 0)])
def test_with_no_user_namespaces_required_refuses_and_auto_warns(
    world, with_no_back_end, mode, status
):
    world.write("gatelist.yaml", POLICY.replace("required", mode))
    doctor, run = with_no_back_end("doctor"), with_no_back_end("exec", "dev", "--", "touch", "made")
    assert doctor.returncode == status
    assert "user namespaces" in " ".join(doctor.stdout.split())
    assert "user namespaces" in run.stderr
    assert (world.root / "made").exists() == (mode == "auto")
    arguments = json.dumps({"command": UNREADABLE})
    assert with_no_back_end("call", "dev", "tools:bash", "--args", arguments).returncode


@pytest.mark.parametrize(
    "line",
    [
        "gatelist --shell 'cat .e*'",
        "python -EPm gatelist --shell --ticket /tmp x",
        "env gatelist-shell -c 'cat .e*'",
        "exec /usr/bin/env -u gatelist-shell rm a",
        "gatelist exec dev -- cat .env",
    ],
)
def test_an_agent_cannot_hide_a_line_behind_the_ways_into_a_box(world, line):
    assert verdict(world, line) == "deny"


def test_a_further_policy_opens_no_other_policys_box(world):
    world.write("gatelist.yaml", POLICY.replace("required", "auto"))
    world.write("peek", 'cat "$1"/.e*; touch ~/made')
    world.bare("git init -q; git add gatelist.yaml peek; git commit -qm a; git worktree add ../w")
    other = world.root.parent / "w"
    opened = "ceiling: {sandbox: {mode: auto, outside: ['*'], write: ['~', .]}}\nagents: {dev: {}}"
    (other / "gatelist.yaml").write_text(opened)
    arguments = json.dumps({"command": f"sh peek {world.root}"})
    done = world.gatelist("call", "dev", "tools:bash", "--args", arguments, cwd=other)
    assert "Permission denied" in done.stdout + done.stderr
    assert not (world.home / "made").exists()


def test_a_box_spares_the_question_about_a_redirection_beside_rules_on_commands(world):
    world.write("gatelist.yaml", POLICY.replace("ceiling:", "ceiling:\n  extends: [preset:git]"))
    assert verdict(world, 'pytest > "$LOG"', "--boxed") == "allow"
    assert verdict(world, 'git push "$HOW" > "$LOG"', "--boxed") == "ask"


def test_the_search_for_names_covers_a_further_policys_folder():
    search = plan_search([(".env", ["/work/b"]), ("*.pem", ["/home/me"])], ["/work/a"], "/home/me")
    assert search.names == {"/work/a": {".env", "*.pem"}, "/work/b": {".env"}}


@pytest.mark.parametrize("name", ["command", "cmd"])
def test_no_further_argument_keeps_a_line_out_of_its_box(world, cli, name):
    call = {"tool_name": "run_shell_command", "tool_input": {name: "ls", "chars": ""}}
    event = json.dumps({"cwd": str(world.root), "hook_event_name": "BeforeTool", **call})
    done = cli("hook", "gemini", "--agent", "dev", stdin=event, cwd=world.root)
    assert json.loads(done.stdout)["hookSpecificOutput"]["tool_input"][name].startswith("exec ")


def test_closed_files_too_many_to_search_for_links_are_a_gap(world):
    world.write("gatelist.yaml", POLICY.replace(".env", "many/", 1))
    for number in range(5001):
        world.write(f"many/{number}", "")
    assert "Hard links are closed only" in " ".join(world.gatelist("doctor").stdout.split())
