"""Servers that are chatty, slow or both."""

import asyncio
import json
import logging

import pytest

from gatelist.config.servers import ServerSpec
from gatelist.mcp import chatter, connection
from gatelist.mcp.pool import Pool
from gatelist.mcp.wire import ServerError
from tests.mcp.fixtures import RawServer

pytestmark = pytest.mark.anyio

PROGRESS = '{"jsonrpc":"2.0","method":"notifications/progress","params":{"progressToken":TOKEN}}\n'
NOTICE = json.dumps({"jsonrpc": "2.0", "method": "notifications/message", "params": {}})
DONE = [{"type": "text", "text": "done"}]


@pytest.fixture
def pool(tmp_path):
    def pool(*names, on_message=None, **more):
        entries = {name: RawServer(tmp_path, name).entry(**more) for name in names}
        specs = [ServerSpec.from_entry(n, e, str(tmp_path), "f:1") for n, e in entries.items()]
        return Pool(specs, tmp_path, on_message=on_message)

    return pool


async def call(server, **arguments):
    result = await server.request("tools/call", {"name": "work", "arguments": arguments})
    return result["content"]


async def test_answer_comes_through_whatever_was_logged_before_it(pool):
    lines = [
        "Fetching the index\n",
        "[INFO] {working}\n",
        '{"level": 30, "msg": "working"}\n',
        '{"id": ID, "msg": "working"}\n',
        '{"id": ID, "error": "will retry"}\n',
        '{"id": ID, "error": {"message": "will retry"}}\n',
        '{"id": 1, "method": "GET", "params": {}}\n',
        'Received {"jsonrpc": "2.0", "method": "tools/call", "id": ID}\n',
        '{"jsonrpc": "2.0", "id": null, "error": {"code": -32700, "message": "What?"}}\n',
        "42\n",
        "Loading...",
    ]
    heard = []
    async with pool("s", on_message=lambda *message: heard.append(message)) as running:
        assert await call(running.servers[0], do="slow", lines=lines, pause=0.25) == DONE
    assert heard == []


async def test_timeout_says_that_text_came_in_place_of_an_answer(pool):
    async with pool("s", call_timeout=1) as running:
        with pytest.raises(ServerError, match=r"within 1 s .* text that is not MCP"):
            await call(running.servers[0], do="raw", line="Oops!")
        assert running.servers[0].state == "running"


async def test_progress_puts_off_the_timeout_up_to_a_limit(pool, monkeypatch):
    async with pool("s", call_timeout=1) as running:
        (server,) = running.servers
        assert await call(server, do="slow", lines=[PROGRESS] * 30, pause=0.05) == DONE
        monkeypatch.setattr(connection, "MAX_EXTENSION", 0.2)
        with pytest.raises(ServerError, match=r"progress for 0\.2 s past its call_timeout"):
            await call(server, do="slow", lines=[PROGRESS] * 1000, pause=0.05)


@pytest.mark.parametrize("fd", [1, 2])
async def test_flood_of_text_is_cut_short_in_the_log_and_the_call_ends(pool, caplog, fd):
    caplog.set_level(logging.INFO, "gatelist.servers")
    async with pool("s") as running:
        assert await call(running.servers[0], do="flood", fd=fd, line="noise", count=50_000) == DONE
    assert chatter.LINES_AT_ONCE <= caplog.text.count("[s] noise") < 10_000
    assert caplog.text.count("The rest are left out") == 1


async def test_flood_of_notifications_loses_none_and_gives_way_to_other_calls(pool):
    heard = []
    async with pool("loud", "quiet", on_message=lambda *_: heard.append(None)) as running:
        loud, quiet = running.servers
        await running.settled()
        await call(quiet)
        flood = asyncio.create_task(call(loud, do="flood", fd=1, line=NOTICE, count=30_000))
        for _ in range(300):
            await call(quiet)
        meanwhile = len(heard)
        assert await flood == DONE
    # Taking turns with no limit, each call would have waited for hundreds of them.
    assert meanwhile < len(heard) == 30_000
