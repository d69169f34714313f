"""One bad server harms no other, and no process outlives the gateway."""

import json
import os
import shlex
import signal
from pathlib import Path

import pytest

from gatelist import Project
from gatelist.mcp.process import head_start
from tests.gateway.client import refusal, text
from tests.mcp.fixtures import DEADLINE, eventually, is_alive, tool
from tests.services import need

ABSENT = ("absent", {"command": "no-such-command"})
SILENT = ["server/discover", "initialize"]


def test_good_tools_are_served_and_each_failure_is_named(server, policy, connect, era):
    hung = ("hung", server("hung", ignores=SILENT).entry(start_timeout=0.5))
    unset = ("unset", server("unset").entry(env={"KEY": "${NO_SUCH_VARIABLE}"}))
    policy(ABSENT, hung, unset, server("good", era))
    client = connect(era)

    assert client.names() == client.names() == ["good__work"]
    assert text(client.call("good__work")) == "good ran work"
    assert "command 'no-such-command' was not found" in client.stderr
    assert "server 'hung' did not start within 0.5 s" in client.stderr
    assert "NO_SUCH_VARIABLE" in client.stderr
    assert "absent, hung, unset" in client.introduction["instructions"]


def test_slow_server_holds_nobody_up_and_joins_later(server, policy, connect, tmp_path):
    policy(server("slow", "modern", waits_for=str(tmp_path / "go")), server("good"))
    client = connect()
    assert client.names() == client.names() == ["good__work"]

    (tmp_path / "go").touch()

    client.notification("tools/list_changed")
    assert client.names() == ["slow__work", "good__work"]


def test_server_that_outlasts_its_start_timeout_is_left_to_finish(
    server, policy, connect, tmp_path
):
    slow = server("slow", waits_for=str(tmp_path / "go"))
    policy(("slow", slow.entry(start_timeout=0.3)))
    client = connect()
    assert client.names() == []
    client.logs("will join if it gets ready")

    (tmp_path / "go").touch()

    client.notification("tools/list_changed")
    assert text(client.call("slow__work")) == "slow ran work"
    assert len(slow.starts) == 1


def test_server_that_stops_answering_does_not_hold_up_a_listing(server, policy, connect, era):
    policy(server("stuck", era), server("good"))
    client = connect(era)
    changes = {"tools": [tool("work")], "ignores": ["tools/list"]}

    client.call("stuck__work", do="change", settings=changes)

    assert client.names() == client.names() == ["stuck__work", "good__work"]


@pytest.mark.parametrize(
    ("fault", "reason"),
    [
        ({"do": "die"}, "exited with code 7"),
        ({"do": "raw", "line": '{"jsonrpc":"2.0","id":ID}'}, "neither a result nor an error"),
        ({"do": "raw", "line": '{"jsonrpc":"2.0","id":ID,"result":{"cut'}, "cannot be read"),
    ],
    ids=["dies", "empty", "truncated"],
)
def test_fault_fails_the_call_once_and_restarts_the_server(
    server, policy, connect, era, fault, reason
):
    flaky = server("flaky", era)
    policy(flaky)
    client = connect(era)

    assert reason in refusal(client.call("flaky__work", **fault))
    assert text(client.call("flaky__work")) == "flaky ran work"
    assert len(flaky.starts) == len(flaky.seen("tools/call")) == 2
    assert not is_alive(flaky.starts[0][0])


def test_subscriptions_survive_a_restart(server, policy, connect, eras):
    notes = server("notes", eras[1], resources=["note://a"])
    policy(notes)
    client = connect(eras[0])
    client.listen("note://a")

    client.call("notes__work", do="die")
    eventually(lambda: notes.record("log").count("note://a") == 2)
    client.call("notes__work", do="touch", uris=["note://a"])

    assert client.notification("resources/updated")["params"]["uri"] == "note://a"


