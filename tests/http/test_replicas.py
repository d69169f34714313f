"""Two replicas behind nginx, sharing PostgreSQL and nothing else."""

import itertools
import json
import os
import re
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, suppress
from pathlib import Path
from types import SimpleNamespace
from urllib.parse import urlsplit

import httpx2
import pytest

from gatelist.state.approvals import Approvals
from gatelist.state.audit import open_log
from gatelist.state.tokens import Tokens
from tests.http.gateway import Client, served
from tests.http.upstreams import STDIO_FIXTURE
from tests.services import eventually, free_port, is_listening, need, running

POLICY = {
    "servers": {"shop": STDIO_FIXTURE},
    "agents": {
        "clerk": {
            "mcp": {"disabled": ["shop/erase"]},
            "rules": [
                {"pattern": "mcp:shop/record", "when": {"args": {"mark": "ask*"}}, "action": "ask"},
                {"pattern": "mcp:shop/record", "when": {"args": {"mark": "no*"}}, "action": "deny"},
            ],
        }
    },
}


def nginx_configuration(port, replicas):
    """The manual's own, with this test's addresses."""
    manual = (Path(__file__).parents[2] / "docs" / "deployment.md").read_text()
    site = re.search(r"```nginx\n(.*?)```", manual, re.DOTALL)[1]
    site = site.replace("listen 8080", f"listen 127.0.0.1:{port}")
    for number, replica in enumerate(replicas, 1):
        site = site.replace(f"gate{number}.internal:8800", urlsplit(replica.url).netloc)
    kinds = ("client_body", "proxy", "fastcgi", "uwsgi", "scgi")
    folders = "".join(f"{kind}_temp_path {kind};" for kind in kinds)
    main = "daemon off; master_process off; pid nginx.pid; events {}"
    if os.geteuid() == 0:  # It would look for a group that not every system has.
        main = f"user root; {main}"
    return f"{main} http {{ access_log off; {folders} {site} }}"


@pytest.fixture
def site(postgres, write, tmp_path, monkeypatch):
    nginx = need("nginx")
    monkeypatch.setenv("GATELIST_DATABASE_URL", postgres.new_database())
    roots = [write(f"{name}/gatelist.yaml", json.dumps(POLICY)).parent for name in ("a", "b")]
    with ExitStack() as stack:
        replicas = [
            stack.enter_context(served(root, env={"GATELIST_STATE_DIR": f"{root}-state"}))
            for root in roots
        ]
        port = free_port()
        configuration = write("nginx.conf", nginx_configuration(port, replicas))
        command = [nginx, "-p", tmp_path, "-e", "stderr", "-c", configuration]
        proxy = stack.enter_context(running(command))
        eventually(lambda: is_listening(port) or proxy.poll() is not None)
        assert proxy.poll() is None
        yield SimpleNamespace(
            url=f"http://127.0.0.1:{port}/mcp",
            replicas=replicas,
            roots=roots,
            token=Tokens(tmp_path).create("clerk")[0],
            journal=write("journal"),
        )


def test_an_ask_raised_on_one_replica_is_answered_through_the_other(site, cli, tmp_path):
    first, second = (Client(each.url, site.token, elicitation={}) for each in site.replicas)
    params = {"name": "shop__record", "arguments": {"journal": str(site.journal), "mark": "ask-1"}}
    asked = first.result("tools/call", params)
    answers = {name: {"action": "accept"} for name in asked["inputRequests"]}
    retry = {**params, "requestState": asked["requestState"], "inputResponses": answers}
    assert not second.result("tools/call", retry).get("isError")
    assert "error" in first.send("tools/call", retry).json()

    approvals, cannot_ask = Approvals(tmp_path), Client(site.replicas[0].url, site.token)
    with approvals.watching(), ThreadPoolExecutor() as threads:
        call = threads.submit(
            cannot_ask.call, "shop__record", journal=str(site.journal), mark="ask-2"
        )
        (ask,) = eventually(approvals.waiting)
        assert cli("approve", ask.id, cwd=site.roots[1]).returncode == 0
        assert not call.result().get("isError")
    assert site.journal.read_text() == "record ask-1\nrecord ask-2\n"


def test_a_legacy_client_keeps_to_its_replica(site):
    client = Client(site.url, site.token).initialize()
    assert [client.result("ping") for _ in range(6)] == [{}] * 6


def test_a_replica_killed_under_load_lets_no_denied_or_unlogged_call_run(site, tmp_path):
    numbers, stop = itertools.count(), threading.Event()

    def load():
        client = Client(site.url, site.token)
        while not stop.is_set():
            for tool, word in [("record", "yes"), ("record", "no"), ("erase", "no")]:
                arguments = {"journal": str(site.journal), "mark": f"{word}-{next(numbers)}"}
                with suppress(httpx2.TransportError):
                    client.send("tools/call", {"name": f"shop__{tool}", "arguments": arguments})

    def ran():
        return [line.split()[1] for line in site.journal.read_text().splitlines()]

    for replica in site.replicas:
        Client(replica.url, site.token).tools()
    with ThreadPoolExecutor(8) as threads:
        callers = [threads.submit(load) for _ in range(8)]
        try:
            eventually(lambda: len(ran()) > 50)
            site.replicas[0].process.kill()
            at_the_kill = len(ran())
            eventually(lambda: len(ran()) > at_the_kill + 50)
        finally:
            stop.set()
    assert [caller.result() for caller in callers] == [None] * 8
    marks = ran()
    rows = list(open_log(tmp_path).rows())
    assert all(mark.startswith("yes") for mark in marks)
    assert len(set(marks)) == len(marks)
    assert set(marks) <= {row["arguments"]["mark"] for row in rows if row["verdict"] == "allow"}
    assert any(row["verdict"] == "deny" for row in rows)


def test_no_call_runs_while_the_database_is_down(postgres, load, write, monkeypatch):
    url, journal = postgres.new_database(), write("journal")
    monkeypatch.setenv("GATELIST_DATABASE_URL", url)
    with served(load(json.dumps(POLICY)).root, "--agent", "clerk") as gateway:
        client, health = Client(gateway.url), gateway.url.replace("/mcp", "/health")
        client.call("shop__record", journal=str(journal), mark="before")
        with postgres.outage(url):
            assert client.call("shop__record", journal=str(journal), mark="during")["isError"]
            assert httpx2.get(health, timeout=60).status_code == 503
        client.call("shop__record", journal=str(journal), mark="after")
    assert journal.read_text() == "record before\nrecord after\n"
