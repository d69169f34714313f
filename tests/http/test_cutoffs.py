"""The limits that take too long, or too much memory, to reach at their real values."""

import asyncio
import json

import pytest

from gatelist.gateway.gateway import Gateway
from gatelist.gateway.http import clients, stream
from gatelist.gateway.http.identity import Principal
from gatelist.gateway.http.refusal import HttpRefusal
from gatelist.gateway.http.stream import Account, Stream

pytestmark = pytest.mark.anyio

MEBIBYTE = b"x" * 2**20
ADA = Principal("a", None, "ada")


async def never(*_):
    await asyncio.Event().wait()


async def takes_only_headers(message):
    if message["type"] == "http.response.body":
        await never()


def unread(account, ids=(1,)):
    return Stream(never, takes_only_headers, account, ids, events=True)


async def test_a_reader_that_stalls_loses_its_call(monkeypatch):
    monkeypatch.setattr(stream, "STALL_TIMEOUT", 0.01)
    account, cancelled = Account(), asyncio.Event()
    response = unread(account)
    response.on_abort = cancelled.set
    response.tell(b"{}")

    await response.respond(lambda _: 200)

    assert cancelled.is_set()
    assert account.unread == 0


async def test_one_token_s_unread_answers_are_capped_and_then_dropped(monkeypatch):
    monkeypatch.setattr(stream, "MAX_UNREAD_PER_HOLDER", 2**21)
    monkeypatch.setattr(stream, "STALL_TIMEOUT", 0.01)
    account = Account()
    responses = [unread(account) for _ in range(4)]
    for response in responses:
        response.end(MEBIBYTE)

    assert [response.answer is MEBIBYTE for response in responses] == [True, True, True, False]
    assert "The call ran" in json.loads(responses[-1].answer)["error"]["message"]
    await asyncio.gather(*(response.respond(lambda _: 200) for response in responses[:3]))
    assert account.unread == len(responses[-1].answer)


@pytest.fixture
async def gateway(load):
    return Gateway(load("agents: {a: {}}"), "a")


async def test_an_idle_session_ends_and_a_listening_one_stays(gateway):
    sessions = clients.LegacySessions()
    idle, listening, recent = (sessions.open(ADA, gateway) for _ in range(3))
    listening.listen(unread(Account(), ()))
    for session in (idle, listening):
        session.used_at -= clients.IDLE_TIMEOUT + 1

    sessions.close_idle()

    assert sessions.find(ADA, listening.id.encode()) is listening
    assert sessions.find(ADA, recent.id.encode()) is recent
    with pytest.raises(HttpRefusal, match="no such session"):
        sessions.find(ADA, idle.id.encode())


async def test_at_the_limit_of_sessions_only_an_idle_one_gives_way(gateway, monkeypatch):
    monkeypatch.setattr(clients, "MAX_SESSIONS_PER_HOLDER", 2)
    sessions = clients.LegacySessions()
    listening, idle = sessions.open(ADA, gateway), sessions.open(ADA, gateway)
    listening.listen(unread(Account(), ()))

    sessions.open(ADA, gateway).listen(unread(Account(), ()))

    assert idle.input_ended.is_set()
    assert not listening.input_ended.is_set()
    with pytest.raises(HttpRefusal, match="Too many sessions"):
        sessions.open(ADA, gateway)
