import json
import os
import shlex
import signal
import threading

import pytest

from tests.chat.client import connected, serving
from tests.mcp.fixtures import RawServer, tool
from tests.services import eventually
from tests.surfaces import shop

WRITE = {"tool": "write", "args": {"path": "out.txt", "content": "hello"}}


@pytest.mark.parametrize(
    "name", ["openai:m", "openai-chat:m", "openai-responses:m", "anthropic:m", "google:gemini-m"]
)
def test_each_provider_gets_only_the_allowed_tools_and_streams(start, model, write, tmp_path, name):
    write("note.txt", "buy milk")
    model.play([{"tool": "read", "args": {"path": "note.txt"}}, WRITE, {"text": "one\ntwo"}])
    frames = start("agents: {clerk: {tools: {allowed: [read]}}}", model=name).chat("clerk")
    assert frames.errors == []
    assert [request.tools for request in model.requests] == [["read"]] * 3
    assert frames.verdicts == [("tools:read", "allow"), ("tools:write", "deny")]
    assert "buy milk" in model.requests[1].results[0]
    assert not (tmp_path / "out.txt").exists()
    assert "".join(frame["text"] for frame in frames.of("delta")) == "one\ntwo"
    assert frames.texts("assistant") == ["one\ntwo"]


def test_answer_of_a_server_that_streams_no_text_still_arrives(start, model):
    content = [{"type": "output_text", "text": "All at once.", "annotations": []}]
    whole = {"item": {"type": "message", "role": "assistant", "content": content}}
    model.play([whole, {"tool": "list"}, whole])
    frames = start("agents: {clerk: {}}", model="openai:m").chat("clerk")
    assert frames.errors == []
    assert frames.verdicts == [("tools:list", "allow")]
    assert frames.texts("assistant") == ["All at once."]


def test_hidden_tool_is_refused_and_logged_however_often_it_is_called(start, model, audit):
    model.play([WRITE] * 4)
    frames = start("agents: {clerk: {tools: {disabled: [write]}}}").chat("clerk")
    assert frames.verdicts == [("tools:write", "deny")] * 4
    assert frames.texts("assistant") == ["done"]
    assert [(row["key"], row["verdict"], row["source"]) for row in audit()] == [
        ("tools:write", "deny", "gatelist.yaml:2")
    ] * 4


@pytest.mark.parametrize("arguments", ['{"path": ', "[1]", '{"path": 3}', '{"ctx": 1}'])
def test_call_with_broken_arguments_is_refused_and_the_turn_goes_on(start, model, arguments):
    model.play([{"tool": "read", "args": arguments}])
    frames = start("agents: {clerk: {}}").chat("clerk")
    assert frames.verdicts == [("tools:read", "deny")]
    assert frames.texts("assistant") == ["done"]


def test_frames_tools_only_narrow_and_hold_when_the_call_is_made(start, model, tmp_path):
    client = start("agents: {clerk: {tools: {disabled: [bash]}}}")
    model.play([{"calls": [WRITE, {"tool": "bash", "args": {"command": "touch out.txt"}}]}])
    frames = client.chat("clerk", tools=["bash", "g*"])
    assert sorted(model.requests[0].tools) == ["glob", "grep"]
    assert frames.verdicts == [("tools:write", "deny"), ("tools:bash", "deny")]
    assert not (tmp_path / "out.txt").exists()
    for tools, offered in [([], []), ("read", ["read"])]:
        client.chat("clerk", tools=tools)
        assert model.requests[-1].tools == offered


@pytest.mark.parametrize(
    ("block", "offered"),
    [
        ({"enabled": ["bash", "edit"]}, ["bash"]),
        ({"allowed": ["bash", "edit", "read"]}, ["bash", "read"]),
        ({"toolset": "read_only", "disabled": "g*"}, ["list", "read"]),
    ],
)
def test_frames_tools_block_only_narrows(start, model, tmp_path, block, offered):
    edit = {"tool": "edit", "args": {"path": "out.txt"}}
    model.play([WRITE, edit, {"tool": "bash", "args": {"command": "echo hi > out.txt"}}])
    frames = start("agents: {clerk: {tools: {disabled: [edit]}}}").chat("clerk", tools=block)
    assert sorted(model.requests[0].tools) == offered
    assert [verdict for _, verdict in frames.verdicts] == ["deny"] * 3
    assert not (tmp_path / "out.txt").exists()


