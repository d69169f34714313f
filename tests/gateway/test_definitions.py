"""Definitions that strict clients would reject, MCP Apps, and addresses for the user to open."""

import json

import mcp_types
import pytest
from hypothesis import given
from hypothesis import strategies as st
from jsonschema import Draft202012Validator

from gatelist.catalog.definitions import repaired, repaired_tool
from gatelist.mcp.wire import APPS_EXTENSION
from tests.gateway.client import refusal, text
from tests.mcp.fixtures import tool

KEYWORDS = st.sampled_from(
    ["type", "properties", "required", "anyOf", "$defs", "not", "enum", "description", "minimum"]
)
ODD = st.recursive(
    st.sampled_from([None, 1, "string", "str", [], {}]),
    lambda inner: st.lists(inner, max_size=1) | st.dictionaries(KEYWORDS, inner, max_size=3),
)
SHOWS_APPS = {"extensions": {APPS_EXTENSION: {"mimeTypes": ["text/html;profile=mcp-app"]}}}
VISIT = {"mode": "url", "elicitationId": "v1", "url": "https://example.com/in", "message": "Go."}


@given(ODD)
def test_any_schema_is_repaired_to_a_valid_one(schema):
    sound = repaired_tool({"name": "t", "inputSchema": schema})

    Draft202012Validator.check_schema(sound["inputSchema"])
    assert repaired_tool(sound) == sound


def test_sound_schema_is_left_as_it_is():
    inner = {"type": ["array", "null"], "items": [{"const": None}], "default": {"properties": []}}
    properties = {"properties": inner, "required": {"$ref": "#/$defs/a", "x-own": None}}
    schema = {"type": "object", "properties": properties, "additionalProperties": False}
    definition = tool("t", inputSchema={**schema, "$defs": {"a": True}}, novel=1)

    assert repaired_tool(definition) == definition


def test_odd_members_do_not_spoil_a_list_for_a_strict_client(server, policy, connect):
    odd = [
        tool("a", inputSchema={"type": "object", "properties": None, "required": None}),
        tool("b", inputSchema={"properties": []}, outputSchema={"type": "object", "required": 1}),
        tool("c", inputSchema={"properties": {"x": True}}, annotations={"readOnlyHint": "maybe"}),
        tool("d", icons=[None, {"src": 1}]),
    ]
    policy(server("s", tools=odd))

    listed = connect().request("tools/list")["result"]

    assert len(mcp_types.ListToolsResult.model_validate(listed).tools) == 4
    assert [each["inputSchema"].get("properties") for each in listed["tools"][:3]] == [
        {},
        {},
        {"x": {}},
    ]
    prompt = {"name": "p", "arguments": [None, {"name": "x", "required": "yes"}]}
    assert repaired(prompt) == {"name": "p", "arguments": [{"name": "x"}]}


@pytest.fixture
def charts(server):
    def shown(name, page, **ui):
        return tool(name, _meta={"ui": {"resourceUri": f"ui://charts/{page}", **ui}})

    tools = [
        shown("draw", "view"),
        shown("pay", "secret"),
        shown("poll", "view", visibility=["app"]),
    ]
    return server("charts", tools=tools)


def test_app_gets_its_unlisted_page_and_its_own_tools(charts, policy, connect, audit, era):
    policy(charts, mcp={"disabled": ["charts/resources/ui://charts/secret"]})
    client = connect(era, capabilities=SHOWS_APPS)

    tools = client.request("tools/list")["result"]["tools"]

    assert {each["name"]: each["_meta"]["ui"].get("resourceUri") for each in tools} == {
        "charts__draw": "ui://charts/view",
        "charts__pay": None,
        "charts__poll": "ui://charts/view",
    }
    assert "result" in client.request("resources/read", uri="ui://charts/view")
    assert "is disabled" in refusal(client.request("resources/read", uri="ui://charts/secret"))
    assert text(client.call("poll")) == "charts ran poll"
    assert audit()[-1] == ("mcp:charts/poll", "allow")
    assert APPS_EXTENSION in charts.seen("initialize")[0]["params"]["capabilities"]["extensions"]


def test_client_that_shows_no_apps_has_no_tool_that_is_for_apps_alone(charts, policy, connect):
    policy(charts)
    client = connect()

    assert client.names() == ["charts__draw", "charts__pay"]
    for name in ("charts__poll", "poll", "draw"):
        assert "Unknown tool" in refusal(client.call(name))


def needs_a_visit():
    error = {"code": -32042, "message": "Sign in first.", "data": {"elicitations": [VISIT]}}
    return {"do": "raw", "line": '{"jsonrpc": "2.0", "id": ID, "error": %s}' % json.dumps(error)}  # noqa: UP031


def test_error_for_a_visit_becomes_a_question_in_the_modern_era(server, policy, connect):
    policy(server("s"))
    client = connect("modern", capabilities={"elicitation": {"url": {}}})
    actions = iter(["accept", "decline"])

    response = client.converse("s__work", lambda _: {"action": next(actions)}, **needs_a_visit())

    question = {key: value for key, value in VISIT.items() if key != "elicitationId"}
    assert [each["params"] for each in client.questions] == [question] * 2
    assert response["error"]["code"] == -32603
    client.capabilities = {}
    assert client.call("s__work", **needs_a_visit())["error"]["code"] == -32021
    error = connect("legacy").call("s__work", **needs_a_visit())["error"]
    assert (error["code"], error["data"]) == (-32042, {"elicitations": [VISIT]})
