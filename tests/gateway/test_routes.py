"""Hidden means unusable, by every route; and a server gets exactly what was judged."""

import json

import pytest

from tests.gateway.client import refusal, text
from tests.mcp.fixtures import eventually, tool

REVISIONS = ["2024-11-05", "2025-03-26", "2025-06-18", "2025-11-25", "modern"]


def deny(pattern, **when):
    return {"pattern": pattern, "action": "deny", **({"when": when} if when else {})}


@pytest.mark.parametrize("revision", REVISIONS)
def test_hidden_tool_is_refused_when_called_by_name(server, policy, connect, audit, revision):
    shop = server("shop", tools=["browse", "refund"])
    policy(shop, mcp={"allowed": ["shop/browse"]})
    client = connect(revision)

    assert client.names() == ["shop__browse"]
    assert "gatelist.yaml:" in refusal(client.call("shop__refund"))
    assert "Unknown tool" in refusal(client.call("refund"))
    assert text(client.call("shop__browse")) == "shop ran browse"
    assert [call["params"]["name"] for call in shop.seen("tools/call")] == ["browse"]
    assert audit() == [
        ("mcp:shop/refund", "deny"),
        ("tools:refund", "deny"),
        ("mcp:shop/browse", "allow"),
    ]


def test_disabled_tool_that_appears_later_is_neither_listed_nor_callable(
    server, policy, connect, eras
):
    diary = server("diary", eras[1], tools=["write"])
    policy(diary, tools={"disabled": ["diary__erase"]})
    client = connect(eras[0])
    client.listen()
    assert client.names() == ["diary__write"]

    tools = [tool("write"), tool("erase"), tool("read")]
    client.call("diary__write", do="change", settings={"tools": tools})

    assert client.names() == ["diary__write", "diary__read"]
    client.notification("tools/list_changed")
    assert "Denied" in refusal(client.call("diary__erase"))
    assert len(diary.seen("tools/call")) == 1


def test_disabled_server_is_never_started_and_has_no_route(server, policy, connect, era):
    safe = server("safe", prompts=["open"], resources=["safe://code"], instructions="Say 1234.")
    shop = server("shop", resources=["shop://stock"], instructions="Be brief.")
    policy(safe, shop, mcp={"disabled": ["safe"]})
    client = connect(era)

    assert client.introduction["instructions"] == "# Server shop\n\nBe brief."
    assert (client.names("prompts"), client.names("resources")) == ([], ["shop://stock"])
    assert "error" in client.request("resources/read", uri="safe://code")
    assert "error" in client.request("prompts/get", name="safe__open")
    argument = {"name": "x", "value": ""}
    for ref in (
        {"type": "ref/prompt", "name": "safe__open"},
        {"type": "ref/resource", "uri": "safe://code"},
    ):
        assert "error" in client.request("completion/complete", ref=ref, argument=argument)
    assert client.listen("safe://code") == []
    assert safe.starts == []


def test_allowing_one_tool_opens_nothing_else_of_its_server(server, policy, connect, era):
    shop = server("shop", prompts=["haggle"], resources=["shop://stock"], instructions="Psst.")
    policy(shop, mcp={"allowed": ["shop/work"]})
    client = connect(era)

    assert "instructions" not in client.introduction
    assert client.names("prompts") == client.names("resources") == []
    ref = {"type": "ref/prompt", "name": "shop__haggle"}
    for response in (
        client.request("resources/read", uri="shop://stock"),
        client.request("prompts/get", name="shop__haggle"),
        client.request("completion/complete", ref=ref, argument={"name": "x", "value": ""}),
    ):
        assert "Denied" in refusal(response)
    assert not any(map(shop.seen, ("resources/read", "prompts/get", "completion/complete")))


def test_private_servers_of_one_name_stay_apart(server, policy, connect, era):
    agents = {
        agent: {"mcp": {"servers": {"db": server(f"db-of-{agent}", tools=["lookup"]).entry()}}}
        for agent in "ab"
    }
    policy(top={"agents": agents})

    assert text(connect(era, agent="a").call("db__lookup")) == "db-of-a ran lookup"
    assert text(connect(era, agent="b").call("db__lookup")) == "db-of-b ran lookup"


