"""The official conformance suite, through the gateway."""

import json
import re
import subprocess

import pytest

from tests.http.gateway import served
from tests.http.upstreams import STDIO_FIXTURE
from tests.services import need


@pytest.mark.parametrize(("revision", "required"), [("2025-11-25", 30), ("2026-07-28", 37)])
def test_every_required_scenario_passes(load, revision, required):
    suite = need("conformance")
    project = load(json.dumps({"servers": {"fixture": STDIO_FIXTURE}, "agents": {"any": {}}}))
    with served(project.root, "--agent", "any", "--no-prefix") as gateway:
        command = [suite, "server", "--url", gateway.url, "--requirements", revision]
        run = subprocess.run(command, cwd=project.root, capture_output=True, text=True)
    scenarios = dict(re.findall(r"^. (\S+): \d+ passed, (\d+) failed", run.stdout, re.MULTILINE))
    unscored = re.findall(r"^  . (\S+) \(", run.stdout.rpartition("Not scored")[2], re.MULTILINE)
    scored = {name: int(failed) for name, failed in scenarios.items() if name not in unscored}
    assert [name for name, failed in scored.items() if failed] == [], run.stdout
    assert (len(scored), run.returncode) == (required, 0), run.stdout + run.stderr
