"""Limits, stops and redaction, in a real gateway before a server of each era."""

import base64
import json

import pytest

from tests.gateway.client import refusal, text
from tests.mcp.fixtures import eventually, tool

SECRET = "s3cr3t-0f-the-project"
TOKEN = "ghp_" + "a1B2" * 9
ELICIT = {"method": "elicitation/create", "params": {"message": "?", "requestedSchema": {}}}


def twice(**more):
    return [{"pattern": "mcp:s/*", "calls": 2, "per": "minute", **more}]


def test_a_limit_refuses_and_says_when_to_try_again(policy, server, connect, audit):
    policy(server("s"), limits=twice())
    client = connect()
    assert [text(client.call("s__work")) for _ in range(2)] == ["s ran work"] * 2
    assert "Try again in" in refusal(client.call("s__work"))
    assert "Try again in" in refusal(connect().call("s__work"))
    assert [verdict for _, verdict in audit()] == ["allow", "allow", "deny", "deny"]


def test_a_limit_for_a_conversation_begins_anew_in_the_next(policy, server, connect):
    policy(server("s"), limits=twice(per="conversation", calls=1))
    for client in (connect(), connect()):
        assert text(client.call("s__work")) == "s ran work"
        assert "a new conversation" in refusal(client.call("s__work"))


def test_a_call_counts_once_however_many_rounds_it_takes(policy, server, connect, eras):
    asks = [{"pattern": "mcp:s/*", "when": {"args": {"do": "ask"}}, "action": "ask"}]
    policy(server("s", eras[1]), limits=twice(), rules=asks)
    client = connect(eras[0], capabilities={"elicitation": {}})
    refusal(client.converse("s__work", lambda _: {"action": "decline"}, do="ask"))
    for _ in range(2):
        done = client.converse("s__work", lambda _: {"action": "accept"}, do="ask", **ELICIT)
        assert "accept" in text(done)
    assert "limit" in refusal(client.call("s__work"))


def test_stop_ends_a_running_call_and_holds_over_a_restart_and_a_broken_policy(
    policy, server, connect, cli, write, era
):
    file = policy(upstream := server("s", era))
    client, good = connect(era), file.read_text()
    running = client.begin("tools/call", name="s__work", arguments={"do": "hang"})
    eventually(lambda: upstream.seen("tools/call"))
    file.write_text("agents: [")
    assert cli("stop", "a").returncode == 0
    assert "stopped by" in refusal(client.call("s__work"))
    assert "The call was cancelled" in refusal(client.response(running))
    eventually(lambda: upstream.seen("notifications/cancelled"))
    file.write_text(good)
    assert "gatelist resume a" in refusal(connect(era).call("s__work"))
    assert cli("resume", "a").returncode == 0
    assert text(client.call("s__work")) == "s ran work"
    assert len(upstream.seen("tools/call")) == 2


@pytest.fixture
def redacting(policy, server, connect, write, eras):
    write(".env", f"API_KEY={SECRET}\nHOST=localhost\nMODE=development\n")
    policy(server("s", eras[1]), redact={"known": True, "files": [".env"]})
    return connect(eras[0], capabilities={"elicitation": {}})


def test_every_part_of_a_result_loses_its_secrets(redacting):
    blob = base64.b64encode(SECRET.encode()).decode()
    content = [
        {"type": "text", "text": f"{SECRET} at localhost in development, {TOKEN}"},
        {"type": "resource", "resource": {"uri": "a:b", "text": SECRET}},
        {"type": "resource", "resource": {"uri": "a:c", "blob": blob}},
    ]
    given = {"content": content, "structuredContent": {"deep": [{SECRET: SECRET}]}}
    response = redacting.call("s__work", do="result", result=given)
    assert text(response).startswith("[redacted:API_KEY] at localhost in development, [redacted:")
    assert not any(each in json.dumps(response) for each in (SECRET, TOKEN, blob))


def test_so_do_an_error_a_question_and_progress(redacting):
    error = {"jsonrpc": "2.0", "id": "@", "error": {"code": 1, "message": SECRET, "data": [SECRET]}}
    line = json.dumps(error).replace('"@"', "ID")
    seen = [redacting.call("s__work", do="raw", line=line)]
    question = {**ELICIT, "params": {**ELICIT["params"], "message": SECRET}}
    redacting.converse("s__work", lambda _: {"action": "accept"}, do="ask", **question)
    arguments = {"do": "progress", "message": SECRET}
    redacting.request("tools/call", name="s__work", arguments=arguments, _meta={"progressToken": 1})
    seen += [redacting.questions, redacting.notification("progress")]
    assert [json.dumps(each).count("[redacted:API_KEY]") for each in seen] == [2, 1, 1]


def test_so_does_what_a_server_lists(policy, server, connect, write):
    write(".env", f"API_KEY={SECRET}")
    policy(server("s", tools=[tool("work", description=SECRET)]), redact={"files": [".env"]})
    assert "[redacted:API_KEY]" in json.dumps(connect().request("tools/list"))


def test_a_write_of_a_mask_is_refused(redacting):
    assert "mask" in refusal(redacting.call("s__work", path="a", content="K=[redacted:API_KEY]"))
    assert text(redacting.call("s__work", path="a", content="[redacted:OTHER]")) == "s ran work"


def test_a_skill_that_changes_all_the_time_does_not_hold_up_a_reload(
    policy, server, connect, write
):
    policy(upstream := server("s"))
    client = connect()
    policy(upstream, mcp={"disabled": ["s"]})

    def change_and_look():
        write(".agents/skills/busy/SKILL.md", "---\ndescription: d\n---\n")
        return "s__work" not in client.names()

    eventually(change_and_look)
