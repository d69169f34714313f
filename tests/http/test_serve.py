"""One gateway with tokens, for several agents."""

import json
import os
import signal
import socket
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from itertools import islice
from types import SimpleNamespace
from urllib.parse import urlsplit

import httpx2
import pytest
from mcp import Client as SdkClient
from mcp.client.streamable_http import streamable_http_client

from gatelist.gateway.http.server import allow_many_connections
from gatelist.mcp import wire
from gatelist.project import Project
from gatelist.state.audit import open_log
from gatelist.state.tokens import Tokens
from tests.http.gateway import Client, echoed, messages, served
from tests.http.upstreams import STDIO_FIXTURE, fixture_server
from tests.services import eventually


def policy(**more):
    return {
        "servers": {"shop": STDIO_FIXTURE},
        "channels": {"slack": {"mcp": {"disabled": ["shop/echo"]}}},
        "agents": {
            "admin": {},
            "clerk": {
                "mcp": {"disabled": ["shop/erase"]},
                "rules": [{"pattern": "mcp:shop/record", "action": "ask"}],
            },
            **more,
        },
    }


@pytest.fixture(scope="module")
def team(tmp_path_factory):
    root = tmp_path_factory.mktemp("team")
    with pytest.MonkeyPatch.context() as patch, fixture_server() as far:
        patch.setenv("GATELIST_STATE_DIR", str(root / "state"))
        patch.delenv("GATELIST_DATABASE_URL", raising=False)
        private = {"mcp": {"allowed": ["far"], "servers": {"far": {"url": f"{far}/mcp"}}}}
        (root / "gatelist.yaml").write_text(json.dumps(policy(remote=private)))
        project = Project.load(root / "gatelist.yaml")
        tokens = Tokens(project.state_dir)
        flags = ["--allow-origin", "https://app.example.com"]
        with served(root, *flags, env={"GATELIST_CONFIG": str(project.file)}) as gateway:
            yield SimpleNamespace(url=gateway.url, tokens=tokens, log=open_log(project.state_dir))


@pytest.fixture(params=["modern", "legacy"])
def client_of(request, team):
    def client_of(agent, channel=None, **capabilities):
        secret, token = team.tokens.create(agent, channel=channel)
        client = Client(team.url, secret, **capabilities)
        client.token = token
        return client.initialize() if request.param == "legacy" else client

    return client_of


@pytest.fixture
def admin(team):
    return Client(team.url, team.tokens.create("admin")[0])


@pytest.fixture
def journal(write):
    return write("journal")


def test_the_token_alone_names_the_agent(client_of, team, journal):
    clerk = client_of("clerk")
    assert "shop__erase" in client_of("admin").tools()
    assert "shop__erase" not in clerk.tools()
    arguments = {"journal": str(journal), "mark": "x", "agent_id": "admin"}
    params = {"name": "shop__erase", "arguments": arguments, "_meta": {"agent_id": "admin"}}
    assert clerk.result("tools/call", params)["isError"]
    assert journal.read_text() == ""
    row = next(team.log.newest())
    assert (row["agent"], row["surface"], row["verdict"]) == ("clerk", "http", "deny")


def test_a_token_s_channel_binds_it(client_of):
    assert "shop__echo" not in client_of("admin", "slack").tools()


@pytest.mark.parametrize(
    "header", [None, "Bearer", "Bearer gl_wrong", "Basic YTpi", "Bearer a.b.c"]
)
def test_a_request_without_a_good_token_is_challenged(admin, header):
    response = admin.send("tools/list", headers={"Authorization": header})
    assert response.status_code == 401
    assert response.headers["WWW-Authenticate"].startswith("Bearer")


def test_a_token_of_an_agent_that_is_gone_is_refused(team):
    assert Client(team.url, team.tokens.create("former")[0]).send("tools/list").status_code == 403