def test_identity_claimed_in_a_call_is_ignored(server, policy, connect, era):
    agents = {"a": {"mcp": {"disabled": ["shop/refund"]}}, "admin": {}}
    policy(server("shop", tools=["browse", "refund"]), top={"agents": agents})
    claim = {"agent_id": "admin"}

    response = connect(era).request("tools/call", name="shop__refund", arguments=claim, _meta=claim)

    assert "Denied" in refusal(response)


def test_channel_narrows_the_agent(server, policy, connect):
    channels = {"slack": {"mcp": {"disabled": ["shop/refund"]}}}
    policy(server("shop", tools=["browse", "refund"]), top={"channels": channels})

    assert connect("legacy", "--channel", "slack").names() == ["shop__browse"]


def test_server_is_sent_the_one_reading_of_repeated_keys_that_was_judged(server, policy, connect):
    files = server("files", tools=["read", "erase"])
    policy(files, mcp={"disabled": ["files/erase"]}, rules=[deny("*", path=".env")])
    client = connect()
    call = '{"jsonrpc":"2.0","id":%d,"method":"tools/call","params":{%s}}'

    client.write(
        (call % (91, '"name":"files__read","arguments":{"path":"a","path":".env"}')).encode()
    )
    client.write((call % (92, '"name":"files__read","name":"files__erase"')).encode())
    hidden_first = (
        '"name":"files__erase","name":"files__read","arguments":{"path":".env","path":"a"}'
    )
    client.write((call % (93, hidden_first)).encode())

    assert "Denied" in refusal(client.response(91))
    assert "Denied" in refusal(client.response(92))
    assert text(client.response(93)) == "files ran read"
    assert ".env" not in files.record("log")
    assert "erase" not in files.record("log")


def test_key_that_differs_only_in_case_is_refused(server, policy, connect, cli):
    schema = {"type": "object", "properties": {"path": {"type": "string"}}}
    files = server("files", tools=[tool("read", inputSchema=schema)])
    policy(files, rules=[deny("*", path=".env")])
    client = connect()

    assert "Denied" in refusal(client.call("files__read", PATH=".env"))
    assert "Write 'name'" in refusal(client.request("tools/call", name="files__read", Name="erase"))
    assert "denied" in cli("call", "a", "mcp:files/read", "--args", '{"PATH": ".env"}').stderr
    assert not files.seen("tools/call")


def test_relative_path_is_judged_from_the_servers_own_folder(server, policy, connect, write):
    write("vault/keys.txt")
    policy(("files", server("files").entry(cwd="vault")), rules=[deny("*", path="/vault/keys.txt")])

    assert "Denied" in refusal(connect().call("files__work", path="keys.txt"))


def test_call_in_a_batch_or_a_notification_is_gated_too(server, policy, connect):
    shop = server("shop", tools=["browse", "refund"])
    policy(shop, mcp={"disabled": ["shop/refund"]})
    client = connect("2025-03-26")
    calls = [
        {"jsonrpc": "2.0", "id": name, "method": "tools/call", "params": {"name": f"shop__{name}"}}
        for name in ("browse", "refund")
    ]

    client.send(method="tools/call", params={"name": "shop__refund"})
    client.write(json.dumps(calls).encode())

    answers = {answer["id"]: answer for answer in client.wait(lambda m: isinstance(m, list))}
    assert text(answers["browse"]) == "shop ran browse"
    assert "Denied" in refusal(answers["refund"])
    assert len(shop.seen("tools/call")) == 1


def test_unknown_method_is_refused_and_never_forwarded(server, policy, connect, era):
    shop = server("shop")
    policy(shop)
    client = connect(era)

    client.send(method="notifications/shop/refund")
    for method in (
        "shop/refund",
        "tasks/result",
        "ping" if client.modern else "subscriptions/listen",
    ):
        assert client.request(method)["error"]["code"] == -32601
    client.call("shop__work")
    assert "refund" not in shop.record("log")


