"""An ask whose call can no longer take an answer is withdrawn."""

import json
import signal
import sys
from contextlib import contextmanager
from subprocess import PIPE

import pytest

from gatelist.state.approvals import Approvals
from gatelist.state.asks import Answer
from tests.services import eventually, running

GATELIST = [sys.executable, "-m", "gatelist"]
EVENT = {"tool_name": "Bash", "tool_input": {"command": "touch ran"}}


@pytest.fixture
def project(load):
    return load("agents: {dev: {rules: [{pattern: '*', action: ask}]}}")


@contextmanager
def asking(project, approvals, command, message):
    with (
        approvals.watching(),
        running(command, cwd=project.root, stdin=PIPE, stdout=PIPE) as process,
    ):
        process.stdin.write(json.dumps(message).encode() + b"\n")
        process.stdin.close()
        (ask,) = eventually(approvals.waiting)
        yield process, ask


LIBRARY = [
    sys.executable,
    "-c",
    "from gatelist.adapters.gate import Gate; gate = Gate('dev');"
    "gate.check_blocking(gate.tool('read'), {'path': 'a'})",
]


def test_a_killed_process_leaves_no_ask(store, project):
    approvals = Approvals(project.state_dir)
    with asking(project, approvals, LIBRARY, {}) as (process, ask):
        process.kill()
        process.wait()
        assert approvals.waiting() == []
        assert not approvals.answer(ask.id, Answer(True))


def test_an_answer_that_no_call_takes_is_not_accepted(store, project):
    """A stopped process is as one killed on another machine: its lock tells nothing."""
    approvals = Approvals(project.state_dir)
    with asking(project, approvals, LIBRARY, {}) as (process, ask):
        process.send_signal(signal.SIGSTOP)
        accepted = approvals.answer(ask.id, Answer(True))
        process.kill()
    assert not accepted
