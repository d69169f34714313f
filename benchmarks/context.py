"""The context that the example's agents save, in front of real servers' recorded tool lists."""

import json
import os
import shutil
import subprocess
from pathlib import Path

import yaml

from benchmarks.hook import EXAMPLE
from benchmarks.rounds import GATELIST, Rows, project, server_entry

_CORPUS = Path(__file__).parents[2] / "shared/corpus/catalogs"
CATALOGS = Path(os.environ.get("BENCHMARK_CATALOGS", _CORPUS)).absolute()


def measure() -> Rows:
    if not CATALOGS.is_dir():
        return [("skipped", "set BENCHMARK_CATALOGS to a folder of recorded tool lists")]
    policy = yaml.safe_load(EXAMPLE.read_text())
    policy["servers"] = {file.stem: server_entry(file) for file in sorted(CATALOGS.glob("*.json"))}
    with project(policy) as file:
        shutil.copytree(EXAMPLE.parent / ".agents", file.parent / ".agents")
        report = json.loads(subprocess.check_output([*GATELIST, "-c", str(file), "show", "--json"]))
    assert not report["problems"], report["problems"]
    tools = sum(key.startswith("mcp:") for key in report["agents"]["devops"])
    rows = [("in front of", f"{len(policy['servers'])} servers with {tools} tools")]
    for agent, cost in report["context"].items():
        saved = 1 - cost["tokens"] / cost["ungated"]
        rows.append(
            (
                agent,
                f"{cost['tokens']:,} of {cost['ungated']:,} tokens: **{saved:.0%} saved**",
            )
        )
    return rows
