"""Nothing of the protocol is lost on the way through, whichever era each side speaks."""

import json

import pytest

from tests.gateway.client import KEY, refusal, text
from tests.mcp.fixtures import eventually, tool

FORM = {"message": "Name?", "requestedSchema": {"type": "object", "properties": {}}}
INPUTS = {
    "elicitation/create": (FORM, {"action": "accept", "content": {"name": "Ada"}}),
    "sampling/createMessage": (
        {"messages": [], "maxTokens": 1},
        {"role": "assistant", "model": "m"},
    ),
    "roots/list": ({}, {"roots": [{"uri": "file:///work"}]}),
}
EVERYTHING = {"elicitation": {}, "sampling": {}, "roots": {}}


def test_results_and_unknown_fields_pass_both_ways(server, policy, connect, eras):
    definition = tool("work", title="Work", future={"a": 1}, _meta={"x/y": 1})
    shop = server("shop", eras[1], tools=[definition])
    policy(shop)
    client = connect(eras[0])
    result = {"content": [], "structuredContent": {"n": 2**70}, "future": [1], "_meta": {"x/z": 2}}

    listed = client.request("tools/list")["result"]
    arguments = {"do": "result", "result": result}
    got = client.request(
        "tools/call", name="shop__work", arguments=arguments, novel=1, _meta={"t": 3}
    )

    assert listed.pop("tools") == [{**definition, "name": "shop__work"}]
    if client.modern:
        assert (listed["ttlMs"], listed["cacheScope"]) == (0, "private")
        assert got["result"].pop("resultType") == "complete"
        assert got["result"]["_meta"].pop(KEY + "serverInfo")["name"] == "gatelist"
    else:
        assert listed == {}
    assert got["result"] == result
    (sent,) = (call["params"] for call in shop.seen("tools/call"))
    assert (sent["arguments"], sent["novel"], sent["_meta"]["t"]) == (arguments, 1, 3)


def test_prompts_resources_and_completions_reach_their_own_server(server, policy, connect, eras):
    first = server("first", eras[1], prompts=["plan"], templates=["doc://{name}"])
    second = server("second", eras[1], prompts=["plan"], templates=["doc://team/{name}"])
    policy(first, second)
    client = connect(eras[0])
    ref = {"type": "ref/prompt", "name": "second__plan"}

    prompt = client.request("prompts/get", name="second__plan")["result"]
    read = client.request("resources/read", uri="doc://team/x")["result"]
    completed = client.request("completion/complete", ref=ref, argument={"name": "a", "value": ""})
    absent = client.request("resources/read", uri="doc://team/absent")["error"]

    assert prompt["messages"][0]["content"]["text"] == "prompt plan"
    assert read["contents"][0]["text"] == "text of doc://team/x"
    assert read.get("cacheScope") == ("private" if client.modern else None)
    assert completed["result"]["completion"]["values"] == ["open", "secret"]
    assert second.seen("completion/complete")[0]["params"]["ref"]["name"] == "plan"
    assert absent["code"] == (-32602 if client.modern else -32002)
    assert not any(map(first.seen, ("prompts/get", "resources/read", "completion/complete")))


def test_last_page_is_read_and_a_repeating_cursor_ends_with_a_warning(server, policy, connect, era):
    policy(server("s", era, tools=list("abcde"), page=2, loops=True), mcp={"allowed": ["s/e"]})
    client = connect(era)

    assert client.names() == ["s__e"]
    assert "a cursor repeats" in client.stderr


def test_progress_and_cancellation_get_through(server, policy, connect, eras):
    slow = server("slow", eras[1])
    policy(slow)
    client = connect(eras[0])

    meta = {"progressToken": "mine"}
    client.request("tools/call", name="slow__work", arguments={"do": "progress"}, _meta=meta)
    updates = [client.notification("progress")["params"] for _ in range(2)]
    id = client.begin("tools/call", name="slow__work", arguments={"do": "hang"})
    client.send(method="notifications/cancelled", params={"requestId": id})

    assert [(u["progressToken"], u["progress"]) for u in updates] == [("mine", 0), ("mine", 1)]
    (cancelled,) = eventually(lambda: slow.seen("notifications/cancelled"))
    assert cancelled["params"]["requestId"] == slow.seen("tools/call")[1]["id"]
    client.call("slow__work")
    assert client.unclaimed == []


def test_log_messages_are_filtered_by_the_clients_level(server, policy, connect, eras):
    talker = server("talker", eras[1])
    policy(talker)
    client = connect(eras[0])
    meta = {KEY + "logLevel": "warning"} if client.modern else {}
    if client.modern:
        client.call("talker__work", do="log")
    else:
        client.request("logging/setLevel", level="warning")

    client.request("tools/call", name="talker__work", arguments={"do": "log"}, _meta=meta)

    assert [message["params"]["level"] for message in client.unclaimed] == ["error"]
    assert '"warning"' in talker.record("log")


def test_servers_requests_for_input_are_bridged(server, policy, connect, eras):
    policy(server("curious", eras[1]))
    client = connect(eras[0], capabilities=EVERYTHING)

    for method, (params, answer) in INPUTS.items():
        response = client.converse(
            "curious__work", lambda _, answer=answer: answer, do="ask", method=method, params=params
        )
        assert json.loads(text(response)) == {"result": answer}
        assert (client.questions[-1]["method"], client.questions[-1]["params"]) == (method, params)


