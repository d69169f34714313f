import json

import pytest

from gatelist import Project
from gatelist.state.audit import open_log
from tests.gateway.client import Client
from tests.mcp.fixtures import ERAS, RawServer


@pytest.fixture(params=ERAS)
def era(request):
    return request.param


@pytest.fixture(params=[(a, b) for a in ERAS for b in ERAS], ids="-client-".join)
def eras(request):
    """The client's era and the server's."""
    return request.param


@pytest.fixture
def server(tmp_path):
    return lambda *arguments, **settings: RawServer(tmp_path, *arguments, **settings)


@pytest.fixture
def policy(write):
    """Write a policy whose agent `a` has this profile. A server is a RawServer or (name, entry)."""

    def policy(*servers, top=None, **profile):
        entries = dict(s if isinstance(s, tuple) else (s.name, s.entry()) for s in servers)
        document = {"servers": entries, "agents": {"a": profile}, **(top or {})}
        return write("gatelist.yaml", json.dumps(document, indent=1))

    return policy


@pytest.fixture
def connect(tmp_path):
    clients = []

    def connect(era="legacy", *flags, agent="a", capabilities=None, opened=True):
        client = Client(tmp_path, ["--agent", agent, *flags], era, capabilities or {})
        clients.append(client)
        if opened:
            client.introduction = client.open()["result"]
        return client

    yield connect
    for client in clients:
        client.close()
        assert "Traceback" not in client.stderr


@pytest.fixture
def audit(tmp_path):
    """The audit log's (key, verdict) pairs."""

    def audit():
        rows = open_log(Project.load(tmp_path).state_dir).rows()
        return [(row["key"], row["verdict"]) for row in rows]

    return audit
