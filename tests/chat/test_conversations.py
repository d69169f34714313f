import json
import threading

import pytest

from gatelist import GatelistError, Project
from gatelist.chat.service import ChatMessage, ChatService
from gatelist.chat.store import Conversations
from gatelist.reloading import Reloader
from gatelist.state.database import open_database, turns
from tests.chat.client import Frames, connected

AGENTS = "agents: {guest: {tools: {allowed: [read]}, agents: {disabled: ['*']}}, admin: {}}"
ASKING = "agents: {a: {rules: [{pattern: 'tools:write', action: ask}]}}"
WRITE = {"tool": "write", "args": {"path": "out.txt", "content": "hello"}}


def assert_every_call_has_one_result(request):
    messages = request.body["messages"]
    calls = [call["id"] for message in messages for call in message.get("tool_calls", ())]
    assert calls
    assert calls == [message["tool_call_id"] for message in messages if message["role"] == "tool"]


def test_conversation_stays_with_its_agent_on_any_socket(start, model):
    client = start(AGENTS)
    session = client.chat("guest", "my name is Kim").session
    with connected(client.address) as other:
        frames = other.chat("admin", "who am I", session_id=session)
    assert frames.of("session", agent_id="guest")
    assert "stays with agent 'guest'" in frames.texts("system")[0]
    assert model.requests[1].tools == ["read"]
    assert model.requests[1].user == "my name is Kim\nwho am I"


def test_conversation_stays_on_its_channel(start, model):
    client = start("channels: {slack: {tools: {allowed: [read]}}}\nagents: {a: {}}")
    client.chat("a", session_id="mine", channel="slack")
    client.chat("a", session_id="mine")
    assert model.requests[1].tools == ["read"]


def test_unknown_agent_is_an_error_that_binds_nothing(start, model):
    client = start(AGENTS)
    assert "Did you mean 'guest'?" in client.chat("geust", session_id="s").errors[0]
    assert client.chat("guest", session_id="s").texts("assistant") == ["done"]


def test_provider_error_loses_neither_earlier_turns_nor_finished_calls(start, model):
    model.play([{"text": "first answer"}, WRITE, {"status": 400}])
    client = start(AGENTS)
    session = client.chat("admin", "one").session
    assert "scripted failure" in client.chat("admin", "two", session_id=session).errors[0]
    assert client.chat("admin", "three", session_id=session).texts("assistant") == ["done"]
    last = model.requests[-1]
    assert "first answer" in last.text
    assert last.user == "one\ntwo\nthree"
    assert "out.txt" in last.results[0]
    assert_every_call_has_one_result(last)


def test_socket_dropped_during_an_ask_runs_nothing_and_can_be_resumed(start, model, tmp_path):
    model.play([{"text": "first answer"}, {"calls": [{"tool": "list"}, WRITE]}])
    client = start(ASKING)
    with connected(client.address) as doomed:
        session = doomed.chat("a", "one").session
        doomed.send("chat", agent_id="a", text="two", session_id=session, can_answer=True)
        assert doomed.until("ask").of("ask")
    assert client.chat("a", "three", session_id=session).texts("assistant") == ["done"]
    assert not (tmp_path / "out.txt").exists()
    assert "first answer" in model.requests[-1].text
    assert "gatelist.yaml" in model.requests[-1].results[0]
    assert_every_call_has_one_result(model.requests[-1])


def test_cancel_ends_a_turn_that_waits_for_the_model(start, model):
    release = threading.Event()
    model.play([{"text": "too late", "after": release}])
    client = start(AGENTS)
    client.send("chat", agent_id="guest", text="one", session_id="s")
    model.wait_for_requests(1)
    client.send("cancel")
    assert [frame["type"] for frame in client.until()] == ["session", "cancelled", "done"]
    release.set()
    assert client.chat("guest", "two", session_id="s").texts("assistant") == ["done"]


def test_cancel_right_behind_its_chat_frame_is_not_lost(start, model):
    release = threading.Event()
    model.play([{"text": "too late", "after": release}])
    client = start(AGENTS)
    client.send("chat", agent_id="guest", text="one")
    client.send("cancel")
    assert client.until().of("cancelled")
    release.set()


@pytest.mark.anyio
async def test_delegates_share_the_limit_on_steps(policy, model):
    hand_over = {"tool": "delegate", "args": {"agent": "b", "task": "look"}}
    model.play([{"tool": "list"}] * 3 + [hand_over] + [{"tool": "list"}] * 2)
    async with ChatService(Reloader(policy("agents: {a: {}, b: {}}")), max_steps=3) as chat:
        for sent in (3, 6):
            frames = Frames()
            await chat.answer(ChatMessage("a", "go", "s"), frames.append)
            assert "limit of 3 steps" in frames.errors[0]
            assert len(model.requests) == sent
        await chat.answer(ChatMessage("a", "go on", "s"), frames.append)
    assert frames.texts("assistant") == ["done"]
    assert all("gatelist.yaml" in result for result in model.requests[-1].results[:3])
    assert_every_call_has_one_result(model.requests[-1])


@pytest.mark.usefixtures("store")
def test_transcript_holds_what_the_person_saw(start, model, tmp_path):
    model.play([{"tool": "list"}, {"text": "listed"}])
    frames = start(AGENTS).chat("admin", "  list\nthe files ")
    store = Conversations(Project.load(tmp_path).state_dir)
    assert [(each.id, each.title) for each in store.newest()] == [
        (frames.session, "list the files")
    ]
    assert store.newest("guest") == []
    assert store.transcript(frames.session) == [
        {"type": "message", "role": "user", "text": "  list\nthe files "},
        *(frame for frame in frames if frame["type"] not in ("session", "delta", "done")),
    ]


def test_turn_stored_by_a_newer_gatelist_is_refused(load):
    project = load("agents: {a: {}}")
    newer = turns.insert().values(conversation="s", record=json.dumps({"v": 2}))
    open_database(project.state_dir).run(newer)
    with pytest.raises(GatelistError, match="Upgrade gatelist"):
        Conversations(project.state_dir).transcript("s")


def test_frame_without_an_agent_goes_to_its_conversations_or_else_the_default(start):
    client = start("default_agent: a\nagents: {a: {}, b: {}}")
    client.chat("b", "/skills", session_id="known")
    for fields, agent in [({}, "a"), ({"session_id": "known"}, "b")]:
        client.send("chat", text="/skills", **fields)
        assert client.until().texts("system") == [f"{agent} has no skills."]
