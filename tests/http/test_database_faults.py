"""A real PostgreSQL that freezes, restarts, or stands behind PgBouncer."""

import json
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from subprocess import PIPE

import httpx2
import pytest

from gatelist.state.approvals import Approvals
from gatelist.state.audit import open_log
from gatelist.state.database import DatabaseError
from gatelist.state.tokens import Tokens
from tests.http.gateway import Client, served
from tests.http.upstreams import STDIO_FIXTURE
from tests.services import eventually, pgbouncer, postgres_server, running

POLICY = json.dumps({"servers": {"shop": STDIO_FIXTURE}, "agents": {"clerk": {}}})


@pytest.fixture(scope="module")
def postgres():
    """One of its own, as these tests stop it."""
    with postgres_server() as server:
        yield server


@pytest.fixture(params=["direct", "pgbouncer"])
def url(request, postgres, monkeypatch):
    url = postgres.new_database()
    with ExitStack() as stack:
        if request.param == "pgbouncer":
            port = stack.enter_context(pgbouncer(postgres))
            url = url.replace(f":{postgres.port}/", f":{port}/")
        monkeypatch.setenv("GATELIST_DATABASE_URL", url)
        yield url


def test_statements_that_repeat_on_many_connections_all_commit(url, tmp_path):
    tokens = Tokens(tmp_path)
    with ThreadPoolExecutor(4) as threads:
        secrets = list(threads.map(lambda _: tokens.create("clerk")[0], range(60)))
        assert {token.agent for token in threads.map(tokens.find, secrets)} == {"clerk"}


def test_calls_are_refused_while_it_is_frozen_and_run_once_it_wakes(url, postgres, load, write):
    project, journal = load(POLICY), write("journal")
    with served(project.root, "--agent", "clerk") as gateway, ThreadPoolExecutor(40) as threads:

        def record(mark):
            return Client(gateway.url).call("shop__record", journal=str(journal), mark=mark)

        record("before")
        with postgres.frozen():
            refusals = list(threads.map(record, ["during"] * 40))
            health = httpx2.get(gateway.url.replace("/mcp", "/health"), timeout=60)
        eventually(lambda: not record("after").get("isError"))

    assert all(refusal["isError"] for refusal in refusals)
    assert health.status_code == 503
    assert journal.read_text() == "record before\nrecord after\n"
    allowed = [row for row in open_log(project.state_dir).rows() if row["verdict"] == "allow"]
    assert [row["arguments"]["mark"] for row in allowed] == ["before", "after"]


def test_a_statement_that_gave_up_on_a_lock_does_not_commit_later(postgres, tmp_path, monkeypatch):
    import psycopg

    monkeypatch.setenv("GATELIST_DATABASE_URL", url := postgres.new_database())
    tokens = Tokens(tmp_path)
    tokens.all()
    with psycopg.connect(url) as other:
        other.execute("LOCK TABLE gatelist_tokens")
        with pytest.raises(DatabaseError, match="did not answer within 3 s"):
            tokens.create("late")

    assert tokens.all() == []


def test_watchers_outlast_a_restart(postgres, load, monkeypatch):
    monkeypatch.setenv("GATELIST_DATABASE_URL", postgres.new_database())
    project = load("agents: {clerk: {}}")
    approvals, gatelist = Approvals(project.state_dir), [sys.executable, "-m", "gatelist"]
    options = {"cwd": project.root, "stdout": PIPE, "stderr": PIPE, "text": True}

    def log_a_call(word):
        call = ["call", "clerk", "tools:glob", "--args", json.dumps({"pattern": word})]
        with running([*gatelist, *call], **options) as process:
            process.communicate()

    log_a_call("before")
    with (
        running([*gatelist, "log", "--follow"], **options) as follower,
        running([*gatelist, "approve", "--watch"], **options) as watcher,
    ):
        assert "before" in follower.stdout.readline()
        assert "Watching" in watcher.stderr.readline()

        postgres.stop()
        for process in (follower, watcher):
            assert any("Trying again" in line for line in process.stderr)
        postgres.start()

        log_a_call("after")
        assert "after" in follower.stdout.readline()
        assert any("is back" in line for line in watcher.stderr)
        eventually(approvals.watched)
