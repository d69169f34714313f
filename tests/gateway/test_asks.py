"""An ask reaches the person at the client, and only their answer to that very call lifts it."""

import json

import pytest

from gatelist import Project
from gatelist.state.approvals import Approvals
from gatelist.state.asks import Answer
from tests.gateway.client import ACCEPT, ELICITATION, refusal, text
from tests.mcp.fixtures import eventually

ASK = {"pattern": "mcp:bank/pay", "action": "ask", "reason": "Payments need a yes."}
CALL = {"name": "bank__pay", "arguments": {"amount": 5}}


@pytest.fixture
def bank(server, policy):
    bank = server("bank", tools=["pay", "look"])
    policy(bank, rules=[ASK])
    return bank


def approval(first):
    """What a retry carries to approve the ask in this `input_required` response."""
    (name,) = first["result"]["inputRequests"]
    return {"inputResponses": {name: ACCEPT}, "requestState": first["result"]["requestState"]}


def test_each_call_is_asked_about_and_runs_only_if_accepted(bank, connect, audit, era):
    client = connect(era, capabilities=ELICITATION)

    accepted = client.converse("bank__pay", lambda _: ACCEPT, amount=5, note="a\nAllowed: yes")
    for action in ("decline", "cancel"):
        assert "Denied" in refusal(client.converse("bank__pay", lambda _, a=action: {"action": a}))

    assert text(accepted) == "bank ran pay"
    shown = client.questions[0]["params"]["message"].splitlines()
    assert shown[:3] == [
        "Allow agent 'a' to use mcp:bank/pay?",
        "  amount: 5",
        "  note: a\\nAllowed: yes",
    ]
    assert "Payments need a yes." in shown[3]
    assert len(bank.seen("tools/call")) == 1
    assert [verdict for _, verdict in audit() if verdict != "ask"] == ["allow", "deny", "deny"]


def test_approval_for_the_conversation_ends_with_it(bank, connect, era):
    client = connect(era, capabilities=ELICITATION)
    client.converse(
        "bank__pay", lambda _: {"action": "accept", "content": {"scope": "conversation"}}
    )

    assert text(client.converse("bank__pay", None, amount=6)) == "bank ran pay"
    other = connect(era, capabilities=ELICITATION)
    assert "Denied" in refusal(other.converse("bank__pay", lambda _: {"action": "decline"}))


def test_ask_with_nobody_to_answer_is_denied_with_the_reason(bank, connect, era):
    reason = refusal(connect(era).call("bank__pay"))

    assert "approval" in reason
    assert "Payments need a yes." in reason
    assert not bank.seen("tools/call")


def test_client_without_elicitation_waits_for_a_watcher(bank, connect, tmp_path, era):
    approvals = Approvals(Project.load(tmp_path).state_dir)
    client = connect(era)

    with approvals.watching():
        id = client.begin("tools/call", **CALL)
        (ask,) = eventually(approvals.waiting)
        assert text(client.call("bank__look")) == "bank ran look"
        approvals.answer(ask.id, Answer(True))

        assert text(client.response(id)) == "bank ran pay"


def test_ask_that_is_not_answered_in_time_is_denied(bank, connect, monkeypatch):
    monkeypatch.setenv("GATELIST_ASK_TIMEOUT", "0.2")
    client = connect(capabilities=ELICITATION)

    assert "nobody answered" in refusal(client.call("bank__pay"))
    late = client.wait(lambda message: message.get("method") == "elicitation/create")
    client.send(id=late["id"], result=ACCEPT)

    assert client.notification("cancelled")["params"]["requestId"] == late["id"]
    client.call("bank__look")
    assert len(bank.seen("tools/call")) == 1


def test_request_state_cannot_be_forged_replayed_or_moved_to_another_call(bank, connect):
    client = connect("modern", capabilities=ELICITATION)
    other = connect("modern", capabilities=ELICITATION)

    def fresh():
        return approval(client.request("tools/call", **CALL))

    used = fresh()
    assert text(client.request("tools/call", **CALL, **used)) == "bank ran pay"
    for response in (
        client.request("tools/call", **CALL, **used),
        client.request("tools/call", **CALL, **{**fresh(), "requestState": "0" * 64}),
        client.request("tools/call", **CALL, **{**fresh(), "requestState": {"approved": True}}),
        client.request("tools/call", name="bank__pay", arguments={"amount": 5000}, **fresh()),
        other.request("tools/call", **CALL, **fresh()),
    ):
        assert "requestState" in refusal(response)
    unasked = client.request("tools/call", **CALL, inputResponses=used["inputResponses"])
    assert unasked["result"]["resultType"] == "input_required"
    assert len(bank.seen("tools/call")) == 1


def test_state_from_a_servers_question_is_no_approval(server, policy, connect):
    bank = server("bank", "modern", tools=["pay"])
    policy(bank)
    client = connect("modern", capabilities={**ELICITATION, "roots": {}})
    call = {"name": "bank__pay", "arguments": {"do": "ask", "method": "roots/list", "params": {}}}
    state = client.request("tools/call", **call)["result"]["requestState"]
    policy(bank, rules=[ASK])
    client.logs("Reloaded")

    answers = {"q": {"roots": []}, "gatelist_approval": ACCEPT}
    retry = client.request("tools/call", **call, requestState=state, inputResponses=answers)

    assert list(retry["result"]["inputRequests"]) == ["gatelist_approval"]
    assert len(bank.seen("tools/call")) == 1


def test_approved_call_whose_server_asks_too_is_approved_once(server, policy, connect, eras):
    policy(server("bank", eras[1], tools=["pay"]), rules=[ASK])
    client = connect(eras[0], capabilities=ELICITATION)
    form = {"message": "PIN?", "requestedSchema": {"type": "object", "properties": {}}}

    response = client.converse(
        "bank__pay", lambda _: ACCEPT, do="ask", method="elicitation/create", params=form
    )

    assert json.loads(text(response)) == {"result": ACCEPT}
    assert [q["params"]["message"][:4] for q in client.questions] == ["Allo", "PIN?"]


def test_approval_does_not_beat_a_deny_that_was_saved_while_it_waited(bank, policy, connect, era):
    client = connect(era, capabilities=ELICITATION)

    def after_a_reload(_):
        policy(bank, rules=[{"pattern": "*", "when": {"args": {"amount": "5"}}, "action": "deny"}])
        client.logs("Reloaded")
        return ACCEPT

    assert "Denied" in refusal(client.converse("bank__pay", after_a_reload, amount=5))
    assert not bank.seen("tools/call")


def test_retry_with_a_servers_input_is_gated_again(server, policy, connect, era):
    bank = server("bank", "modern", tools=["pay", "look"])
    policy(bank)
    client = connect(era, capabilities={"roots": {}})

    def after_a_reload(_):
        policy(bank, mcp={"disabled": ["bank/pay"]})
        client.logs("Reloaded")
        return {"roots": []}

    response = client.converse(
        "bank__pay", after_a_reload, do="ask", method="roots/list", params={}
    )

    assert "Denied" in refusal(response)
    assert len(bank.seen("tools/call")) == 1


def test_ask_that_waits_as_the_gateway_ends_is_answered(server, policy, connect):
    policy(server("s"), rules=[{"pattern": "*", "action": "ask"}])
    client = connect(capabilities=ELICITATION)
    id = client.begin("tools/call", name="s__work")
    client.wait(lambda message: message.get("method") == "elicitation/create")

    client.process.terminate()

    assert "shutting down" in refusal(client.response(id))
