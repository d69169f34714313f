"""The hook's whole process on an allowed shell call of the example's devops agent."""

import json
import subprocess
import sys
from functools import partial
from pathlib import Path
from time import perf_counter

from benchmarks.rounds import GATELIST, Rows, compared, medians

EXAMPLE = Path(__file__).parents[1] / "examples/team/gatelist.yaml"
LINES = ("git status", "git diff gatelist.yaml | head -n 20 && echo done")


def _run(command: list[str], line: str) -> dict[str, float]:
    event = {
        "hook_event_name": "PreToolUse",
        "session_id": "benchmark",
        "cwd": str(EXAMPLE.parent),
        "tool_name": "Bash",
        "tool_input": {"command": line},
    }
    start = perf_counter()
    subprocess.run(command, input=json.dumps(event).encode(), check=True)
    return {f"`{line}`, ms": (perf_counter() - start) * 1e3}


def measure() -> Rows:
    commands = {
        "gatelist": [*GATELIST, "hook", "claude", "--agent", "devops", "-c", str(EXAMPLE)],
        "`python -c pass`": [sys.executable, "-c", "pass"],
    }
    return [
        row
        for line in LINES
        for row in compared(
            medians({name: partial(_run, each, line) for name, each in commands.items()}, 40)
        )
    ]
