import json
import re

import pytest
from websockets.exceptions import InvalidStatus
from websockets.sync.client import connect

from gatelist.mcp.pool import Pool
from gatelist.web.app import STATIC
from gatelist.web.overview import findings
from gatelist.web.state import Edition
from tests.services import eventually

READS = ("overview", "findings", "matrix", "items", "log", "conversations", "transcript")
ROUTES = [
    ("GET", "/"),
    *(("GET", f"/api/{name}") for name in READS),
    ("POST", "/api/decide"),
    ("POST", "/api/answer"),
]
SOCKETS = ("/ws", "/api/live")


def handshake(url, **options):
    try:
        with connect(url, proxy=None, **options):
            return 101
    except InvalidStatus as refusal:
        return refusal.response.status_code


def test_every_route_needs_the_token(console):
    for query in ("", "?token=", "?token=wrong", "?token=%C3%A9", f"?token={console.token[:-1]}"):
        for method, path in ROUTES:
            response = console.request(method, path + query)
            assert response.status_code == 401, path
            assert "clerk" not in response.text
        for path in SOCKETS:
            assert handshake(console.socket_url(path).partition("?")[0] + query) == 403
    bearer = {"Authorization": f"Bearer {console.token}"}
    assert "clerk" in console.request("GET", "/api/matrix", headers=bearer).text


def test_another_origin_or_host_is_refused_even_with_the_token(console):
    origins = ("https://shop.example", "null", "http://127.0.0.1:1", f"{console.origin}.example")
    hosts = ("shop.example", "127.0.0.1.example", "localhost.example:80")
    for headers in [*({"Origin": o} for o in origins), *({"Host": host} for host in hosts)]:
        for method, path in [*ROUTES, ("GET", "/static/logo.svg")]:
            response = console.request(method, f"{path}?token={console.token}", headers=headers)
            assert response.status_code == 403, (headers, path)
    for url in map(console.socket_url, SOCKETS):
        assert {handshake(url, origin=origin) for origin in origins} == {403}
        assert handshake(url, origin=console.origin) == 101


def test_page_may_run_only_its_own_files(console):
    policy = console.request("GET", f"/?token={console.token}").headers["content-security-policy"]
    assert {"default-src 'none'", "script-src 'self'", "frame-ancestors 'none'"} <= set(
        policy.split("; ")
    )
    assert "unsafe" not in policy
    for file in filter(lambda path: path.is_file(), STATIC.rglob("*")):
        text = file.read_text().replace("http://www.w3.org/2000/svg", "")
        assert not re.search(r"https?://|innerHTML|outerHTML|insertAdjacentHTML", text), file


def test_static_route_does_not_leave_its_folder(console):
    for path in ("/static/%2e%2e/app.py", "/static/%2e%2e/api/matrix"):
        assert console.request("GET", path).status_code == 404


def test_token_can_be_set_and_is_printed_ready_to_open(shop, start):
    console = start(GATELIST_WEB_TOKEN="a b&c")
    assert re.fullmatch(r"http://127\.0\.0\.1:\d+/\?token=a%20b%26c", console.url)
    assert console.request("GET", f"/?token={console.token}").status_code == 200


def test_taken_port_is_named(console, cli):
    port = console.origin.rpartition(":")[2]
    result = cli("web", "--port", port)
    assert result.returncode == 2
    assert f"Port {port} is in use" in result.stderr


@pytest.mark.parametrize(
    ("policy", "port", "message"),
    [("agnets: {}", 0, "gatelist.yaml:1: unknown key"), ("agents: {}", 70000, "not a port")],
)
def test_bad_start_is_a_message(write, cli, policy, port, message):
    write("gatelist.yaml", policy)
    result = cli("web", "--port", port)
    assert (result.returncode, result.stdout) == (2, "")
    assert message in result.stderr


def test_bad_requests_get_a_reason(console):
    cell = {"agent": "clerk", "key": "tools:read"}
    for response, status, reason in [
        (console.post("decide", agent="clerc", key="tools:read"), 400, "Did you mean 'clerk'"),
        (
            console.post("decide", agent="clerk", key="agents:owner", arguments="[]"),
            400,
            "JSON object",
        ),
        (console.post("decide", **cell, arguments='{"a": 1, "a": 2}'), 400, "duplicate key"),
        (console.post("decide", **cell, arguments="x" * 70_000), 413, "64 KiB"),
        (console.post("answer", id="gone", approved="yes"), 400, "approved"),
        (console.post("answer", id="gone", approved=True), 409, "Too late"),
        (console.get("matrix", channel="slak"), 400, "Did you mean 'slack'"),
        (console.get("log", limit="many"), 400, "int"),
        (console.get("log", limit=10**6), 400, "limit"),
        (console.get("transcript", id="gone"), 404, "no such conversation"),
    ]:
        assert response.status_code == status
        assert reason in response.json()["error"]


def test_servers_start_only_once_a_page_asks(console, tmp_path):
    assert console.get("log").status_code == 200
    assert not (tmp_path / "shop.started").exists()
    eventually(lambda: "mcp:shop/browse" in console.get("matrix").text)
    assert (tmp_path / "shop.started").exists()


def test_very_large_frame_gets_an_error_frame(console):
    with connect(console.socket_url("/ws"), proxy=None) as socket:
        socket.send("x" * 20 * 2**20)
        assert [json.loads(socket.recv(60))["type"] for _ in range(2)] == ["error", "done"]


def test_failure_of_doctor_is_a_finding(load, monkeypatch):
    monkeypatch.setattr("gatelist.web.overview.diagnose", lambda project, pool: 1 / 0)
    project = load("agents: {clerk: {}}")
    shown = findings(Edition(project), Pool((), project.state_dir))
    assert [finding["level"] for finding in shown["findings"]] == ["error"]
