"""What the release stored opens whole. The tokens sign in in test_routes.py."""

import json

import pytest

from gatelist.adapters.gate import Answer, Gate
from tests.compat.exchanges import CONVERSATION
from tests.compat.workspace import RELEASED, gatelist, hook, report


def holds(new, old):
    """Whether each record of `old` is in `new`, in order, with all of its values."""
    return len(new) == len(old) and all(
        before.items() <= after.items() for before, after in zip(old, new, strict=True)
    )


def test_policy_passes_its_own_tests(space):
    outcome = gatelist("test")
    assert outcome.code == 0, outcome
    assert str((space.root / "gatelist.yaml").read_text().count("expect:")) in outcome.out


def test_lock_passes_what_it_pinned_and_holds_back_what_changed(space):
    assert gatelist("pin", "--check").code == 0
    assert gatelist("call", "devops", "mcp:notes/find").code == 0
    (space.root / "changed").touch()
    assert gatelist("pin", "--check").code == 1
    assert gatelist("call", "devops", "mcp:notes/find").code == 1
    assert gatelist("call", "devops", "mcp:notes/add").code == 0


def test_log_prints_every_row_and_takes_more(space, stored):
    rows = list(map(json.loads, space.filled(RELEASED / "state/audit.jsonl").splitlines()))
    assert holds(gatelist("log", "--json").documents, rows)
    printed = gatelist("log").out
    assert all(row["key"] in printed for row in rows)
    denied = [row for row in rows if row["verdict"] == "deny"]
    assert holds(gatelist("log", "--verdict", "deny", "--json").documents, denied)

    assert gatelist("call", "devops", "skills:haiku").code == 0
    assert holds(gatelist("log", "--json").documents, [*rows, {"key": "skills:haiku"}])


def test_tokens_are_listed_as_they_were(stored):
    assert holds(report("token", "list")["tokens"], stored["listed"]["tokens"])


def test_waiting_ask_is_shown_and_can_be_answered(stored):
    ask = {"id": stored["ask"], "agent": "devops", "arguments": {"command": "git push origin"}}
    assert holds(report("approve", "--list")["asks"], [ask])
    assert report("approve", stored["ask"])["accepted"]
    assert report("approve", "--list")["asks"] == []


@pytest.mark.parametrize(("conversation", "verdict"), [("approved", "allow"), ("other", "deny")])
def test_approval_stands_for_its_conversation_only(conversation, verdict, stored):
    gate = Gate("devops", conversation=conversation, asker=lambda _: Answer(False))
    assert gate.check_blocking(gate.tool("bash"), {"command": "git push -f"}).verdict == verdict


def test_conversation_resumes_with_its_messages_agent_and_channel(stored, model):
    pytest.importorskip("pydantic_ai")
    assert CONVERSATION in gatelist("chat", "--list").out
    model.play([{"text": "Welcome back."}])
    outcome = gatelist("chat", "--resume", CONVERSATION, "-p", "Go on.")
    assert (outcome.code, outcome.out.strip()) == (0, "Welcome back."), outcome
    (request,) = model.requests
    said = [each for each in request.body["messages"] if each["role"] in ("user", "assistant")]
    assert [each["content"] for each in said if each.get("content")] == [
        "Read the note, café ☕.",
        "It has four words.",
        "Now the secrets.",
        "I may not.",
        "Go on.",
    ]
    read, refused = request.results
    assert "words of the note" in read
    assert "No secrets." in refused
    assert "write" in request.tools
    assert "bash" not in request.tools


@pytest.mark.parametrize("caller", [{}, {"agent_id": "a1", "agent_type": "builder"}])
def test_hook_remembers_that_a_conversation_began_as_the_reviewer(caller, space, stored):
    call = {"tool_name": "Bash", "tool_input": {"command": "ls"}, "cwd": str(space.root), **caller}
    assert hook("claude", session_id="new", **call).code == 0
    outcome = hook("claude", session_id="begun", **call)
    assert outcome.code == 2
    assert "tools:bash is denied" in outcome.err