def test_revoking_a_token_ends_its_streams_and_its_calls(client_of, team, journal):
    client = client_of("admin")
    with ThreadPoolExecutor() as threads, client.listen() as changes:
        params = {"name": "shop__hang", "arguments": {"journal": str(journal)}}
        hanging = threads.submit(client.send, "tools/call", params)
        eventually(journal.read_text)
        team.tokens.revoke(client.token.id)
        assert "revoked" in hanging.result().text
        changes.read()
    assert client.send("tools/list").status_code == 401
    eventually(lambda: "cancelled" in journal.read_text())


def test_the_client_s_token_never_goes_upstream(client_of):
    client = client_of("remote")
    seen = client.call("far__echo")["content"][0]["text"]
    assert "user-agent" in seen
    assert client.headers["Authorization"].split()[1] not in seen


def test_agents_share_no_server_and_no_notification(client_of):
    admin, clerk = client_of("admin"), client_of("clerk")
    assert echoed(admin.call("shop__echo"))["pid"] != echoed(clerk.call("shop__echo"))["pid"]
    before = clerk.tools()
    with admin.listen() as changes:
        admin.call("shop__test_trigger_tool_change")
        assert any(each["method"].endswith("list_changed") for each in messages(changes))
    assert clerk.tools() == before


def test_a_session_belongs_to_the_token_that_opened_it(team, admin):
    admin.initialize()
    for agent in ("clerk", "admin"):
        theirs = {"Authorization": f"Bearer {team.tokens.create(agent)[0]}"}
        assert admin.send("ping", headers=theirs).status_code == 404
        for method in ("GET", "DELETE"):
            with admin.http(method, theirs) as response:
                assert response.status_code == 404
    assert admin.send("ping", headers={"Mcp-Session-Id": None}).status_code == 400
    assert admin.send("ping", headers={"MCP-Protocol-Version": "1999"}).status_code == 400
    with admin.http("DELETE") as response:
        assert response.status_code == 200
    assert admin.send("ping").status_code == 404


def test_a_modern_ask_is_settled_once_and_only_by_its_own_token(team, journal):
    mine, other = (Client(team.url, team.tokens.create("clerk")[0], elicitation={}) for _ in "ab")
    params = {"name": "shop__record", "arguments": {"journal": str(journal), "mark": "x"}}

    def approved():
        asked = mine.result("tools/call", params)
        answers = {name: {"action": "accept"} for name in asked["inputRequests"]}
        return {**params, "requestState": asked["requestState"], "inputResponses": answers}

    assert "error" in other.send("tools/call", approved()).json()
    retry = approved()
    assert not mine.result("tools/call", retry).get("isError")
    assert "error" in mine.send("tools/call", retry).json()
    assert journal.read_text() == "record x\n"


def test_a_legacy_ask_comes_on_the_call_s_own_stream(team, journal):
    clerk = Client(team.url, team.tokens.create("clerk")[0], elicitation={}).initialize()
    params = {"name": "shop__record", "arguments": {"journal": str(journal), "mark": "x"}}
    with clerk.open("tools/call", params) as response:
        stream = messages(response)
        answer = {"jsonrpc": "2.0", "id": next(stream)["id"], "result": {"action": "accept"}}
        assert clerk.post(answer).status_code == 202
        assert not next(stream)["result"].get("isError")
    assert journal.read_text() == "record x\n"


def test_a_modern_client_cancels_by_closing_its_connection(admin, journal):
    body, headers = admin.prepare(
        "tools/call", {"name": "shop__hang", "arguments": {"journal": str(journal)}}
    )
    with raw_post(admin, body, headers):
        eventually(journal.read_text)
    eventually(lambda: "cancelled" in journal.read_text())


def test_a_legacy_cancellation_ends_the_call_s_response(admin, journal):
    params = {"name": "shop__hang", "arguments": {"journal": str(journal)}}
    with ThreadPoolExecutor() as threads:
        hanging = threads.submit(admin.initialize().send, "tools/call", params)
        eventually(journal.read_text)
        assert admin.post({"jsonrpc": "2.0", "id": 1, "method": "ping"}).status_code == 400
        admin.post({"method": "notifications/cancelled", "params": {"requestId": 1}})
        assert list(messages(hanging.result())) == []


