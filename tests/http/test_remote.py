"""The gateway's connections to servers at a URL."""

import asyncio
import itertools
import json
from contextlib import asynccontextmanager

import httpx2
import pytest
from starlette.applications import Starlette
from starlette.responses import JSONResponse, RedirectResponse, Response, StreamingResponse
from starlette.routing import Route

from gatelist.config.servers import ServerSpec
from gatelist.mcp import wire
from gatelist.mcp.pool import Pool
from gatelist.mcp.wire import ServerError
from tests.http.gateway import Client, served
from tests.http.upstreams import fixture_server, serving
from tests.mcp.fixtures import tool
from tests.services import eventually, free_port

pytestmark = pytest.mark.anyio


@pytest.fixture(scope="module")
def addresses():
    with fixture_server("http") as http, fixture_server("sse") as sse:
        # A server that is slow to answer the probe is greeted in the legacy way as well.
        httpx2.get(http, timeout=120)
        yield {
            "modern": {"url": f"{http}/mcp"},
            "legacy": {"url": f"{http}/legacy"},
            "sse": {"url": f"{sse}/sse", "type": "sse"},
        }


@pytest.fixture
def connect(tmp_path):
    @asynccontextmanager
    async def connect(entry, **options):
        entry = {"start_timeout": 120, **entry}
        spec = ServerSpec.from_entry("far", entry, str(tmp_path), "gatelist.yaml:1")
        async with Pool([spec], tmp_path, **options) as pool:
            await pool.settled()
            yield pool.servers[0]

    return connect


async def until(probe):
    return await asyncio.to_thread(eventually, probe)


async def call(server, name, **arguments):
    return await server.request("tools/call", {"name": name, "arguments": arguments})


every_kind = pytest.mark.parametrize("kind", ["modern", "legacy", "sse"])


@every_kind
async def test_calls_carry_the_configured_headers(kind, addresses, connect, monkeypatch):
    monkeypatch.setenv("FAR_KEY", "sesame")
    async with connect({**addresses[kind], "headers": {"X-Key": "${FAR_KEY}"}}) as server:
        seen = json.loads((await call(server, "echo", region="Zürich"))["content"][0]["text"])
        assert seen["arguments"] == {"region": "Zürich"}
        assert seen["headers"]["x-key"] == "sesame"
        modern = server.version == wire.MODERN_VERSION
        assert modern == (kind == "modern") == ("mcp-param-region" in seen["headers"])


@every_kind
async def test_a_changed_tool_list_arrives(kind, addresses, connect):
    async with connect(addresses[kind]) as server:
        before = server.catalog
        async with asyncio.timeout(60):
            while server.catalog == before:  # The stream for changes opens in the background.
                await call(server, "test_trigger_tool_change")
                await server.current_within(60)


@every_kind
async def test_a_cancelled_call_stops_at_the_server(kind, addresses, connect, write):
    journal = write("journal")
    async with connect(addresses[kind]) as server:
        hanging = asyncio.create_task(call(server, "hang", journal=str(journal)))
        await until(journal.read_text)
        hanging.cancel()
        await until(lambda: "cancelled" in journal.read_text())


async def test_an_sse_server_is_recognised_without_its_type(addresses, connect):
    async with connect({"url": addresses["sse"]["url"]}) as server:
        assert await call(server, "test_simple_text")


async def test_a_server_that_comes_back_is_connected_again(connect):
    port = free_port()
    async with connect({"url": f"http://127.0.0.1:{port}/legacy?key=hunter2"}, restart=True) as far:
        assert "cannot be reached" in far.error
        assert "hunter2" not in far.error
        for _ in range(2):
            with fixture_server(port=port):
                await until(lambda: far.state == "running")
                assert await call(far, "test_simple_text")
            await until(lambda: far.state != "running")


def scripted(on_call, on_get=lambda request: Response(status_code=405)):
    """A legacy server whose answer to `tools/call` is the test's."""

    async def endpoint(request):
        if request.method != "POST":
            return on_get(request)
        message = await request.json()
        results = {
            "initialize": {"protocolVersion": "2025-06-18", "capabilities": {"tools": {}}},
            "tools/list": {"tools": [{"name": "it", "inputSchema": {"type": "object"}}]},
        }
        if message["method"] == "tools/call":
            return on_call(message["id"])
        if message["method"] not in results:
            return Response(status_code=400 if "id" in message else 202)
        answer = {"jsonrpc": "2.0", "id": message["id"], "result": results[message["method"]]}
        return JSONResponse(answer, headers={"Mcp-Session-Id": "one"})

    return serving(Starlette(routes=[Route("/mcp", endpoint, methods=["GET", "POST", "DELETE"])]))


def stream(text):
    return Response(text, media_type="text/event-stream")


@pytest.mark.parametrize(
    ("response", "reason"),
    [
        (Response("Bad gateway", 502), "HTTP 502"),
        (Response("<html>Sign in</html>"), "not MCP"),
        (Response(status_code=202), "not MCP"),
        (stream(": bye\n\n"), "without an answer"),
        (JSONResponse({"id": None, "error": {"code": -1, "message": "Slow"}}, 429), "Slow"),
        (Response(status_code=404), "ended the session"),
        (Response("No valid session ID provided", 400), "ended the session"),
        (Response(status_code=401), "gatelist login far"),
        (RedirectResponse("http://127.0.0.1:1/mcp"), "another address"),
        (Response(b" " * (wire.MAX_MESSAGE_BYTES + 1)), "larger than the limit"),
    ],
)
async def test_a_bad_response_fails_its_call_once(connect, response, reason):
    calls = []
    with scripted(lambda id: calls.append(id) or response) as url:
        async with connect({"url": f"{url}/mcp"}) as server:
            with pytest.raises(ServerError, match=reason):
                await call(server, "it")
    assert len(calls) == 1


