"""The hook's whole process on an allowed shell call. It must take at most 4 times a bare start."""

import json
import subprocess
import sys
import tempfile
from functools import partial
from pathlib import Path
from time import perf_counter

from benchmarks.rounds import GATELIST, Rows, compared, medians

EXAMPLE = Path(__file__).parents[1] / "examples/team/gatelist.yaml"
LINES = ("git status", "git diff gatelist.yaml | head -n 20 && echo done")


def _run(command: list[str], folder: Path, line: str, label: str) -> dict[str, float]:
    event = {
        "hook_event_name": "PreToolUse",
        "session_id": "benchmark",
        "cwd": str(folder),
        "tool_name": "Bash",
        "tool_input": {"command": line},
    }
    start = perf_counter()
    subprocess.run(
        command, input=json.dumps(event).encode(), check=True, cwd=folder, stdout=subprocess.DEVNULL
    )
    return {f"{label}, `{line}`, ms": (perf_counter() - start) * 1e3}


def _rows(label: str, file: Path, *options: str) -> Rows:
    commands = {
        "gatelist": [*GATELIST, "hook", "claude", *options, "-c", str(file)],
        "`python -c pass`": [sys.executable, "-c", "pass"],
    }
    rows = []
    for line in LINES:
        runs = {
            name: partial(_run, each, file.parent, line, label) for name, each in commands.items()
        }
        rows += compared(medians(runs, 40))
    return rows


def measure() -> Rows:
    with tempfile.TemporaryDirectory() as folder:
        for command in (["git", "init", "-q"], [*GATELIST, "init", "--install", "claude"]):
            subprocess.run(command, cwd=folder, check=True, capture_output=True)
        return [
            *_rows("the example's devops", EXAMPLE, "--agent", "devops"),
            *_rows("the policy of `init`", Path(folder, "gatelist.yaml")),
        ]
