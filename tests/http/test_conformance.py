"""The official conformance suite, through the gateway."""

import json
import re
import subprocess

import httpx2
import pytest

from tests.http.gateway import served
from tests.http.upstreams import fixture_server
from tests.services import need


@pytest.fixture(scope="module")
def gateway(tmp_path_factory):
    """One for both eras, in front of a server of both."""
    need("conformance")
    root = tmp_path_factory.mktemp("conformance")
    with fixture_server() as url:
        httpx2.get(url, timeout=120)
        policy = {"servers": {"fixture": {"url": f"{url}/mcp"}}, "agents": {"any": {}}}
        (root / "gatelist.yaml").write_text(json.dumps(policy))
        state = {"GATELIST_STATE_DIR": str(tmp_path_factory.mktemp("state"))}
        with served(root, "--agent", "any", "--no-prefix", env=state) as gateway:
            yield gateway


@pytest.mark.parametrize(("revision", "required"), [("2025-11-25", 30), ("2026-07-28", 37)])
def test_every_required_scenario_passes(gateway, tmp_path, revision, required):
    command = [need("conformance"), "server", "--url", gateway.url, "--requirements", revision]
    run = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    scenarios = dict(re.findall(r"^. (\S+): \d+ passed, (\d+) failed", run.stdout, re.MULTILINE))
    unscored = re.findall(r"^  . (\S+) \(", run.stdout.rpartition("Not scored")[2], re.MULTILINE)
    scored = {name: int(failed) for name, failed in scenarios.items() if name not in unscored}
    assert [name for name, failed in scored.items() if failed] == [], run.stdout
    assert (len(scored), run.returncode) == (required, 0), run.stdout + run.stderr
