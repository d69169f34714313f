"""A process of the release keeps working on a database while this version migrates it."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

from gatelist.state.approvals import Approvals
from tests.state.stores import postgres, store

__all__ = ["postgres", "store"]

RELEASE = "0ec584b8f83f41a006b0fc57c75a9418e45d96cf"
# For each line, it approves that rule and prints who has approved the rule "new".
RELEASED_PROCESS = """
import sys
from pathlib import Path
from gatelist.runtime.approvals import Approvals

approvals = Approvals(Path(sys.argv[1]))
for rule in sys.stdin:
    approvals.stand("a", "talk", [rule.strip()], "the release")
    print(approvals.standing("a", "talk", ["new"]), flush=True)
"""


@pytest.fixture
def released_source(tmp_path):
    archive = subprocess.run(
        ["git", "archive", RELEASE, "src"], cwd=Path(__file__).parents[2], capture_output=True
    )
    if archive.returncode:
        pytest.skip("this copy has no history")
    subprocess.run(["tar", "x"], input=archive.stdout, cwd=tmp_path, check=True)
    return tmp_path / "src"


def test_each_reads_what_the_other_wrote_before_and_after(released_source, store, tmp_path):
    state = tmp_path / "state"
    with subprocess.Popen(
        [sys.executable, "-c", RELEASED_PROCESS, state],
        env={**os.environ, "PYTHONPATH": str(released_source)},
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        text=True,
    ) as released:

        def approve_in_release(rule):
            print(rule, file=released.stdin, flush=True)
            return released.stdout.readline().strip()

        assert approve_in_release("before") == "None"
        ours = Approvals(state)
        ours.stand("a", "talk", ["new"], "this version")
        assert approve_in_release("after") == "this version"

    assert ours.standing("a", "talk", ["before", "after"]) == "the release"