def test_call_past_its_timeout_is_failed_and_cancelled(server, policy, connect, era):
    slow = server("slow", era)
    policy(("slow", slow.entry(call_timeout=0.2)))

    assert "did not answer within 0.2 s" in refusal(connect(era).call("slow__work", do="hang"))
    eventually(lambda: slow.seen("notifications/cancelled"))


def test_list_that_never_comes_does_not_cost_the_tools(server, policy, connect):
    policy(("s", server("s", ignores=["resources/templates/list"]).entry(start_timeout=10)))
    client = connect()

    assert client.names() == ["s__work"]
    assert "resources/templates/list: the list is cut off" in client.stderr


def test_bad_definition_does_not_spoil_the_list(server, policy, connect):
    deep = tool("deep", future=json.loads("[" * 200 + "]" * 200))
    policy(server("odd", tools=[{"name": "bare"}, {"title": "x"}, 7, "prompts/x", deep, "a", "a"]))
    client = connect()

    assert client.request("tools/list")["result"]["tools"] == [tool("odd__bare"), tool("odd__a")]
    assert "'prompts/x' is left out" in client.stderr


def test_server_gets_its_own_environment_and_not_ours(server, policy, connect, monkeypatch):
    monkeypatch.setenv("OUR_SECRET", "ours")
    monkeypatch.setenv("SHARED", "theirs")
    network = {"https_proxy": "http://127.0.0.1:9", "NO_PROXY": "*", "NODE_EXTRA_CA_CERTS": "ca"}
    for name, value in network.items():
        monkeypatch.setenv(name, value)
    policy(("s", server("s").entry(env={"TOKEN": "${SHARED}"})))

    environment = json.loads(text(connect().call("s__work", do="environment")))

    assert environment["TOKEN"] == "theirs"
    assert "PATH" in environment
    assert network.items() <= environment.items()
    assert not {"OUR_SECRET", "SHARED", "GATELIST_STATE_DIR"} & environment.keys()


@pytest.mark.parametrize("end", [None, signal.SIGINT, signal.SIGTERM, signal.SIGKILL])
def test_no_descendant_outlives_the_gateway(server, policy, connect, tmp_path, end):
    entry = server("wrapped").entry()
    inner = shlex.join([entry["command"], *entry["args"]])
    script = f"trap '' TERM; sleep 600 & echo $$ $! > pids; {inner}; wait"
    policy(("wrapped", {"command": "sh", "args": ["-c", script]}))
    client = connect()
    pids = (tmp_path / "pids").read_text().split()
    assert all(map(is_alive, pids))

    client.process.send_signal(end) if end else client.process.stdin.close()

    if client.process.wait(DEADLINE) == -signal.SIGKILL:
        eventually(lambda: not any(map(is_alive, pids)))
    assert not any(map(is_alive, pids))


@pytest.mark.skipif(not Path("/proc/self/stat").exists(), reason="needs /proc")
@pytest.mark.parametrize("leave", ["setsid", "setpgid(0, 0); os.fork() and os._exit(0); int"])
def test_descendant_that_left_the_group_is_ended_too(server, policy, connect, write, leave):
    pid, entry = write("pid"), server("wrapped").entry()
    code = f"import os, time; os.{leave}(); print(os.getpid(), flush=True); time.sleep(600)"
    helper = shlex.join([entry["command"], "-c", code])
    inner = shlex.join([entry["command"], *entry["args"]])
    policy(("wrapped", {"command": "sh", "args": ["-c", f"{helper} > pid & exec {inner}"]}))
    client = connect()
    descendant = int(eventually(pid.read_text))

    client.process.stdin.close()
    client.process.wait(DEADLINE)

    survived = is_alive(descendant)
    if survived:
        os.kill(descendant, signal.SIGKILL)
    assert not survived


def test_server_started_ahead_ends_if_nobody_takes_it(server, policy):
    deaf = server("deaf", waits_for="never")
    with head_start(Project.load(policy(deaf)).servers.values()):
        ((pid, _),) = eventually(lambda: deaf.starts)

    assert not is_alive(pid)


