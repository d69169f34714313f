import json

import pytest

from gatelist.catalog.ranking import Index
from tests.gateway.client import refusal, text
from tests.mcp.fixtures import tool

TOOLS = [
    tool("create_invoice", description="Create an invoice for a customer."),
    tool("list_invoices", description="List invoices."),
    tool("delete_invoice", description="Delete an invoice for good."),
    tool("getExchangeRate", description="The rate between two currencies."),
]


@pytest.fixture
def client(policy, server, connect, era):
    policy(
        server("pay", tools=TOOLS),
        server("plain"),
        server("vault"),
        mcp={"on_demand": ["pay", "vault/*"], "disabled": ["pay/delete_*", "vault"]},
        rules=[
            {"pattern": "mcp:pay/create_*", "when": {"args": {"n": {"gt": 9}}}, "action": "ask"}
        ],
    )
    return connect(era, capabilities={"elicitation": {}})


def found(client, query, **more):
    return [
        each["name"]
        for each in client.call("search_tools", query=query, **more)["result"]["structuredContent"][
            "tools"
        ]
    ]


def test_two_tools_stand_in_for_those_on_demand(client):
    tools = {each["name"]: each for each in client.request("tools/list")["result"]["tools"]}
    assert list(tools) == ["plain__work", "search_tools", "call_tool"]
    assert "from: pay." in tools["search_tools"]["description"]


def test_a_search_gives_whole_definitions_in_both_forms(client, audit):
    result = client.call("search_tools", query="make a new bill", limit=1)["result"]
    assert result["structuredContent"] == {"tools": [{**TOOLS[0], "name": "pay__create_invoice"}]}
    assert json.loads(result["content"][0]["text"]) == result["structuredContent"]
    assert found(client, "exchange rates") == ["pay__getExchangeRate"]
    assert audit() == []


def test_a_denied_tool_is_neither_found_nor_callable(client, audit):
    assert found(client, "delete for good") == []
    assert "pay__delete_invoice" not in found(client, "pay__delete_invoice", limit=50)
    assert "disabled" in refusal(client.call("call_tool", name="pay__delete_invoice"))
    assert audit() == [("mcp:pay/delete_invoice", "deny")]


def test_a_call_has_the_targets_own_ask_and_row(client, audit):
    call = {"name": "pay__create_invoice", "arguments": {"n": 10}}
    assert (
        text(client.converse("call_tool", lambda _: {"action": "accept"}, **call))
        == "pay ran create_invoice"
    )
    assert "mcp:pay/create_invoice" in client.questions[0]["params"]["message"]
    assert audit()[-1] == ("mcp:pay/create_invoice", "allow")


@pytest.mark.parametrize(
    ("name", "arguments", "told"),
    [
        ("search_tools", {}, "'query'"),
        ("search_tools", {"query": "x" * 1001}, "1000 characters"),
        ("search_tools", {"query": "x", "limit": 0}, "'limit'"),
        ("call_tool", {"name": "pay__list_invoices", "arguments": "{}"}, "an object"),
        ("call_tool", {"name": "pay__list_invoices", "n": 1}, "inside 'arguments'"),
        ("call_tool", {"name": "call_tool"}, "Unknown tool"),
    ],
)
def test_a_misuse_is_explained(client, name, arguments, told):
    assert told in refusal(client.request("tools/call", name=name, arguments=arguments))


def test_the_hook_judges_the_target(client, cli):
    def status(tool, **arguments):
        event = {"tool_name": f"mcp__gatelist__{tool}", "tool_input": arguments}
        return cli("hook", "codex", "--agent", "a", stdin=json.dumps(event)).returncode

    assert status("search_tools", query="x") == status("call_tool", name="pay__list_invoices") == 0
    assert status("call_tool", name="pay__delete_invoice") == status("call_tool", name="x") == 2
    assert status("call_tool", name="pay__create_invoice", arguments={"n": 10}) == 2


def test_doctor_names_on_demand_for_a_long_list_and_show_gives_the_saving(policy, server, cli):
    many = server("big", tools=[f"tool_{number}" for number in range(130)])
    policy(many)
    assert "on_demand" in cli("doctor").stdout
    before = json.loads(cli("show", "--json").stdout)["context"]["a"]
    assert "mcp:big 130/130" in cli("show").stdout
    assert "tool_129" in cli("show", "--only", "mcp:big/*").stdout
    cells = json.loads(cli("show", "--json", "--only", "*/tool_129").stdout)["agents"]
    assert {key for each in cells.values() for key in each} == {"mcp:big/tool_129"}
    policy(many, mcp={"on_demand": ["*"]})
    assert "on_demand" not in cli("doctor").stdout
    after = json.loads(cli("show", "--json").stdout)["context"]["a"]
    assert after["tokens"] == before["on_demand"] < before["tokens"]


def test_odd_definitions_can_be_ranked():
    odd = {
        "a": {"description": None, "inputSchema": {"properties": []}},
        "日本": {"description": 7},
    }
    assert Index(odd).best("日本", 5) == ["日本"]
    assert Index({}).best("x", 5) == []


def test_the_first_list_has_the_search_while_its_server_is_starting(
    server, policy, connect, tmp_path
):
    slow = server("slow", "modern", waits_for=str(tmp_path / "go"))
    policy(slow, server("good"), mcp={"on_demand": ["slow"]})
    assert connect().names() == ["good__work", "search_tools", "call_tool"]
