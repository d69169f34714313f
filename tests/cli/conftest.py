import shutil
import subprocess
from pathlib import Path

import pytest


@pytest.fixture
def team(tmp_path):
    """The example project, as a git repository with one staged file."""
    shutil.copytree(Path(__file__).parents[2] / "examples/team", tmp_path, dirs_exist_ok=True)
    subprocess.run(["git", "init", "-q"], cwd=tmp_path, check=True)
    subprocess.run(["git", "add", "gatelist.yaml"], cwd=tmp_path, check=True)
    return tmp_path
