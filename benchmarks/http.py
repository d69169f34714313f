"""The HTTP gateway, with a bearer token, beside FastMCP's proxy: 32 calls in flight on loopback.

It must serve at least 3 times as many calls a second as FastMCP (aim: 5).
"""

import asyncio
import json
import socket
import subprocess
import sys
from collections.abc import Callable
from functools import partial
from itertools import count
from time import perf_counter
from typing import Any

from benchmarks.rounds import GATELIST, PEERS, Rows, compared, medians, project, upstream
from benchmarks.stdio import ECHO, HELLO, policy

IN_FLIGHT = 32
SECONDS = 3.0
_START_ATTEMPTS = 600


class _Connection:
    """HTTP/1.1 by hand, because a client library would cost more CPU than the gateway."""

    def __init__(
        self, streams: tuple[asyncio.StreamReader, asyncio.StreamWriter], headers: dict[str, str]
    ) -> None:
        self._reader, self.writer = streams
        self._headers = headers

    async def post(self, message: dict[str, Any]) -> bytes:
        body = json.dumps({"jsonrpc": "2.0", **message}).encode()
        head = "".join(f"{name}: {value}\r\n" for name, value in self._headers.items())
        self.writer.write(
            f"POST /mcp HTTP/1.1\r\n{head}content-length: {len(body)}\r\n\r\n".encode() + body
        )
        status, *lines = (await self._reader.readuntil(b"\r\n\r\n")).decode().strip().split("\r\n")
        assert status.split()[1] in ("200", "202"), status
        fields = {
            name.lower(): value for name, _, value in (line.partition(": ") for line in lines)
        }
        if "mcp-session-id" in fields:
            self._headers["mcp-session-id"] = fields["mcp-session-id"]
        if "content-length" in fields:
            return await self._reader.readexactly(int(fields["content-length"]))
        return await self._reader.readuntil(b"0\r\n\r\n")


async def _connect(port: int, headers: dict[str, str]) -> _Connection:
    for _ in range(_START_ATTEMPTS):
        try:
            return _Connection(await asyncio.open_connection("127.0.0.1", port), headers)
        except ConnectionRefusedError:
            await asyncio.sleep(0.05)
    raise TimeoutError("the gateway did not start")


async def _load(port: int, token: str) -> float:
    headers = {
        "host": f"127.0.0.1:{port}",
        "authorization": f"Bearer {token}",
        "content-type": "application/json",
        "accept": "application/json, text/event-stream",
        "mcp-protocol-version": "2025-11-25",
    }
    connections, ids = [await _connect(port, headers) for _ in range(IN_FLIGHT)], count()
    await connections[0].post({"id": next(ids), "method": "initialize", "params": HELLO})
    await connections[0].post({"method": "notifications/initialized"})

    async def work(connection: _Connection, until: float) -> int:
        calls = 0
        while perf_counter() < until:
            assert b'"hello"' in await connection.post(
                {"id": next(ids), "method": "tools/call", "params": ECHO}
            )
            calls += 1
        return calls

    for seconds in (0.5, SECONDS):  # the first warms up
        start = perf_counter()
        calls = sum(await asyncio.gather(*(work(each, start + seconds) for each in connections)))
    for connection in connections:
        connection.writer.close()
    return calls / (perf_counter() - start)


def _round(command: Callable[[int], list[str]], token: str) -> dict[str, float]:
    with socket.create_server(("127.0.0.1", 0)) as listener:
        port = listener.getsockname()[1]
    with subprocess.Popen(
        command(port), stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL
    ) as process:
        try:
            return {f"calls a second, {IN_FLIGHT} in flight": asyncio.run(_load(port, token))}
        finally:
            process.terminate()


def measure() -> Rows:
    with project(policy(10)) as file:
        ours = [*GATELIST, "-c", str(file)]
        token = subprocess.check_output(
            [*ours, "token", "create", "a"], text=True, stderr=subprocess.DEVNULL
        ).strip()
        commands: dict[str, Callable[[int], list[str]]] = {
            "gatelist": lambda port: [*ours, "serve", "--no-prefix", "--http", f"127.0.0.1:{port}"],
            "FastMCP": lambda port: [
                sys.executable,
                str(PEERS / "fastmcp_proxy.py"),
                str(port),
                *upstream(10),
            ],
        }
        return compared(
            medians({name: partial(_round, each, token) for name, each in commands.items()})
        )
