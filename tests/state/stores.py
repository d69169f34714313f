"""Fixtures that run a test on each kind of stored state."""

import pytest

from tests.services import postgres_server


@pytest.fixture(scope="session")
def postgres():
    with postgres_server() as server:
        yield server


@pytest.fixture(params=["sqlite", "postgresql"])
def store(request, monkeypatch):
    if request.param == "postgresql":
        url = request.getfixturevalue("postgres").new_database()
        monkeypatch.setenv("GATELIST_DATABASE_URL", url)
    return request.param
