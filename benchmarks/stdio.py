"""The stdio gateway beside a bare relay and FastMCP's proxy, each hiding one tool.

CPU for a call must be at most 1.2 times the relay's (aim: 0.8) and an eighth of FastMCP's.
The start must take at most 1.3 times the relay's (aim: 1.1) and a fifth of FastMCP's.
Memory must be at most half of FastMCP's (aim: a third).
A 5 MB result must be no slower than through FastMCP (aim: faster than through the relay).
"""

import json
import subprocess
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from itertools import count
from statistics import median
from time import perf_counter
from typing import Any

import psutil

from benchmarks.rounds import (
    GATELIST,
    PEERS,
    Rows,
    compared,
    medians,
    project,
    server_entry,
    upstream,
)

HELLO = {
    "protocolVersion": "2025-11-25",
    "capabilities": {},
    "clientInfo": {"name": "b", "version": "1"},
}
ECHO = {"name": "echo", "arguments": {"text": "hello"}}
CPU_SECONDS = 1.0


class Client:
    def __init__(self, process: "subprocess.Popen[bytes]") -> None:
        assert process.stdin
        assert process.stdout
        self._input, self._output, self._ids = process.stdin, process.stdout, count()
        self.process = psutil.Process(process.pid)
        self.request("initialize", HELLO)
        self._send({"method": "notifications/initialized"})

    def _send(self, message: dict[str, Any]) -> None:
        self._input.write(json.dumps({"jsonrpc": "2.0", **message}).encode() + b"\n")
        self._input.flush()

    def request(self, method: str, params: dict[str, Any]) -> Any:
        self._send({"id": next(self._ids), "method": method, "params": params})
        while "id" not in (reply := json.loads(self._output.readline())):
            pass
        assert not reply["result"].get("isError"), reply
        return reply["result"]

    @property
    def cpu(self) -> float:
        """The gateway's own process, without its server."""
        return float(sum(self.process.cpu_times()[:2]))

    @property
    def megabytes(self) -> float:
        return float(self.process.memory_info().rss) / 1e6


@contextmanager
def connected(command: Sequence[str]) -> Iterator[Client]:
    pipe = subprocess.PIPE
    with subprocess.Popen(command, stdin=pipe, stdout=pipe, stderr=subprocess.DEVNULL) as process:
        yield Client(process)


def policy(tools: int) -> dict[str, Any]:
    return {
        "servers": {"up": server_entry(tools)},
        "agents": {"a": {"mcp": {"disabled": ["up/hidden"]}}},
    }


def serve(file: object) -> list[str]:
    return [*GATELIST, "serve", "-c", str(file), "--agent", "a", "--no-prefix"]


def calls(command: Sequence[str]) -> dict[str, float]:
    with connected(command) as client:
        for _ in range(100):
            client.request("tools/call", ECHO)
        before, made = client.cpu, 0
        while client.cpu - before < CPU_SECONDS:
            for _ in range(100):
                client.request("tools/call", ECHO)
            made += 100
        cpu, memory, large = (client.cpu - before) / made, client.megabytes, []
        for _ in range(5):
            start = perf_counter()
            result = client.request(
                "tools/call", {"name": "echo", "arguments": {"size": 5_000_000}}
            )
            large.append(perf_counter() - start)
            assert len(result["content"][0]["text"]) == 5_000_000
    return {
        "CPU for a call, µs": cpu * 1e6,
        "memory, MB": memory,
        "a 5 MB result, ms": median(large) * 1e3,
    }


def _start(command: Sequence[str]) -> dict[str, float]:
    start = perf_counter()
    with connected(command) as client:
        assert len(client.request("tools/list", {})["tools"]) == 999
        return {"start to first list of 1,000 tools, ms": (perf_counter() - start) * 1e3}


def measure() -> Rows:
    rows = []
    for tools, run in ((10, calls), (1000, _start)):
        with project(policy(tools)) as file:
            commands = {
                "gatelist": serve(file),
                "relay": [sys.executable, str(PEERS / "relay.py"), *upstream(tools)],
                "FastMCP": [sys.executable, str(PEERS / "fastmcp_proxy.py"), "0", *upstream(tools)],
            }
            rows += compared(medians({name: partial(run, each) for name, each in commands.items()}))
    return rows
