import pytest

from tests.compat.workspace import Workspace, recorded
from tests.scripted_model import ScriptedModel


@pytest.fixture
def space(isolated_environment, tmp_path, monkeypatch):
    """The released project, as the working folder, with no state yet."""
    space = Workspace(tmp_path / "project")
    space.restore("project")
    monkeypatch.chdir(space.root)
    monkeypatch.setenv("HOME", str(tmp_path / "home"))
    return space


@pytest.fixture
def stored(space):
    """The same with its state folder. Gives the secrets and ids that the release printed."""
    space.restore_state()
    return recorded("facts")


@pytest.fixture
def model(monkeypatch):
    with ScriptedModel() as model:
        model.stand_in(monkeypatch)
        yield model
