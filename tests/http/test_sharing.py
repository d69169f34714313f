"""Many clients, and many processes, before one policy."""

import json
import os
import socket
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, suppress
from urllib.parse import urlsplit

import httpx2
import pytest

from gatelist import Project
from gatelist.mcp import wire
from gatelist.state.approvals import Approvals
from gatelist.state.asks import Answer
from gatelist.state.audit import open_log
from gatelist.state.tokens import Tokens
from tests.gateway import client as stdio
from tests.http.gateway import Client, messages, served
from tests.mcp.fixtures import RawServer, eventually

LIMIT = 60


@pytest.fixture
def site(write, tmp_path):
    def site(**profile):
        server = RawServer(tmp_path, "s")
        write(
            "gatelist.yaml",
            json.dumps({"servers": {"s": server.entry()}, "agents": {"a": profile}}),
        )
        return server, Project.load(tmp_path).state_dir

    return site


def test_a_question_about_a_cancelled_call_is_put_to_no_other_client(site, tmp_path):
    server, state = site()
    question = {
        "jsonrpc": "2.0",
        "id": "late",
        "method": "elicitation/create",
        "params": {"message": "A's"},
    }
    with served(tmp_path) as gateway, ThreadPoolExecutor() as pool:
        one, other = (
            Client(gateway.url, Tokens(state).create("a")[0], elicitation={}).initialize()
            for _ in "AB"
        )
        pool.submit(one.send, "tools/call", {"name": "s__work", "arguments": {"do": "hang"}})
        eventually(lambda: server.seen("tools/call"))
        one.post(
            {"jsonrpc": "2.0", "method": "notifications/cancelled", "params": {"requestId": 1}}
        )
        eventually(lambda: server.seen("notifications/cancelled"))
        late = {"do": "slow", "lines": [f"{json.dumps(question)}\n"], "pause": 0.2}
        seen = list(messages(other.send("tools/call", {"name": "s__work", "arguments": late})))
        assert [each.get("method") for each in seen] == [None]
        eventually(
            lambda: any(each.get("id") == "late" and "error" in each for each in server.messages)
        )


@pytest.mark.parametrize("legacy", [True, False])
def test_a_call_whose_token_is_revoked_while_it_waits_does_not_run(site, tmp_path, legacy):
    server, state = site(rules=[{"pattern": "mcp:*", "action": "ask"}])
    approvals, (secret, _) = Approvals(state), Tokens(state).create("a")
    with served(tmp_path) as gateway, approvals.watching(), ThreadPoolExecutor() as pool:
        client = Client(gateway.url, secret)
        pool.submit(
            (client.initialize() if legacy else client).send, "tools/call", {"name": "s__work"}
        )
        (ask,) = eventually(approvals.waiting)
        Tokens(state).revoke(secret)
        approvals.answer(ask.id, Answer(True))
        (row,) = eventually(lambda: list(open_log(state).rows()))
    assert (row["verdict"], server.seen("tools/call")) == ("deny", [])


def test_large_bodies_have_a_total_and_small_ones_still_pass(site, tmp_path):
    site()
    with served(tmp_path, "--agent", "a") as gateway, ExitStack() as stack:
        address, client = urlsplit(gateway.url), Client(gateway.url)
        head = f"POST /mcp HTTP/1.1\r\nHost: {address.netloc}\r\nContent-Type: application/json\r\n"
        large = {"name": "s__work", "arguments": {"text": "x" * 100_000}}
        for _ in range(2):
            holder = stack.enter_context(socket.create_connection((address.hostname, address.port)))
            holder.sendall(f"{head}Content-Length: {wire.MAX_MESSAGE_BYTES}\r\n\r\n".encode())
        eventually(lambda: client.send("tools/call", large).status_code == 503)
        assert client.tools() == ["s__work"]
        stack.close()
        eventually(lambda: client.send("tools/call", large).status_code == 200)


@pytest.mark.skipif(not os.path.exists("/dev/full"), reason="there is no /dev/full")
def test_health_says_why_calls_are_refused_when_the_disk_is_full(site, tmp_path):
    _, state = site()
    state.mkdir(parents=True)
    (state / "audit.jsonl").symlink_to("/dev/full")
    with served(tmp_path, "--agent", "a") as gateway:
        assert Client(gateway.url).call("s__work")["isError"]
        health = httpx2.get(gateway.url.replace("/mcp", "/health"), trust_env=False)
    assert health.status_code == 503
    assert "No space left" in health.json()["status"]


@pytest.mark.parametrize("killing", [False, True])
def test_every_surface_races_for_one_limit(store, site, tmp_path, cli, killing):
    server, _ = site(limits=[{"pattern": "*", "calls": LIMIT, "per": "hour"}])
    event = json.dumps({"tool_name": "Bash", "tool_input": {"command": "ls"}})
    with ExitStack() as stack:
        gateways = [stdio.Client(tmp_path, ["--agent", "a"], "legacy", {}) for _ in range(3)]
        replicas = [stack.enter_context(served(tmp_path, "--agent", "a")) for _ in range(2)]
        for each in gateways:
            stack.callback(each.close)
            each.open()

        def by_http(replica, times):
            with suppress(httpx2.HTTPError):
                for number in range(times):
                    if killing and replica is replicas[0] and number == 3:
                        pool.submit(replica.process.kill)
                    Client(replica.url).call("s__work")

        for replica in replicas:
            Client(replica.url).tools()
        with ThreadPoolExecutor(12) as pool:
            hooks = [
                pool.submit(cli, "hook", "codex", "--agent", "a", stdin=event) for _ in range(4)
            ]
            racers = [
                pool.submit(lambda g=g: [g.call("s__work") for _ in range(25)]) for g in gateways
            ]
            racers += [pool.submit(by_http, replica, 15) for replica in replicas]
            for racer in racers:
                racer.result()
    ran = len(server.seen("tools/call")) + sum(not hook.result().returncode for hook in hooks)
    assert LIMIT - killing <= ran <= LIMIT