def test_a_batch_gets_a_list_of_answers(admin):
    admin.initialize("2025-03-26")
    batch = [admin.prepare(method)[0] for method in ("ping", "tools/list", "nonsense")]
    assert sorted(answer["id"] for answer in admin.post(batch).json()) == [1, 2, 3]


def test_a_large_call_and_its_result_pass_whole(client_of):
    text = "é" * 2_500_000
    assert echoed(client_of("admin").call("shop__echo", text=text))["arguments"] == {"text": text}


def test_a_client_that_takes_only_json_gets_it(admin):
    params = {"name": "shop__test_tool_with_progress", "_meta": {"progressToken": "p"}}
    assert "result" in admin.send("tools/call", params, {"Accept": "application/json"}).json()
    with admin.open("tools/call", params) as response:
        assert [each["params"]["progress"] for each in islice(messages(response), 3)] == [
            0,
            50,
            100,
        ]


@pytest.mark.parametrize(
    "headers",
    [
        {"Mcp-Name": "shop__test_simple_text"},
        {"Mcp-Name": None},
        {"Mcp-Name": "=?base64?bm9wZQ==?="},
        {"Mcp-Method": "tools/list"},
        {"MCP-Protocol-Version": "2025-11-25"},
        {"MCP-Protocol-Version": None},
        {"Mcp-Param-Region": "west"},
        {"Mcp-Param-Region": None},
    ],
)
def test_headers_must_agree_with_the_body(admin, headers):
    params = {"name": "shop__echo", "arguments": {"region": "east"}}
    good = {"Mcp-Param-Region": "east", "Mcp-Name": "=?base64?c2hvcF9fZWNobw==?="}
    assert "result" in admin.send("tools/call", params, good).json()
    response = admin.send("tools/call", params, good | headers)
    assert (response.status_code, response.json()["error"]["code"]) == (400, -32020)


def test_only_the_allowed_origins_may_call(admin):
    for origin in ("https://evil.example.com", "null", "http://localhost:1"):
        assert admin.send("tools/list", headers={"Origin": origin}).status_code == 403
    allowed = admin.send("tools/list", headers={"Origin": "https://app.example.com"})
    assert allowed.status_code == 200
    assert allowed.headers["Access-Control-Allow-Origin"] == "https://app.example.com"


@pytest.mark.parametrize(
    ("content", "kind", "status"),
    [
        (b"{}", "text/plain", 415),
        (b"", "application/json", 400),
        (b"{", "application/json", 400),
        (b"[]", "application/json", 400),
        (b'"\xff"', "application/json", 400),
        (b"[" * 100_000, "application/json", 400),
        (b'{"id":1,"method":"a","params":' + b'{"a":' * 500 + b"1" + b"}" * 501, None, 400),
        (iter([b" " * wire.MAX_MESSAGE_BYTES, b" "]), None, 413),
    ],
    ids=["type", "empty", "cut", "no-batch", "bytes", "deep-list", "deep-params", "large"],
)
def test_a_bad_body_is_refused_and_harms_nobody(admin, content, kind, status):
    with admin.http("POST", {"Content-Type": kind or "application/json"}, content=content) as reply:
        assert reply.status_code == status
        assert json.loads(reply.read())["error"]["message"]
    assert admin.tools()


def raw_post(client, body, headers, end=None):
    """A connection that has sent the request, up to `end`, and reads nothing by itself."""
    data = json.dumps(body)
    headers = {**client.headers, **headers, "Content-Type": "application/json", "Host": "localhost"}
    lines = [f"{name}: {value}" for name, value in headers.items() if value]
    head = "\r\n".join(["POST /mcp HTTP/1.1", *lines, f"Content-Length: {len(data)}"])
    connection = socket.create_connection(("127.0.0.1", urlsplit(client.url).port), timeout=120)
    connection.sendall(f"{head}\r\n\r\n{data[:end]}".encode())
    return connection


