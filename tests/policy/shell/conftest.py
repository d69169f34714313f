import json

import pytest

from gatelist.inventory.disk import Disk
from gatelist.policy.shell import read_line


@pytest.fixture(autouse=True)
def project_files(write, tmp_path, monkeypatch):
    """The lines in these tests are only ever judged. Nothing runs them."""
    monkeypatch.setenv("HOME", str(tmp_path / "home"))
    for name in (".env", "a.py", "b.py", "notes", "sub/notes", "sub/key", "home/key", "bin/git"):
        write(name)


@pytest.fixture
def read(tmp_path):
    return lambda line: read_line(line, str(tmp_path), Disk())


@pytest.fixture
def judge(load):
    """Takes rules as (action, condition) and gives the verdict on a line."""

    def judge(*rules, **profile):
        listed = [
            {"pattern": "*", "action": action, **({"when": when} if when else {})}
            for action, when in rules
        ]
        policy = load(json.dumps({"agents": {"a": {"rules": listed, **profile}}})).policy("a")
        return lambda line: policy.decide("tools:bash", {"command": line}).verdict

    return judge
