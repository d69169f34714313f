import pytest

from gatelist import Project
from gatelist.clients.hook.event import Event
from gatelist.clients.hook.identity import Choice
from gatelist.clients.hook.worker import reply_to
from gatelist.state.asks import Deadline


@pytest.fixture
def hook(tmp_path):
    """Judge one event in this process, under the policy that the test has written."""

    def hook(client, tool=None, arguments=None, *, agent=None, default=None, **fields):
        call = {"tool_name": tool, "tool_input": arguments or {}} if tool else {}
        event = Event(client, {"cwd": str(tmp_path), **call, **fields})
        return reply_to(event, lambda: Project.load(tmp_path), Choice(agent, default), Deadline(60))

    return hook


@pytest.fixture
def home(tmp_path_factory, monkeypatch):
    folder = tmp_path_factory.mktemp("home")
    monkeypatch.setenv("HOME", str(folder))
    monkeypatch.delenv("CODEX_HOME", raising=False)
    return folder
