"""Time and peak memory at a usual size and at ten times that, and memory over 200,000 calls.

At ten times the size, `show` must take at most 15 times as long (aim: 10).
"""

import json
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path

from benchmarks.rounds import GATELIST, PEERS, Rows, compared, medians, project, server_entry
from benchmarks.stdio import ECHO, HELLO, connected, policy, serve
from gatelist import Project
from gatelist.catalog.requests import RequestBuilder
from gatelist.guard.guard import Guard
from gatelist.policy.request import Request

SERVERS = 10
LISTING = "".join(
    json.dumps({"jsonrpc": "2.0", "id": number, "method": method, "params": params}) + "\n"
    for number, (method, params) in enumerate([("initialize", HELLO), ("tools/list", {})])
)
COMMANDS = {
    "explain": ["explain", "agent0", "tools:bash", "--args", '{"command": "cat gatelist.yaml"}'],
    "serve, to the first list": ["serve", "--agent", "agent0"],
    "show AGENT": ["show", "agent0", "--json"],
    "show": ["show"],
    "show --json, whose output grows 100 times": ["show", "--json"],
    "doctor": ["doctor", "--json"],
    "diff, the ceiling tightened": ["diff", "gatelist.yaml", "tighter.yaml"],
    "log, every row": ["log", "--json", "--agent", "nobody"],
    "learn": ["learn", "agent0"],
}


@contextmanager
def _team(size: int, *, logged: bool = True) -> Iterator[Path]:
    """At size 10: 200 agents, 10,000 tools, 5,000 skills and a million audit rows."""
    agents = {
        f"agent{number}": {
            "skills": {"categories": [f"group{number % 10}"]},
            "mcp": {"disabled": [f"server{number % SERVERS}/tool_1*", "*/hidden"]},
            "rules": [{"pattern": "tools:bash", "when": {"command": "git push*"}, "action": "ask"}],
        }
        for number in range(20 * size)
    }
    servers = {f"server{number}": server_entry(100 * size) for number in range(SERVERS)}
    with project({"servers": servers, "agents": agents}) as file:
        ceiling = {"mcp": {"disabled": ["*/tool_2*"]}}
        tighter = {"servers": servers, "ceiling": ceiling, "agents": agents}
        file.with_name("tighter.yaml").write_text(json.dumps(tighter, indent=1))
        for number in range(500 * size):
            folder = file.parent / f".agents/skills/group{number % 10}/skill{number}"
            folder.mkdir(parents=True)
            (folder / "SKILL.md").write_text(f"---\ndescription: Does job {number}.\n---\nDo it.\n")
        loaded = Project.load(file)
        guard = Guard(RequestBuilder(loaded, loaded.policy("agent0")), "call")
        for number in range(100_000 * size if logged else 0):
            guard.begin([Request(f"mcp:server1/tool_{number % 90}", {"text": "hello"})])
        yield file


def _cost(arguments: list[str], file: Path) -> tuple[float, float]:
    command = [sys.executable, str(PEERS / "cost.py"), *GATELIST, *arguments]
    seconds, megabytes = subprocess.check_output(
        command, cwd=file.parent, input=LISTING, text=True
    ).split()
    return float(seconds), float(megabytes)


def _all_against_one() -> Rows:
    """100 agents and 5,000 tools. It must take at most 4 times as long as one agent's."""
    with _team(5, logged=False) as file:
        shown = {"gatelist": ["show", "--json"], "one agent's": ["show", "agent0", "--json"]}
        return compared(
            medians({name: partial(_seconds, each, file) for name, each in shown.items()}, 3)
        )


def _seconds(arguments: list[str], file: Path) -> dict[str, float]:
    return {"show --json for 100 agents, s": _cost(arguments, file)[0]}


def _soak() -> str:
    readings = []
    with project(policy(10)) as file, connected(serve(file)) as client:
        for number in range(1, 200_001):
            client.request("tools/call", ECHO)
            if number in (1_000, 100_000, 200_000):
                readings.append(f"{client.megabytes:.1f} MB after {number:,}")
    return "; ".join(readings)


def measure() -> Rows:
    rows = []
    with _team(1) as usual, _team(10) as large:
        for name, arguments in COMMANDS.items():
            (time, memory), (more_time, more_memory) = (
                _cost(arguments, usual),
                _cost(arguments, large),
            )
            times = f"{time:.2f} s to {more_time:.2f} s (ratio {more_time / time:.1f})"
            rows.append((name, f"{times}; {memory:.0f} MB to {more_memory:.0f} MB"))
    return [*rows, *_all_against_one(), ("the gateway's memory, by calls", _soak())]