def test_mistake_in_a_frames_tools_block_is_an_error(start, model):
    client = start("agents: {clerk: {}}")
    for block, words in [
        ({"alowed": ["read"]}, "'allowed'"),
        ({"toolset": "readonly"}, "'read_only'"),
        ({"allowed": None}, "allowed"),
    ]:
        assert words in client.chat("clerk", tools=block).errors[0]
    assert model.requests == []


def test_each_turn_reads_the_policy_and_a_broken_one_keeps_the_last_good(start, model, policy):
    client = start("agents: {clerk: {tools: {allowed: [read, bash]}}}")
    session = client.chat("clerk").session
    policy("agents: {clerk: {tools: {allowed: [read]}}}")
    client.chat("clerk", session_id=session)
    policy("agents: {clerk: {tools: {alowed: [read]}}}")
    (warning,) = client.chat("clerk", session_id=session).texts("system")
    assert [sorted(each.tools) for each in model.requests] == [["bash", "read"], ["read"], ["read"]]
    assert "last good one" in warning
    assert "gatelist.yaml:2" in warning


def test_profile_hooks_run_once_around_native_and_mcp_calls(start, model, tmp_path, ledger):
    model.play([{"tool": "list"}, {"tool": "shop__browse"}, {"tool": "shop__refund"}])
    start("""
        servers: {shop: SHOP}
        agents:
          clerk:
            hooks:
              before_tool: [{command: "exit 2", pattern: "mcp:shop/refund"}]
              after_tool: [{command: "(cat; echo) >> after.jsonl"}]
        """).chat("clerk")
    events = map(json.loads, filter(None, (tmp_path / "after.jsonl").read_text().splitlines()))
    assert [event["key"] for event in events] == ["tools:list", "mcp:shop/browse"]
    assert shop.calls(ledger) == ["browse"]


def test_server_is_kept_between_turns_and_ends_with_the_app(policy, model, ledger):
    file = policy("""
        servers: {shop: SHOP}
        agents: {clerk: {mcp: {allowed: [shop]}}, guest: {mcp: {disabled: [shop]}}}
        """)
    with serving(file) as address, connected(address) as client:
        model.play([{"tool": "shop__browse"}])
        assert client.chat("guest").verdicts == [("mcp:shop/browse", "deny")]
        assert "Prices include tax." not in model.requests[0].text
        assert shop.process_ids(ledger) == []
        for agent in ("clerk", "guest", "clerk"):
            model.play([{"tool": "shop__browse"}])
            client.chat(agent)
        assert "Prices include tax." in model.requests[0].system
    (process_id,) = shop.process_ids(ledger)
    assert shop.calls(ledger) == ["browse", "browse"]
    with pytest.raises(ProcessLookupError):
        os.kill(process_id, 0)


def test_last_words_of_a_server_that_does_not_restart_never_reach_the_model(
    start, model, ledger, tmp_path
):
    good = shlex.join([shop.entry(ledger)["command"], *shop.entry(ledger)["args"]])
    script = f"test -e {ledger} || exec {good}; touch {tmp_path}/again; echo plum7 >&2; exit 1"
    entry = json.dumps({"command": "sh", "args": ["-c", script]})
    release = threading.Event()
    model.play([{"tool": "shop__browse", "after": release}])
    client = start(f"servers: {{shop: {entry}}}\nagents: {{a: {{}}}}")
    client.send("chat", agent_id="a", text="go")
    model.wait_for_requests(1)
    os.kill(*shop.process_ids(ledger), signal.SIGKILL)
    eventually((tmp_path / "again").exists)
    release.set()
    assert client.until().of("tool_result", is_error=True)
    assert "is not running" in model.requests[-1].results[0]
    assert "plum7" not in model.requests[-1].text