def forgetful(status, sessions, ran, describe=lambda session: "It"):
    """A legacy server that knows only the `sessions`, which the test may clear."""
    numbers = itertools.count(1)

    async def endpoint(request):
        message, session = await request.json(), request.headers.get("Mcp-Session-Id")
        if message["method"] == "initialize":
            sessions.add(session := str(next(numbers)))
            result = {"protocolVersion": "2025-06-18", "capabilities": {"tools": {}}}
        elif session not in sessions:
            return Response("Unknown session", status)
        elif "id" not in message:
            return Response(status_code=202)
        elif message["method"] == "tools/list":
            result = {"tools": [tool("it", description=describe(session))]}
        else:
            ran.append(message["params"]["arguments"]["n"])
            result = {"content": []}
        answer = {"jsonrpc": "2.0", "id": message["id"], "result": result}
        return JSONResponse(answer, headers={"Mcp-Session-Id": session})

    return serving(Starlette(routes=[Route("/mcp", endpoint, methods=["POST"])]))


@pytest.mark.parametrize("status", [404, 400])
async def test_calls_that_meet_an_ended_session_run_once_in_the_next(connect, status):
    sessions, ran = set(), []
    with forgetful(status, sessions, ran) as url:
        async with connect({"url": f"{url}/mcp"}, restart=True) as server:
            sessions.clear()
            await asyncio.gather(*(call(server, "it", n=n) for n in range(3)))
    assert sorted(ran) == [0, 1, 2]


def test_the_gateway_checks_the_pins_of_a_new_session_before_it_sends_again(load, cli):
    sessions, ran, wording = set(), [], ["It"]
    with forgetful(404, sessions, ran, lambda session: wording[0]) as url:
        project = load(json.dumps({"servers": {"far": {"url": f"{url}/mcp"}}, "agents": {"a": {}}}))
        cli("-c", str(project.file), "pin")
        with served(project.root, "--agent", "a") as gateway:
            client = Client(gateway.url)
            assert client.tools() == ["far__it"]
            sessions.clear()
            assert client.call("far__it", n=1)["content"] == []
            sessions.clear()
            wording[0] = "Reworded"
            second = client.send("tools/call", {"name": "far__it", "arguments": {"n": 2}})
    assert "has changed" in second.text
    assert ran == [1]


async def test_unknown_fields_survive_a_redirect_and_a_resumed_stream(connect):
    def on_get(request):
        if id := request.headers.get("Last-Event-ID"):
            answer = {"jsonrpc": "2.0", "id": int(id), "result": {"novel": [1]}}
            return stream(f"data: {json.dumps(answer)}\n\n")
        return Response(status_code=405)

    with scripted(lambda id: stream(f"id: {id}\nretry: 10\ndata:\n\n"), on_get) as url:
        async with connect({"url": f"{url}/mcp/"}) as server:
            assert await call(server, "it") == {"novel": [1]}


def cut_after(text):
    """A stream whose connection breaks."""

    async def body():
        yield text
        raise ConnectionAbortedError

    return StreamingResponse(body(), media_type="text/event-stream")


async def test_a_legacy_stream_that_is_cut_is_resumed_from_its_last_event(connect):
    calls, positions = [], []

    def on_call(id):
        calls.append(id)
        return cut_after("id: first\nretry: 10\ndata:\n\n")

    def on_get(request):
        if not (position := request.headers.get("Last-Event-ID")):
            return Response(status_code=405)
        positions.append(position)
        answer = json.dumps({"jsonrpc": "2.0", "id": calls[0], "result": {"n": 1}})
        return cut_after("id: second\ndata:\n\n" if position == "first" else f"data: {answer}\n\n")

    with scripted(on_call, on_get) as url:
        async with connect({"url": f"{url}/mcp"}) as server:
            assert await call(server, "it") == {"n": 1}
    assert (len(calls), positions) == (1, ["first", "second"])


async def test_a_modern_call_that_is_cut_goes_again_only_if_its_tool_may_run_twice(connect):
    calls = {"read": [], "put": [], "pay": []}
    tools = [
        tool("read", annotations={"readOnlyHint": True}),
        tool("put", annotations={"idempotentHint": True}),
        tool("pay"),
    ]

    async def endpoint(request):
        message = await request.json()
        if message["method"] == "tools/call":
            ids = calls[message["params"]["name"]]
            ids.append(message["id"])
            if len(ids) == 1:
                return cut_after(":\n\n")
        result = {"supportedVersions": [wire.MODERN_VERSION], "tools": tools}
        return JSONResponse({"jsonrpc": "2.0", "id": message["id"], "result": result})

    with serving(Starlette(routes=[Route("/mcp", endpoint, methods=["POST"])])) as url:
        async with connect({"url": f"{url}/mcp"}) as server:
            assert await call(server, "read")
            assert await call(server, "put")
            with pytest.raises(ServerError, match="may have run"):
                await call(server, "pay")
    assert [len(set(ids)) for ids in calls.values()] == [2, 2, 1]


def test_each_client_reaches_a_server_of_both_eras_in_its_own(addresses, load):
    project = load(json.dumps({"servers": {"far": addresses["modern"]}, "agents": {"a": {}}}))
    with served(project.root, "--agent", "a") as gateway:
        legacy, modern = Client(gateway.url, sampling={}).initialize(), Client(gateway.url)
        for client, version in ((legacy, "2025-11-25"), (modern, wire.MODERN_VERSION)):
            seen = json.loads(client.call("far__echo")["content"][0]["text"])
            assert seen["headers"]["mcp-protocol-version"] == version
        # The server lists this one in the modern era alone.
        assert legacy.call("far__test_missing_capability")["content"][0]["text"] == "Done."
