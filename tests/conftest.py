import os
import re
import subprocess
import sys
import textwrap
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

settings.register_profile(
    "seeded",
    derandomize=True,
    deadline=None,
    database=None,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")


@pytest.fixture(autouse=True)
def isolated_environment(tmp_path_factory, monkeypatch):
    for name in [name for name in os.environ if re.match("GATELIST_(?!TEST_)", name)]:
        monkeypatch.delenv(name)
    monkeypatch.setenv("GATELIST_STATE_DIR", str(tmp_path_factory.mktemp("state")))
    monkeypatch.setenv("PATH", f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}")


@pytest.fixture
def anyio_backend():
    return "asyncio"


@pytest.fixture
def write(tmp_path):
    """Write a file under the test's project folder."""

    def write(name, text=""):
        path = tmp_path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(textwrap.dedent(text).lstrip("\n"), encoding="utf-8")
        return path

    return write


@pytest.fixture
def load(write):
    """Write gatelist.yaml and load the project."""
    from gatelist import Project

    return lambda text: Project.load(write("gatelist.yaml", text or "{}"))


@pytest.fixture
def cli(tmp_path):
    """Run the real command in the test's project folder."""

    def cli(*args, stdin="", cwd=tmp_path, env=None):
        return subprocess.run(
            [sys.executable, "-m", "gatelist", *map(str, args)],
            input=stdin,
            cwd=cwd,
            env={**os.environ, **(env or {})},
            capture_output=True,
            text=True,
        )

    return cli


@pytest.fixture(scope="session")
def corpus():
    """Other people's real files, which are kept outside the repository."""
    folder = Path(__file__).parents[2] / "shared" / "corpus"
    if not folder.is_dir():
        pytest.skip("no corpus beside this checkout")
    return folder
