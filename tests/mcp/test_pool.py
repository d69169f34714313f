import asyncio
from itertools import pairwise

import pytest

from gatelist.config.servers import ServerSpec
from gatelist.mcp import server as supervision
from gatelist.mcp.pool import Pool
from gatelist.mcp.server import State
from gatelist.mcp.wire import ServerError, salvage_id
from tests.mcp.fixtures import ERAS, RawServer, eventually, is_alive, tool

pytestmark = pytest.mark.anyio


@pytest.fixture
def pool(tmp_path):
    def pool(*entries, **options):
        specs = [ServerSpec.from_entry("s", entry, str(tmp_path), "f:1") for entry in entries]
        return Pool(specs, tmp_path, **options)

    return pool


async def until(condition):
    await asyncio.to_thread(eventually, condition)


@pytest.mark.parametrize(
    ("settings", "version"),
    [
        ({"era": "modern"}, "2026-07-28"),
        ({}, "2025-11-25"),
        ({"version": "2024-11-05"}, "2024-11-05"),
        ({"banner": "Server ready!"}, "2025-11-25"),
        ({"ignores": ["server/discover"]}, "2025-11-25"),
        ({"dies_on": ["server/discover"]}, "2025-11-25"),
    ],
    ids=["modern", "legacy", "oldest", "banner", "ignores the probe", "dies of the probe"],
)
async def test_revision_is_found_and_a_call_works(pool, tmp_path, settings, version):
    raw = RawServer(tmp_path, "raw", instructions="Hi.", **settings)
    states = []

    async with pool(raw.entry(), on_change=lambda server: states.append(server.state)) as running:
        (server,) = running.servers
        result = await server.request("tools/call", {"name": "work"})
        assert (server.version, server.catalog.instructions) == (version, "Hi.")
        assert server.catalog.tools == [tool("work")]

    assert result["content"][0]["text"] == "raw ran work"
    assert states == [State.RUNNING]
    assert not any(is_alive(pid) for pid, _ in raw.starts)


async def test_servers_start_side_by_side_and_equal_ones_are_shared(pool, tmp_path):
    first = RawServer(tmp_path, "first", waits_for=str(tmp_path / "second.server.starts"))
    second = RawServer(tmp_path, "second", waits_for=str(tmp_path / "first.server.starts"))

    async with pool(first.entry(), second.entry(), first.entry()) as running:
        await running.settled()
        assert [server.state for server in running.servers] == [State.RUNNING] * 2


@pytest.mark.parametrize(
    ("entry", "error"),
    [
        ({"command": "no-such-command"}, "'no-such-command' was not found"),
        ({"command": "sh", "args": ["-c", "echo Set TOKEN >&2; exit 3"]}, r"code 3 \(Set TOKEN\)"),
        ({"command": "sh", "cwd": "nowhere"}, "nowhere"),
        ({"command": "sleep", "args": ["600"], "start_timeout": 0.1}, "within 0.1 s"),
    ],
)
async def test_failure_to_start_says_why(pool, entry, error):
    async with pool(entry) as running:
        (server,) = running.servers
        with pytest.raises(ServerError, match=error):
            await server.request("tools/list", {})
        assert server.state is State.FAILED


async def test_death_is_noticed_though_a_descendant_holds_the_pipes(pool, tmp_path):
    entry = RawServer(tmp_path, "raw").entry()
    script = 'sleep 600 & echo $! > pid; exec "$@"'

    async with pool(
        {"command": "sh", "args": ["-c", script, "sh", entry["command"], *entry["args"]]}
    ) as running:
        with pytest.raises(ServerError, match="exited with code 7"):
            await running.servers[0].request(
                "tools/call", {"name": "work", "arguments": {"do": "die"}}
            )

    assert not is_alive(int((tmp_path / "pid").read_text()))


async def test_restarts_back_off(pool, tmp_path):
    raw = RawServer(tmp_path, "raw", dies_on=["initialize"])

    async with pool(raw.entry(protocol="legacy"), restart=True):
        await until(lambda: len(raw.starts) >= 4)

    waits = [later - earlier for (_, earlier), (_, later) in pairwise(raw.starts[:4])]
    assert all(wait >= least for wait, least in zip(waits, (0.25, 0.5, 1), strict=True))


@pytest.mark.parametrize("era", ERAS)
async def test_unannounced_change_is_found_when_the_list_is_next_wanted(
    pool, tmp_path, monkeypatch, era
):
    monkeypatch.setattr(supervision, "CATALOG_MAX_AGE", 0)
    change = {"do": "change", "settings": {"tools": [tool("other")]}}

    async with pool(RawServer(tmp_path, "raw", era, announces=False).entry()) as running:
        (server,) = running.servers
        await server.request("tools/call", {"name": "work", "arguments": change})
        server.revalidate()
        await until(lambda: server.catalog.tools == [tool("other")])


@pytest.mark.parametrize(
    ("data", "id"),
    [
        (b'{"jsonrpc": "2.0", "id": 7, "result": {"cut', 7),
        (b'{"result":{"id":1,"x":[[[ ...},"jsonrpc":"2.0","id":"a-b"}', "a-b"),
        (b'{"result":{"x":..., "id":1}}', None),
        (b"plain text", None),
    ],
)
def test_id_is_salvaged_only_from_the_top_level(data, id):
    assert salvage_id(data) == id


@pytest.mark.parametrize(
    ("settings", "version"),
    [
        ({"dies_on": ["server/discover"]}, "2025-11-25"),
        ({"era": "modern"}, "2026-07-28"),
        ({"era": "modern", "dies_on": ["initialize"]}, "2026-07-28"),
    ],
)
async def test_legacy_clients_server_is_greeted_in_that_era_first(tmp_path, settings, version):
    raw = RawServer(tmp_path, "raw", **settings)

    async with Pool((), tmp_path) as pool:
        pool.declare({}, legacy=True)
        pool.run_only([ServerSpec.from_entry("s", raw.entry(), str(tmp_path), "f:1")])
        await pool.settled()
        assert (pool.servers[0].error, pool.servers[0].version) == ("", version)

    assert raw.messages[0]["method"] == "initialize"
