"""Who gets a chat's ask: its own person, the project's watchers, or both."""

import pytest

from gatelist import Project
from gatelist.state.approvals import Approvals
from gatelist.state.asks import Answer
from tests.chat.client import DEADLINE
from tests.chat.terminals import chatting, terminal
from tests.services import eventually

WRITE = {"tool": "write", "args": {"path": "out.txt", "content": "hello"}}
ASKING = "agents: {clerk: {rules: [{pattern: 'tools:write', action: ask}]}}"


@pytest.fixture
def approvals(policy):
    return Approvals(Project.load(policy(ASKING)).state_dir)


def answer_as_watcher(approvals, approved=True):
    with approvals.watching():
        eventually(approvals.waiting)
        (ask,) = approvals.waiting()
        assert (ask.surface, ask.key, ask.arguments) == ("chat", "tools:write", WRITE["args"])
        assert approvals.answer(ask.id, Answer(approved, approver="Kim"))


@pytest.mark.parametrize("approved", [True, False])
def test_ask_goes_to_the_person_with_the_whole_call(start, model, tmp_path, approved):
    model.play([WRITE])
    frames = start(ASKING).chat("clerk", answers=[approved])
    (ask,) = frames.of("ask", key="tools:write", arguments=WRITE["args"])
    assert frames.of("ask_closed", id=ask["id"], approved=approved)
    assert (tmp_path / "out.txt").exists() == approved


def test_approval_for_the_conversation_ends_with_it(start, model):
    client = start(ASKING)
    model.play([WRITE, WRITE, {"text": "ok"}, WRITE, {"text": "ok"}, WRITE])
    first = client.chat("clerk", answers=["conversation"])
    assert first.verdicts == [("tools:write", "allow")] * 2
    assert client.chat("clerk", session_id=first.session).verdicts == [("tools:write", "allow")]
    assert client.chat("clerk", answers=[False]).verdicts == [("tools:write", "deny")]


def test_unanswered_ask_is_denied_in_the_end(start, model, monkeypatch):
    monkeypatch.setenv("GATELIST_ASK_TIMEOUT", "0.01")
    model.play([WRITE])
    client = start(ASKING)
    client.send("chat", agent_id="clerk", text="go", can_answer=True)
    (result,) = client.until().of("tool_result", verdict="deny")
    assert "Nobody approved" in result["reason"]


def test_client_that_cannot_answer_is_not_waited_for(start, model):
    model.play([WRITE])
    frames = start(ASKING).chat("clerk")
    assert frames.of("ask") == []
    assert "nobody is watching" in frames.of("tool_result", verdict="deny")[0]["reason"]


@pytest.mark.parametrize("approved", [True, False])
def test_watcher_who_comes_late_answers_a_sockets_ask(start, model, approvals, tmp_path, approved):
    model.play([WRITE])
    client = start(ASKING)
    client.send("chat", agent_id="clerk", text="go", can_answer=True)
    ask = client.until("ask")[-1]
    answer_as_watcher(approvals, approved)
    assert client.until().of("ask_closed", id=ask["id"], approved=approved, approver="Kim")
    assert (tmp_path / "out.txt").exists() == approved


@pytest.mark.parametrize("action", ["answer", "cancel"])
def test_ask_that_its_own_chat_closes_is_withdrawn_from_watchers(start, model, approvals, action):
    model.play([WRITE])
    client = start(ASKING)
    with approvals.watching():
        client.send("chat", agent_id="clerk", text="go", can_answer=True)
        id = client.until("ask")[-1]["id"]
        eventually(lambda: [ask.id for ask in approvals.waiting()] == [id])
        client.send(action, **({"id": id, "approved": False} if action == "answer" else {}))
        assert client.until().of("ask_closed", id=id, approved=False)
        assert approvals.waiting() == []


def test_script_waits_for_a_watcher(model, approvals, tmp_path):
    model.play([WRITE])
    with approvals.watching(), chatting(tmp_path, "clerk", "-p", "go") as process:
        answer_as_watcher(approvals)
        assert process.wait(DEADLINE) == 0
    assert (tmp_path / "out.txt").read_text() == "hello"


def test_watcher_answers_a_terminals_ask(model, approvals, tmp_path):
    model.play([WRITE, {"text": "All written."}])
    with terminal(tmp_path, "clerk") as (type_after, _):
        type_after(["clerk>"], "go\r")
        type_after(["Approve?"], "")
        answer_as_watcher(approvals)
        type_after(["approved by Kim", "All written.", "clerk>"], "/exit\r")
    assert (tmp_path / "out.txt").read_text() == "hello"
