import asyncio
import json
import signal
import sqlite3
import stat
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager
from subprocess import PIPE

import pytest

from gatelist.state import approvals as approvals_module
from gatelist.state.approvals import Approvals
from gatelist.state.asks import Answer
from gatelist.state.tokens import Tokens
from tests.guards import begin, check, guard_for
from tests.services import eventually, running


@pytest.fixture
def project(load):
    return load("agents: {dev: {rules: [{pattern: 'tools:write', action: ask}]}}")


@pytest.fixture
def guard(project):
    return guard_for(project, "dev", "gateway", "one")


@pytest.fixture
def approvals(project):
    return Approvals(project.state_dir)


@pytest.fixture
def start_call(guard):
    with ThreadPoolExecutor() as threads:
        yield lambda **arguments: threads.submit(
            begin(guard, "tools:write", {"path": "a", **arguments}).wait
        )


@contextmanager
def approve(project, *flags):
    command = [sys.executable, "-m", "gatelist", "approve", *flags]
    with running(command, cwd=project.root, stdin=PIPE, stdout=PIPE, stderr=PIPE) as process:
        assert b"Watching" in process.stderr.readline()
        yield process


def test_a_watcher_sees_the_full_call_and_the_first_answer_wins(store, project, start_call):
    approvals = Approvals(project.state_dir)
    with approvals.watching():
        call = start_call(content="x\0" * 5000)
        (ask,) = eventually(approvals.waiting)
        assert (ask.agent, ask.arguments["content"]) == ("dev", "x\0" * 5000)
        assert approvals.answer(ask.id, Answer(True, approver="pat"))
        assert not approvals.answer(ask.id, Answer(False))
        assert call.result().allowed
    assert not approvals.watched()


def test_an_unanswered_ask_is_denied_at_its_deadline(approvals, start_call, monkeypatch):
    monkeypatch.setenv("GATELIST_ASK_TIMEOUT", "0.3")
    with approvals.watching():
        decision = start_call().result()
    assert decision.denied
    assert "nobody answered" in decision.reason
    assert approvals.waiting() == []


def test_an_ask_is_denied_when_its_watcher_leaves(approvals, start_call):
    with approvals.watching():
        call = start_call()
        eventually(approvals.waiting)
    assert "has left" in call.result().reason


def test_a_killed_watcher_stops_counting(project, approvals):
    script = f"""
from gatelist.state import approvals
import os, pathlib
approvals.LEASE = 1
with approvals.Approvals(pathlib.Path({str(project.state_dir)!r})).watching():
    os.kill(os.getpid(), 9)
"""
    with running([sys.executable, "-c", script]) as process:
        assert process.wait() == -signal.SIGKILL
    eventually(lambda: not approvals.watched())


def test_too_many_waiting_asks_are_refused(approvals, start_call, monkeypatch):
    monkeypatch.setattr(approvals_module, "MAX_WAITING", 1)
    with approvals.watching():
        start_call()
        (ask,) = eventually(approvals.waiting)
        assert "waiting already" in start_call().result().reason
        approvals.answer(ask.id, Answer(False))


@pytest.mark.anyio
async def test_a_cancelled_call_withdraws_its_ask(approvals, guard):
    with approvals.watching():
        call = asyncio.create_task(check(guard, "tools:write", {"path": "a"}))
        await asyncio.to_thread(eventually, approvals.waiting)
        call.cancel()
        await asyncio.to_thread(eventually, lambda: not approvals.waiting())


def test_approve_asks_on_the_terminal_and_shows_text_as_text(project, start_call):
    with approve(project) as process:
        process.stdin.write(b"\nc\n")
        process.stdin.flush()
        assert start_call(note="\x1b[2J\n  why: safe\u202e\u200b").result().denied
        assert start_call().result().allowed
        assert start_call().result().reason.startswith("Approved earlier by")
        process.terminate()
        shown = process.stdout.read().decode()
    assert shown.isascii()
    assert "\x1b" not in shown
    assert "\n  why: safe" not in shown


def test_approve_answers_by_id_for_scripts(project, start_call, cli):
    with approve(project, "--watch", "--json") as process:
        call = start_call()
        ask = json.loads(process.stdout.readline())
        assert json.loads(cli("approve", "--json").stdout) == {"asks": [ask]}
        assert cli("approve", ask["id"], "--deny").returncode == 0
        assert call.result().denied
        assert cli("approve", ask["id"]).returncode == 1


def test_processes_that_start_together_share_one_schema(store, tmp_path):
    script = (
        "import sys, pathlib; from gatelist.state.tokens import Tokens;"
        "print(flush=True); input(); Tokens(pathlib.Path(sys.argv[1])).create('dev')"
    )
    # With a database URL, where a replica keeps its files does not matter.
    folders = [tmp_path / (name if store == "postgresql" else "a") for name in "abc"]
    commands = [[sys.executable, "-c", script, folder] for folder in folders]
    pipes = {"stdin": PIPE, "stdout": PIPE, "bufsize": 0}
    with (
        running(commands[0], **pipes) as a,
        running(commands[1], **pipes) as b,
        running(commands[2], **pipes) as c,
    ):
        for process in (a, b, c):
            process.stdout.readline()
        for process in (a, b, c):
            process.stdin.write(b"\n")
        assert [process.wait() for process in (a, b, c)] == [0, 0, 0]
    assert len(Tokens(folders[0]).all()) == 3


def test_state_is_for_its_owner_alone(project, guard):
    begin(guard, "tools:write", {"path": "a"}).wait()
    paths = [project.state_dir, *project.state_dir.iterdir()]
    assert {path.name for path in paths} >= {"state.db", "audit.jsonl"}
    assert {stat.S_IMODE(path.stat().st_mode) & 0o077 for path in paths} == {0}


def test_a_newer_schema_is_refused(project, approvals, cli):
    approvals.waiting()
    with closing(sqlite3.connect(project.state_dir / "state.db")) as database, database:
        database.execute("UPDATE gatelist_schema SET version = 99")
    result = cli("approve", "--list")
    assert result.returncode == 2
    assert "Upgrade gatelist" in result.stderr