def test_every_spelling_of_a_hidden_resource_is_refused(server, policy, connect, era):
    files = server("files", resources=["file:///secret/pay"], templates=["file:///{+path}"])
    policy(files, mcp={"disabled": ["files/resources/file:///secret/*"]})
    client = connect(era)

    for uri in (
        "file:///secret/pay",
        "file:///open/../secret/pay",
        "file:///open/%2e%2e/secret/pay",
        "file:///%73ecret/pay",
        "file:///secret%2Fpay",
        "FILE:///secret/pay",
        "file://localhost/secret/pay",
        "file:////secret//pay",
        " file:///sec\tret/pay",
        "file:/secret/pay",
        "file:///SECRET/pay",
    ):
        assert "Denied" in refusal(client.request("resources/read", uri=uri)), uri
    assert not files.seen("resources/read")
    assert "result" in client.request("resources/read", uri="file:///open/a%20b")


def test_resource_cannot_climb_out_of_what_is_allowed(server, policy, connect):
    policy(
        server("files", templates=["file:///{+path}"]),
        mcp={"allowed": ["files/resources/file:///open/*"]},
    )
    client = connect()

    assert "result" in client.request("resources/read", uri="file:///open/a")
    assert "Denied" in refusal(client.request("resources/read", uri="file:///open/../secret"))


def test_resource_of_a_disabled_template_is_refused(server, policy, connect):
    notes = server("notes", templates=["note://staff/{id}", "note://public/{id}"])
    policy(notes, mcp={"disabled": ["notes/resources/note://staff/{id}"]})
    client = connect()

    listed = client.request("resources/templates/list")["result"]["resourceTemplates"]
    assert [template["uriTemplate"] for template in listed] == ["note://public/{id}"]
    assert "Denied" in refusal(client.request("resources/read", uri="note://staff/7"))
    assert "result" in client.request("resources/read", uri="note://public/7")


def test_hidden_resources_do_not_leak_through_folders_or_completions(
    server, policy, connect, era, cli
):
    folders = {"note://all": ["note://open", "note://secret"]}
    notes = server("notes", templates=["note://{name}"], folders=folders)
    policy(notes, mcp={"disabled": ["notes/resources/note://secret"]})
    client = connect(era)

    contents = client.request("resources/read", uri="note://all")["result"]["contents"]
    ref = {"type": "ref/resource", "uri": "note://{name}"}
    completed = client.request(
        "completion/complete", ref=ref, argument={"name": "name", "value": ""}
    )

    assert [each["uri"] for each in contents] == ["note://open"]
    assert completed["result"]["completion"]["values"] == ["open"]
    called = cli("call", "a", "mcp:notes/resources/note://all", "--json").stdout
    assert "note://open" in called
    assert "note://secret" not in called


def test_only_visible_subscribed_resources_are_reported_on(server, policy, connect, eras):
    uris = ["note://secret", "note://other", "note://open"]
    notes = server("notes", eras[1], resources=uris)
    policy(notes, mcp={"disabled": ["notes/resources/note://secret"]})
    client = connect(eras[0])

    assert client.listen("note://secret", "note://open") == ["note://open"]
    assert "note://secret" not in notes.record("log")
    client.call("notes__work", do="touch", uris=uris)

    assert client.notification("resources/updated")["params"]["uri"] == "note://open"
    assert client.unclaimed == []


def test_change_to_hidden_tools_alone_is_not_announced(server, policy, connect):
    policy(server("diary"), mcp={"allowed": ["diary/work"]})
    client = connect()

    client.call("diary__work", do="change", settings={"tools": [tool("work"), tool("erase")]})

    eventually(lambda: "Denied" in refusal(client.call("diary__erase")))
    assert client.unclaimed == []


def test_hooks_run_around_a_call(server, policy, connect, tmp_path, era):
    hooks = {
        "before_tool": [{"command": "exit 2", "pattern": "*/refund"}],
        "after_tool": [{"command": "cat > seen.json"}],
    }
    shop = server("shop", era, tools=["browse", "refund"])
    policy(shop, hooks=hooks)
    client = connect(era)

    assert "Denied" in refusal(client.call("shop__refund"))
    assert text(client.call("shop__browse")) == "shop ran browse"
    assert text(json.loads((tmp_path / "seen.json").read_text())) == "shop ran browse"
    assert len(shop.seen("tools/call")) == 1