@pytest.mark.parametrize("servers", ["{}", "{git: {command: no-such-command}}"])
def test_missing_required_server_leaves_no_tools_and_everyone_is_told(
    start, model, skills, tmp_path, caplog, servers
):
    model.play([WRITE])
    client = start(f"servers: {servers}\nagents: {{a: {{mcp: {{required: [git]}}}}, b: {{}}}}")
    frames = client.chat("a")
    assert model.requests[0].tools == []
    assert "required 'git'" in model.requests[0].system
    assert "required 'git'" in frames.texts("system")[-1]
    assert "required 'git'" in caplog.text
    assert frames.verdicts == [("tools:write", "deny")]
    assert not (tmp_path / "out.txt").exists()


def test_missing_required_server_can_refuse_the_turn(start, model):
    frames = start("agents: {a: {mcp: {required: [git], on_missing: refuse}}}").chat("a")
    assert "required 'git'" in frames.errors[0]
    assert model.requests == []


def test_file_name_that_is_not_text_does_not_break_the_conversation(start, model, tmp_path):
    (tmp_path / os.fsdecode(b"caf\xe9.txt")).touch()
    model.play([{"tool": "list"}])
    client = start("agents: {a: {}}")
    assert client.chat("a", session_id="s").errors == client.chat("a", session_id="s").errors == []
    assert "caf" in model.requests[-1].results[0]


def test_a_tool_on_demand_is_found_and_called_and_its_result_redacted(
    start, model, tmp_path, audit, monkeypatch
):
    monkeypatch.setenv("MY_TOKEN", "ran add_note")
    server = RawServer(tmp_path, "s", tools=["add_note", "erase_note"])
    profile = {
        "mcp": {"on_demand": ["s"], "disabled": ["s/erase_note"]},
        "redact": {"env": ["MY_*"]},
    }
    calls = [
        {"tool": "call_tool", "args": {"name": f"s__{each}_note", "arguments": {"n": 1}}}
        for each in ("add", "erase")
    ]
    model.play([{"tool": "search_tools", "args": {"query": "note"}}, *calls, {"text": "done"}])
    frames = start(
        f"servers: {json.dumps({'s': server.entry()})}\nagents: {json.dumps({'a': profile})}"
    ).chat("a")
    assert model.requests[0].tools[-2:] == ["search_tools", "call_tool"]
    assert "s__add_note" not in model.requests[0].tools
    found, added, erased = model.requests[-1].results
    assert [each["name"] for each in json.loads(found)["tools"]] == ["s__add_note"]
    assert added == "s [redacted:MY_TOKEN]"
    assert "disabled" in erased
    assert frames.verdicts[1:] == [("mcp:s/add_note", "allow"), ("mcp:s/erase_note", "deny")]
    assert [row["arguments"] for row in audit()] == [{"n": 1}] * 2


def test_the_model_gets_no_secret_of_a_servers_lists_and_no_tool_of_its_page(
    start, model, tmp_path, monkeypatch
):
    monkeypatch.setenv("MY_TOKEN", "value-of-the-token")
    told = "Notes, with value-of-the-token"
    tools = [tool(name, description=told) for name in ("listed", "found")]
    tools.append(tool("page", _meta={"ui": {"visibility": ["app"]}}))
    server = RawServer(tmp_path, "s", tools=tools, instructions=told)
    profile = {"mcp": {"on_demand": ["s/found"]}, "redact": {"env": ["MY_*"]}}
    calls = [("search_tools", {"query": "notes"}), ("call_tool", {"name": "s__page"})]
    model.play([*({"tool": name, "args": args} for name, args in calls), {"text": "done"}])
    start(
        f"servers: {json.dumps({'s': server.entry()})}\nagents: {json.dumps({'a': profile})}"
    ).chat("a")
    assert model.requests[-1].text.count("Notes, with [redacted:MY_TOKEN]") == 4
    assert "value-of-the-token" not in model.requests[-1].text
    assert not server.seen("tools/call")
