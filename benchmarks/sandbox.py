"""`exec AGENT -- true` beside Anthropic's sandbox runtime and bare bubblewrap."""

import json
import shutil
import subprocess
from functools import partial
from pathlib import Path
from time import perf_counter

from benchmarks.rounds import GATELIST, Rows, compared, medians, project

POLICY = {
    "ceiling": {"rules": [{"pattern": "*", "when": {"path": [".env", "*.pem"]}, "action": "deny"}]},
    "agents": {"a": {"sandbox": {"mode": "required"}}},
}
FILES_IN_A_FOLDER = 20


def _fill(root: Path, files: int) -> None:
    for number in range(files // FILES_IN_A_FOLDER):
        folder = root / f"part{number % 50}/module{number // 50}"
        folder.mkdir(parents=True)
        for name in range(FILES_IN_A_FOLDER):
            (folder / f"file{name}.py").touch()
    for secret in (".env", "part1/module1/site.pem"):
        (root / secret).write_text("secret")
    subprocess.run(["git", "init", "-q"], cwd=root, check=True)


def _run(command: list[str], root: Path, files: int) -> dict[str, float]:
    start = perf_counter()
    subprocess.run(command, cwd=root, check=True, stdin=subprocess.DEVNULL)
    return {f"{files:,} files, ms": (perf_counter() - start) * 1e3}


def measure() -> Rows:
    if not (shutil.which("srt") and shutil.which("bwrap")):
        return [("skipped", "it needs srt and bwrap on PATH")]
    rows = []
    for files in (50_000, 500_000):
        with project(POLICY) as file:
            root = file.parent
            _fill(root, files)
            paths = {"denyRead": ["**/.env", "**/*.pem"], "allowWrite": ["."], "denyWrite": []}
            network: dict[str, list[str]] = {"allowedDomains": [], "deniedDomains": []}
            (root / "srt.json").write_text(json.dumps({"filesystem": paths, "network": network}))
            commands = {
                "gatelist": [*GATELIST, "exec", "a", "--", "true"],
                "srt": ["srt", "--settings", "srt.json", "true"],
                "bubblewrap": ["bwrap", "--unshare-all", "--ro-bind", "/", "/", "true"],
            }
            runs = {name: partial(_run, each, root, files) for name, each in commands.items()}
            rows += compared(medians(runs))
    return rows
