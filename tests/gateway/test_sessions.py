"""Several clients on one gateway, as a front other than stdio has them."""

import asyncio
import json

import pytest

from gatelist import Project
from gatelist.gateway.gateway import Gateway
from gatelist.gateway.session import Session
from tests.gateway.client import ACCEPT, ELICITATION, KEY, refusal, text

pytestmark = pytest.mark.anyio

ENVELOPE = {KEY + "protocolVersion": "2026-07-28", KEY + "clientCapabilities": ELICITATION}
ASKING = {"do": "ask", "method": "elicitation/create", "params": {"message": "PIN?"}}


@pytest.fixture
async def gateway(server, policy):
    rules = [{"pattern": "*/pay", "action": "ask"}]
    gateway = Gateway(Project.load(policy(server("bank", tools=["work", "pay"]), rules=rules)), "a")
    await gateway.start()
    yield gateway
    await gateway.close()


def call(gateway, owner, name, arguments, **retry):
    """One stateless request. Gives the queue of what its client is sent."""
    sent = asyncio.Queue()
    session = Session(
        gateway, lambda data, *_: sent.put_nowait(json.loads(data)), owner=owner, stateless=True
    )
    params = {"name": name, "arguments": arguments, "_meta": ENVELOPE, **retry}
    session.receive(json.dumps({"id": 1, "method": "tools/call", "params": params}).encode())
    return sent


async def test_question_that_may_be_for_either_of_two_clients_is_shown_to_neither(gateway):
    bystander = call(gateway, "bo", "bank__work", {"do": "hang"})

    response = await call(gateway, "ada", "bank__work", ASKING).get()

    assert "cannot tell which client" in text(response)
    assert bystander.empty()


async def test_request_state_works_in_another_session_of_its_owner_alone(gateway):
    async def retry_as(owner):
        first = (await call(gateway, "ada", "bank__pay", {}).get())["result"]
        answers = dict.fromkeys(first["inputRequests"], ACCEPT)
        retry = {"requestState": first["requestState"], "inputResponses": answers}
        return await call(gateway, owner, "bank__pay", {}, **retry).get()

    assert text(await retry_as("ada")) == "bank ran pay"
    assert "requestState" in refusal(await retry_as("bo"))


async def test_parked_call_whose_server_has_died_is_answered_on_the_retry(gateway):
    first = (await call(gateway, "ada", "bank__work", ASKING).get())["result"]
    await call(gateway, "ada", "bank__work", {"do": "die"}).get()
    answers = dict.fromkeys(first["inputRequests"], ACCEPT)

    retry = call(
        gateway,
        "ada",
        "bank__work",
        ASKING,
        requestState=first["requestState"],
        inputResponses=answers,
    )

    assert "exited with code 7" in refusal(await retry.get())
    assert gateway.retries.parked == {}


async def test_abandoned_question_does_not_block_the_next_without_tokens(gateway):
    await call(gateway, "", "bank__work", ASKING).get()

    second = await call(gateway, "", "bank__work", ASKING).get()

    assert second["result"]["resultType"] == "input_required"


async def test_hung_server_with_a_long_timeout_does_not_keep_the_rest_back(
    server, policy, monkeypatch
):
    monkeypatch.setattr("gatelist.gateway.gateway.LONG_STRAGGLER_GRACE", 0.01)
    hung = ("hung", {"command": "sleep", "args": ["600"], "start_timeout": 600})
    gateway = Gateway(Project.load(policy(server("good"), hung)), "a")
    try:
        await asyncio.wait_for(gateway.start(), 60)
        assert list(gateway.offering.view.tools) == ["good__work"]
    finally:
        await gateway.close()


async def test_reload_does_not_revive_a_closed_gateway(gateway):
    await gateway.close()

    gateway.update(gateway.project)

    assert not gateway.pool.servers
    assert not gateway.serving


async def test_an_ask_that_cannot_stand_still_has_a_field_to_answer(gateway):
    first = (await call(gateway, "ada", "bank__pay", {}).get())["result"]

    (question,) = first["inputRequests"].values()

    form = question["params"]["requestedSchema"]
    assert (form["properties"]["scope"]["enum"], form["required"]) == (["once"], ["scope"])
