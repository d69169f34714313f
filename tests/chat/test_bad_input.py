import json
import sys

import pytest

from gatelist.web.socket import MAX_FRAME_BYTES, MAX_QUEUED

POET = "agents: {poet: {skills: {disabled: [payroll]}}}"
GOOD = {"action": "chat", "agent_id": "poet", "text": "/skills"}
BAD_FRAMES = [
    "",
    "not JSON",
    "[]",
    "[" * 100_000,
    b"\xff\xfe",
    '{"action": "chat", "agent_id": "poet", "text": "\\ud800"}',
    *(
        json.dumps(GOOD | change)
        for change in [
            {"action": "shout"},
            {"text": 7},
            {"text": " "},
            {"text": "x" * MAX_FRAME_BYTES},
            {"agent_id": None},
            {"agent_id": ""},
            {"agent_id": "nul\0"},
            {"tools": 3},
            {"tool": ["read"]},
            {"session_id": "../\0"},
            {"channel": "nowhere"},
        ]
    ),
]


def test_each_bad_frame_gets_an_error_and_the_socket_stays_usable(start):
    client = start(POET)
    for frame in BAD_FRAMES:
        client.websocket.send(frame)
        assert [each["type"] for each in client.until()] == ["error", "done"], frame[:80]
    assert client.chat("poet", "/skills").errors == []


def test_frames_sent_together_are_answered_in_order(start):
    client = start(POET)
    for frame in (json.dumps(GOOD), "{", json.dumps(GOOD)):
        client.websocket.send(frame)
    assert [bool(client.until().errors) for _ in range(3)] == [False, True, False]


def test_frames_past_the_queues_limit_are_refused_in_their_turn(start, model):
    model.play([{"tool": "list"}])
    client = start("agents: {poet: {rules: [{pattern: 'tools:list', action: ask}]}}")
    client.send("chat", agent_id="poet", text="go", can_answer=True)
    ask = client.until("ask")[-1]
    for _ in range(MAX_QUEUED + 1):
        client.send("list", agent_id="poet")
    client.send("answer", id=ask["id"], approved=True)
    assert client.until().verdicts == [("tools:list", "allow")]
    refused = [bool(client.until().errors) for _ in range(MAX_QUEUED + 1)]
    assert refused == [False] * MAX_QUEUED + [True]


@pytest.mark.parametrize(
    ("name", "cause"),
    [
        (None, "No model is set"),
        ("anthropic:some-model", "ANTHROPIC_API_KEY"),
        ("nobody:some-model", "nobody"),
        ("test", "not a model"),
    ],
)
def test_unusable_model_is_named_and_the_skill_gate_still_works(
    start, model, skills, monkeypatch, name, cause
):
    monkeypatch.delenv("ANTHROPIC_API_KEY")
    monkeypatch.delenv("ANTHROPIC_AUTH_TOKEN", raising=False)
    client = start(POET, model=name)
    frames = client.chat("poet", "/skill haiku")
    assert cause in frames.errors[0]
    assert frames.texts("assistant") == model.requests == []
    assert client.chat("poet", "/skill payroll").texts("system")[0].startswith("[error] skill")


def test_without_the_chat_extra_the_gate_answers_and_a_chat_says_how_to_install(
    start, skills, monkeypatch
):
    monkeypatch.setitem(sys.modules, "pydantic_ai", None)
    client = start(POET)
    assert client.chat("poet", "/skill payroll").texts("system")[0].startswith("[error] skill")
    assert "pip install '.[chat]'" in client.chat("poet").errors[0]
