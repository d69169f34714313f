import pytest

from gatelist import Project
from gatelist.state.audit import open_log
from tests.scripted_model import ScriptedModel
from tests.surfaces.cases import World


@pytest.fixture
def model(monkeypatch):
    with ScriptedModel() as model:
        model.stand_in(monkeypatch)
        yield model


@pytest.fixture
def world(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return World(tmp_path)


@pytest.fixture
def audit():
    def audit(*fields):
        rows = open_log(Project.load().state_dir).rows()
        return [tuple(row[field] for field in fields or ("key", "verdict")) for row in rows]

    return audit