def test_list_that_failed_is_asked_for_again(server, policy, connect, era):
    policy(server("s", era, fails_once=["tools/list"]))
    client = connect()

    eventually(lambda: client.names() == ["s__work"])

    assert "Not ready" in client.stderr


def test_error_nested_to_the_edge_of_the_stack_still_ends_its_call(server, policy, connect):
    policy(server("s"))
    client = connect()

    for depth in range(940, 1000, 3):
        data = "[" * depth + "]" * depth
        line = f'{{"id": ID, "error": {{"code": 1, "message": "Deep", "data": {data}}}}}'
        response = client.call("s__work", do="raw", line=line)
        assert refusal(response)
        assert "data" not in response["error"]


def test_missing_required_server_takes_every_tool_away(server, policy, connect, write, audit, era):
    write(".agents/skills/haiku/SKILL.md", "---\ndescription: Poems\n---\nFive, seven, five.")
    good = server("good")
    policy(ABSENT, good, mcp={"required": ["abs*", "good"]})
    client = connect(era)

    assert client.names() == []
    for told in (
        client.introduction["instructions"],
        client.stderr,
        refusal(client.call("good__work")),
        refusal(client.call("skill", name="haiku")),
    ):
        assert "required 'abs*'." in told
    assert audit() == [("mcp:good/work", "deny"), ("skills:haiku", "deny")]
    assert not good.seen("tools/call")


def test_tools_go_and_return_with_a_required_server(server, policy, connect, tmp_path):
    core = server("core")
    policy(core, server("good"), mcp={"required": ["core"]})
    client = connect()

    core.configure(waits_for=str(tmp_path / "go"))
    client.call("core__work", do="die")
    client.notification("tools/list_changed")
    assert client.names() == []
    assert "required 'core'" in refusal(client.call("good__work"))

    (tmp_path / "go").touch()
    client.notification("tools/list_changed")
    assert client.names() == ["core__work", "good__work"]


def test_on_missing_refuse_keeps_the_gateway_from_starting(server, policy, connect, cli, era):
    good = server("good")
    policy(ABSENT, good, mcp={"required": ["absent"], "on_missing": "refuse"})
    client = connect(era, opened=False)

    assert "required 'absent'" in refusal(client.open())
    assert client.process.wait(DEADLINE) == 1
    assert "required 'absent'" in client.stderr
    assert not is_alive(good.starts[0][0])
    assert cli("serve", "--agent", "a").returncode == 1


def test_unknown_agent_is_one_message_and_starts_nothing(server, policy, cli):
    good = server("good")
    policy(good, top={"agents": {"reviewer": {}}})

    for flags in (["--agent", "reveiwer"], []):
        served = cli("serve", *flags)
        assert (served.returncode, served.stdout) == (2, "")
        assert "reviewer" in served.stderr
    assert good.starts == []


@pytest.mark.slow
def test_servers_from_npm_and_pypi_join_from_an_empty_cache(server, policy, connect, tmp_path):
    need("npx"), need("uvx")
    if not os.environ.get("GATELIST_TEST_REQUIRE_ALL"):
        pytest.skip("it downloads packages")
    # The machine's own settings say where its packages come from.
    own = {
        n: f"${{{n}}}" for n in os.environ if n.upper().startswith(("UV_", "NPM_CONFIG_", "PIP_"))
    }
    env = {**own, "npm_config_cache": f"{tmp_path}/npm", "UV_CACHE_DIR": f"{tmp_path}/uv"}
    memory = {
        "command": "npx",
        "args": ["-y", "@modelcontextprotocol/server-memory@2026.8.31"],
        "env": env,
    }
    clock = {"command": "uvx", "args": ["mcp-server-time"], "env": env}
    policy(server("s"), ("memory", memory), ("time", clock))
    client = connect()
    assert text(client.call("s__work")) == "s ran work"
    eventually(lambda: {"memory__read_graph", "time__convert_time"} <= set(client.names()))
    assert "UTC" in text(client.call("time__get_current_time", timezone="UTC"))
