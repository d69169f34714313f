"""What a limit and `redact` cost the stdio gateway, and what one server's flood costs another.

With both on, a small call must cost at most twice the CPU that it costs with neither, and a
5 MB result must be no slower than through FastMCP.
"""

import sys
from functools import partial
from time import perf_counter

from benchmarks.rounds import PEERS, Rows, compared, medians, project, server_entry, upstream
from benchmarks.stdio import calls, connected, policy, serve

_CONTROLS = {
    "limits": [{"pattern": "mcp:*", "calls": 10**8, "per": "minute"}],
    "redact": {"known": True, "files": [".env"], "env": ["*_TOKEN"]},
}
_SECONDS = 1.0


def _rate(file: object) -> dict[str, float]:
    with connected(serve(file)[:-1]) as client:
        client.request("tools/list", {})
        start, count = perf_counter(), 0
        while perf_counter() - start < _SECONDS:
            client.request("tools/call", {"name": "up__echo", "arguments": {"text": "hello"}})
            count += 1
        return {"calls a second": count / (perf_counter() - start)}


def _beside(flood: str) -> dict[str, object]:
    other = {"command": sys.executable, "args": [*upstream(2)[1:], flood]}
    return {"servers": {"up": server_entry(10), "other": other}, "agents": {"a": {}}}


def measure() -> Rows:
    controlled = policy(10)
    controlled["agents"]["a"] |= _CONTROLS
    with project(controlled) as file, project(policy(10)) as plain:
        secrets = (f"SERVICE_{n}_KEY=value-of-the-secret-{n}\n" for n in range(10))
        file.with_name(".env").write_text("".join(secrets))
        commands = {
            "gatelist": serve(file),
            "with neither": serve(plain),
            "FastMCP": [sys.executable, str(PEERS / "fastmcp_proxy.py"), "0", *upstream(10)],
        }
        rows = compared(medians({name: partial(calls, each) for name, each in commands.items()}))
    for flood in ("stderr", "notifications"):
        with project(_beside(flood)) as loud, project(_beside("")) as quiet:
            rates = medians({"gatelist": partial(_rate, loud), "quiet": partial(_rate, quiet)})
        rows += [(f"{name}, beside a flood of {flood}", text) for name, text in compared(rates)]
    return rows
