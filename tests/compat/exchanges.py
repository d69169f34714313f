"""Questions that are put both to the release, when recording, and to today's code."""

import json
import os
from contextlib import contextmanager
from pathlib import Path
from threading import Event
from urllib.parse import urlsplit

import httpx2
from websockets.sync.client import connect

from tests.chat.client import connected
from tests.compat.shapes import shape
from tests.compat.workspace import gatelist, started

CONVERSATION = "a-stored-conversation"
# Each is run with --json in a fresh copy of the project and its state. ASK and TOKEN are ids.
REPORTS = [
    "show",
    "show reviewer --channel slack",
    'explain devops tools:bash --args {"command":"ls"} --via builder --cwd .',
    "explain devops tools:bash --channel slack",
    'explain devops tools:bash --args {"command":"git\\u0020push"}',
    "explain unattended mcp:notes/add --read-only",
    'call devops tools:read --args {"path":"note.txt"}',
    "call devops mcp:notes/find",
    "call devops skills:haiku",
    "call devops mcp:notes/erase",
    "doctor",
    "doctor --offline",
    "migrate --dry-run",
    "migrate",
    "pin",
    "pin --check",
    "token create devops --channel slack --label ci --expires 1d",
    "token list",
    "token revoke TOKEN",
    "approve --list",
    "approve ASK --conversation",
    "approve ASK --deny",
    "log",
    "chat --list",
    "chat devops -p /skills",
    "import --from mcp fresh/.mcp.json",
    "export claude --offline --dry-run",
    "export opencode --offline --agent reviewer",
    "diff --agents reviewer devops",
    "diff gatelist.yaml gatelist.yaml",
    "test",
    "learn devops",
    "init -c fresh/gatelist.yaml",
]


def report_of(line, facts):
    Path("fresh").mkdir()
    Path("fresh/.mcp.json").write_text('{"mcpServers": {"git": {"command": "git", "trust": true}}}')
    if line.startswith("pin"):
        Path("changed").touch()  # the server then has a change to report
    ids = {"ASK": facts["ask"], "TOKEN": facts["tokens"]["plain"]["id"]}
    outcome = gatelist(*(ids.get(word, word) for word in line.split()), "--json")
    assert outcome.out, outcome
    return {"exit": outcome.code, "prints": shape(outcome.documents)}


@contextmanager
def console():
    """The real `gatelist web`. Gives its host and port, and its token."""
    with started("web", "--port", "0") as child:
        address = urlsplit(child.stdout.readline().split()[-1])
        token = address.query.removeprefix("token=")
        assert token == os.environ.get("GATELIST_WEB_TOKEN", token)
        yield address.netloc, token


def console_routes(host, token, facts):
    question = {"agent": "devops", "key": "tools:bash", "channel": None, "arguments": "{}"}
    routes = {
        "GET /api/overview": None,
        "GET /api/matrix?channel=slack": None,
        "POST /api/decide": question,
        "GET /api/log?limit=100": None,
        "GET /api/conversations": None,
        f"GET /api/transcript?id={CONVERSATION}": None,
        "POST /api/answer": {"id": facts["ask"], "approved": True, "scope": "once"},
    }
    found = {}
    with connect(f"ws://{host}/api/live?token={token}", proxy=None) as feed:
        frames = [json.loads(feed.recv(120))]
        while not {"asks", "logged", "changed"} <= {frame["type"] for frame in frames}:
            frames.append(json.loads(feed.recv(120)))
        found["/api/live"] = shape(frames)
    headers = {"Authorization": f"Bearer {token}"}
    with httpx2.Client(headers=headers, trust_env=False, timeout=120) as client:
        for route, body in routes.items():
            method, path = route.split()
            response = client.request(method, f"http://{host}{path}", json=body)
            assert response.status_code == 200, (route, response.text)
            found[route] = shape(response.json())
    return found


def socket_frames(host, token, model):
    """Every action of /ws, and every type of frame."""
    with connected(f"ws://{host}/ws?token={token}") as client:
        client.send("list", agent_id="devops", channel="slack")
        frames = client.until()
        client.send("no-such-action")
        frames += client.until()
        model.play([{"tool": "bash", "args": {"command": "git push"}}, {"text": "Not pushed."}])
        frames += client.chat("devops", answers=[False], tools=["bash"], session_id="another")
        held = Event()
        model.play([{"text": "Too late.", "after": held}])
        client.send("chat", text="wait", channel="slack")
        model.wait_for_requests(1)
        client.send("cancel")
        frames += client.until()
        held.set()
    return shape(frames)
