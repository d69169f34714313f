"""Past a stated limit comes a quick refusal, and the gateway goes on."""

import pytest

from gatelist.gateway.methods import MAX_REQUESTS_IN_FLIGHT
from gatelist.mcp.wire import MAX_MESSAGE_BYTES, MAX_NESTING
from tests.gateway.client import refusal, text
from tests.mcp.fixtures import eventually


@pytest.fixture
def shop(server, policy):
    shop = server("shop")
    policy(shop, server("other"))
    return shop


def test_oversize_request_and_result_each_fail_alone(shop, connect):
    client = connect()

    assert "limit of 32 MiB" in refusal(client.call("shop__work", padding="x" * MAX_MESSAGE_BYTES))
    assert not shop.seen("tools/call")
    assert "limit of 32 MiB" in refusal(client.call("shop__work", do="big", size=MAX_MESSAGE_BYTES))
    assert text(client.call("shop__work")) == "shop ran work"
    assert len(shop.starts) == 1


def test_deep_nesting_is_refused_under_its_own_id(shop, connect):
    client = connect()
    call = '{"method":"tools/call","params":{"name":"shop__work","arguments":{"a":%s}},"id":%d}'

    for depth in (20, MAX_NESTING, 100_000):
        client.write((call % ("[" * depth + "]" * depth, depth)).encode())

    assert text(client.response(20)) == "shop ran work"
    assert "nested deeper" in refusal(client.response(MAX_NESTING))
    assert "nested deeper" in refusal(client.response(100_000))


def test_calls_in_flight_are_limited_and_their_places_come_back(shop, connect):
    client = connect()
    hang = {"name": "shop__work", "arguments": {"do": "hang"}}
    ids = [client.begin("tools/call", **hang) for _ in range(MAX_REQUESTS_IN_FLIGHT)]

    assert "Too many requests" in refusal(client.request("tools/call", **hang))
    assert client.names() == ["shop__work", "other__work"]
    client.send(method="notifications/cancelled", params={"requestId": ids[0]})
    assert text(client.call("other__work")) == "other ran work"


def test_malformed_messages_are_answered_and_reach_no_server(shop, connect):
    client = connect()

    for line, code in (
        (b"not json", -32700),
        (b'{"method":"ping","params":{"a":"\xff"}}', -32700),
        (b"7", -32600),
        (b"[]", -32600),
        (b"{}", -32600),
        (b'{"id":true,"method":"ping"}', -32600),
    ):
        client.write(line)
        assert client.response(None)["error"]["code"] == code, line
    for params in ({}, {"name": 1}, {"name": "shop__work", "arguments": []}, {"_meta": 1}):
        client.send(id="bad", method="tools/call", params=params)
        assert client.response("bad")["error"]["code"] == -32602, params
    assert not shop.seen("tools/call")


def test_id_in_use_cannot_take_over_a_call(shop, connect):
    client = connect()
    id = client.begin("tools/call", name="shop__work", arguments={"do": "hang"})

    client.send(id=id, method="tools/call", params={"name": "other__work"})

    assert "in use" in refusal(client.response(id))


def test_client_that_does_not_read_holds_the_server_back(shop, connect):
    client = connect()
    client.reading.clear()
    flood = {"do": "progress", "steps": 400, "message": "x" * 100_000}

    id = client.begin("tools/call", name="shop__work", arguments=flood, _meta={"progressToken": 1})

    counts = []

    def has_stalled():
        counts.append(len(shop.record("steps")))
        return counts[-1] and len(counts) > 25 and counts[-1] == counts[-25]

    eventually(has_stalled)
    assert counts[-1] < 40
    client.reading.set()
    assert text(client.response(id)) == "done"
    assert len(client.unclaimed) == 400


def test_server_that_does_not_read_cannot_fill_our_memory(shop, connect):
    client = connect()
    client.begin("tools/call", name="shop__work", arguments={"do": "freeze"})
    bulk = {"name": "shop__work", "arguments": {"padding": "x" * (MAX_MESSAGE_BYTES * 3 // 4)}}

    ids = [client.begin("tools/call", **bulk) for _ in range(4)]

    assert "too far behind" in refusal(client.response(ids[-1]))
    assert text(client.call("other__work")) == "other ran work"


def test_loosely_encoded_answers_reach_the_client_as_clean_json(shop, connect):
    client = connect()
    answer = '{"jsonrpc":"2.0","id":ID,"result":{"value":%s}}'

    for line, value in (
        (answer % '"caf\xe9"', "caf\ufffd"),
        (answer % '"cut \\ud83d"', "cut ?"),
        (answer % "NaN", None),
        (answer % "[1,\r2]" + "\r", [1, 2]),
        (f"[{answer % 1}]", 1),
        ("debug output\n" + answer % 2, 2),
    ):
        assert client.call("shop__work", do="raw", line=line)["result"] == {"value": value}
    assert len(shop.starts) == 1