def test_client_is_never_asked_for_what_it_has_not_declared(server, policy, connect, eras):
    policy(server("curious", eras[1]))
    client = connect(eras[0], capabilities={"elicitation": {}})
    by_url = {"mode": "url", "url": "https://example.com", "message": "Go"}

    for method, params in (("sampling/createMessage", {}), ("elicitation/create", by_url)):
        response = client.converse("curious__work", None, do="ask", method=method, params=params)
        error = response["error"] if eras[1] == "modern" else json.loads(text(response))["error"]
        assert error["code"] == -32021
    assert client.questions == []


def test_parked_call_is_asked_again_until_answered_and_runs_once(server, policy, connect):
    curious = server("curious", "legacy")
    policy(curious)
    client = connect("modern", capabilities=EVERYTHING)
    answers = iter([None, {"action": "decline"}])

    response = client.converse(
        "curious__work", lambda _: next(answers), do="ask", method="elicitation/create", params=FORM
    )

    assert json.loads(text(response)) == {"result": {"action": "decline"}}
    assert len(client.questions) == 2
    assert len(curious.seen("tools/call")) == 1


def test_time_spent_on_a_question_does_not_count_against_the_call(server, policy, connect, era):
    curious = server("curious")
    policy(
        ("curious", curious.entry(call_timeout=1)), ("clock", server("c").entry(call_timeout=1.5))
    )
    client = connect(era, capabilities=EVERYTHING)

    def slowly(_):
        assert "call_timeout" in refusal(client.call("clock__work", do="hang"))
        return {"roots": []}

    response = client.converse("curious__work", slowly, do="ask", method="roots/list", params={})

    assert json.loads(text(response)) == {"result": {"roots": []}}


def test_roots_are_relayed_outside_any_call(server, policy, connect):
    files = server("files", wants_roots=True)
    policy(files)
    client = connect(capabilities={"roots": {"listChanged": True}, "tasks": {}})

    question = client.wait(lambda message: message.get("method") == "roots/list")
    client.send(id=question["id"], result={"roots": []})
    client.send(method="notifications/roots/list_changed")

    eventually(lambda: {"jsonrpc": "2.0", "id": "roots", "result": {"roots": []}} in files.messages)
    assert files.seen("initialize")[0]["params"]["capabilities"] == {"roots": {"listChanged": True}}
    eventually(lambda: files.seen("notifications/roots/list_changed"))


def test_server_with_roots_off_never_learns_the_clients(server, policy, connect, eras):
    files = server("files", eras[1], wants_roots=True)
    policy(("files", files.entry(roots=False)))
    client = connect(eras[0], capabilities=EVERYTHING)
    client.send(method="notifications/roots/list_changed")

    response = client.converse("files__work", None, do="ask", method="roots/list", params={})

    error = response["error"] if eras[1] == "modern" else json.loads(text(response))["error"]
    assert error["code"] == -32021
    assert client.questions == []
    told = json.dumps([each for each in files.messages if "method" in each])
    assert '"sampling": {' in told
    assert '"roots": {}' not in told
    assert not files.seen("notifications/roots/list_changed")
    if eras[1] == "legacy":
        assert "error" in next(each for each in files.messages if each.get("id") == "roots")


def test_listen_stream_is_tagged_filtered_and_ends_when_cancelled(server, policy, connect, era):
    policy(server("diary", era))
    client = connect("modern")
    id = client.begin("subscriptions/listen", notifications={"promptsListChanged": True})
    tag = {KEY + "subscriptionId": id}
    assert client.notification("subscriptions/acknowledged")["params"]["_meta"] == tag

    changes = {"tools": [tool("work"), tool("more")], "prompts": [{"name": "p"}]}
    client.call("diary__work", do="change", settings=changes)
    assert client.notification("prompts/list_changed")["params"] == {"_meta": tag}
    client.send(method="notifications/cancelled", params={"requestId": id})
    client.call("diary__work", do="change", settings={"prompts": []})

    eventually(lambda: client.names("prompts") == [])
    assert client.unclaimed == []


def test_versions_are_negotiated_or_refused(policy, connect):
    policy()
    client = connect("modern")
    unknown = {KEY + "protocolVersion": "2099-01-01"}

    error = client.request("tools/list", _meta=unknown)["error"]
    client.send(id="bare", method="tools/list")

    assert (error["code"], error["data"]["requested"]) == (-32022, "2099-01-01")
    assert error["data"]["supported"] == client.introduction["supportedVersions"]
    assert client.response("bare")["error"]["code"] == -32602
    assert connect("2024-11-05").introduction["protocolVersion"] == "2024-11-05"
    assert connect("2023-01-01").introduction["protocolVersion"] == "2025-11-25"


def test_older_client_is_not_sent_what_it_would_reject(server, policy, connect):
    policy(server("new", "modern", tools=[tool("work", outputSchema={"type": "array"})]))
    client = connect("2024-11-05")
    link = {"type": "resource_link", "uri": "doc://a", "name": "a"}

    got = client.call("new__work", do="result", result={"content": [link], "structuredContent": []})

    assert got["result"] == {"content": [{"type": "text", "text": "[resource_link: doc://a]"}]}
    assert "outputSchema" not in client.request("tools/list")["result"]["tools"][0]


@pytest.mark.parametrize("size", [1, 5_000_000])
def test_input_that_ends_is_still_answered(server, policy, cli, size):
    policy(server("shop"))
    call = {"name": "shop__work", "arguments": {"do": "big", "size": size}}
    requests = [("initialize", {"protocolVersion": "2025-11-25"}), ("tools/call", call)]
    lines = [json.dumps({"id": i, "method": m, "params": p}) for i, (m, p) in enumerate(requests)]

    served = cli("serve", "--agent", "a", stdin="\ufeff" + "\r\n".join(lines))

    assert served.returncode == 0
    assert text(json.loads(served.stdout.splitlines()[1])) == "x" * size