def test_a_request_begun_before_its_token_was_revoked_does_not_run(team, client_of, journal):
    client = client_of("admin")
    params = {"name": "shop__erase", "arguments": {"journal": str(journal), "mark": "x"}}
    with raw_post(client, *client.prepare("tools/call", params), end=-1) as slow:
        assert client.tools()
        team.tokens.revoke(client.token.id)
        eventually(lambda: client.send("tools/list").status_code == 401)
        slow.sendall(b"}")
        assert slow.recv(12) == b"HTTP/1.1 401"
    assert journal.read_text() == ""


def test_a_reader_that_falls_behind_loses_its_call_and_holds_nobody_up(admin, journal):
    arguments = {"journal": str(journal), "count": 10**6, "size": 100_000}
    params = {"name": "shop__flood", "arguments": arguments, "_meta": {"progressToken": 1}}
    with raw_post(admin, *admin.prepare("tools/call", params)) as slow:
        eventually(lambda: "stopped" in journal.read_text())
        assert admin.call("shop__test_simple_text")
        with slow.makefile("rb") as lines:
            assert any(b"too slowly" in line for line in lines)


def test_one_token_s_open_requests_are_limited(team, admin):
    allow_many_connections()
    listen = admin.prepare("subscriptions/listen", {"notifications": {"toolsListChanged": True}})
    with ExitStack() as connections:
        for _ in range(1024):
            assert connections.enter_context(raw_post(admin, *listen)).recv(12) == b"HTTP/1.1 200"
        assert admin.send("tools/list").status_code == 429
        assert Client(team.url, team.tokens.create("admin")[0]).tools()
    eventually(lambda: admin.send("tools/list").status_code == 200)


def test_health_needs_no_token(team):
    assert httpx2.get(team.url.replace("/mcp", "/health")).json() == {"status": "ok"}


@pytest.mark.anyio
@pytest.mark.parametrize("mode", ["auto", "legacy"])
async def test_the_official_client_works(team, admin, mode):
    async with (
        httpx2.AsyncClient(headers=admin.headers, timeout=120) as http,
        SdkClient(streamable_http_client(team.url, http_client=http), mode=mode) as client,
    ):
        await client.list_tools()
        result = await client.call_tool("shop__echo", {"region": "Zürich"})
    assert json.loads(result.content[0].text)["arguments"] == {"region": "Zürich"}


def test_without_tokens_the_gateway_keeps_to_loopback_and_its_own_name(load, cli):
    project = load("agents: {dev: {}}")
    refused = cli("serve", "--http", "0.0.0.0:0", "--agent", "dev")
    assert (refused.returncode, "loopback" in refused.stderr) == (2, True)
    with served(project.root, "--agent", "dev") as gateway:
        client = Client(gateway.url)
        assert client.tools() == []
        assert client.send("tools/list", headers={"Host": "evil.example.com"}).status_code == 403


def test_a_missing_required_server_keeps_it_from_starting(load, cli):
    load("agents: {dev: {mcp: {required: [db], on_missing: refuse}}}")
    refused = cli("serve", "--http", "127.0.0.1:0", "--agent", "dev")
    assert (refused.returncode, refused.stdout) == (1, "")
    assert "'db'" in refused.stderr


def test_a_saved_policy_takes_hold_and_a_signal_leaves_no_server(load, write, journal):
    project = load(json.dumps(policy()))
    with served(project.root, "--agent", "admin") as gateway, ThreadPoolExecutor() as threads:
        client = Client(gateway.url)
        pid = echoed(client.call("shop__echo"))["pid"]
        with client.listen() as changes:
            write("gatelist.yaml", json.dumps(policy(admin={"mcp": {"disabled": ["shop/echo"]}})))
            assert any(each["method"].endswith("list_changed") for each in messages(changes))
        assert "shop__echo" not in client.tools()
        params = {"name": "shop__hang", "arguments": {"journal": str(journal)}}
        hanging = threads.submit(client.send, "tools/call", params)
        eventually(journal.read_text)
        gateway.process.send_signal(signal.SIGTERM)
        assert "stopped" in hanging.result().text
        assert gateway.process.wait() == 0
    with pytest.raises(ProcessLookupError):
        os.kill(pid, 0)
