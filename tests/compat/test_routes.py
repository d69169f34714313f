import httpx2
import pytest

from tests.compat.exchanges import console, console_routes, socket_frames
from tests.compat.shapes import losses
from tests.compat.workspace import recorded
from tests.http.gateway import Client, served


def get(url):
    return httpx2.get(url, trust_env=False, timeout=120)


def test_gateway_serves_its_routes_to_the_stored_tokens(space, stored):
    secrets = {name: token["token"] for name, token in stored["tokens"].items()}
    audience, issuer = "https://gate.example.com/mcp", "https://127.0.0.1:1"
    with served(space.root, "--oidc-issuer", issuer, "--oidc-audience", audience) as (url, _):
        origin = url.removesuffix("/mcp")
        for path in ("/health", "/healthz"):
            assert get(origin + path).json()["status"] == "ok"
        for end in ("", "/mcp"):
            metadata = get(f"{origin}/.well-known/oauth-protected-resource{end}").json()
            assert (metadata["resource"], metadata["authorization_servers"]) == (audience, [issuer])

        for secret in (None, secrets["expired"], secrets["revoked"]):
            assert Client(url, secret).send("tools/list").status_code == 401
        for name in ("plain", "lasting"):
            assert {"notes__find", "notes__add"} <= set(Client(f"{url}/", secrets[name]).tools())
        reviewer = Client(url, secrets["channel"])
        assert "notes__add" not in reviewer.tools()
        assert reviewer.call("notes__find", word="x")["content"][0]["text"] == "one note"

        session = Client(url, secrets["plain"]).initialize()
        assert "notes__find" in session.tools()
        with session.http("GET") as stream:
            assert stream.headers["content-type"].startswith("text/event-stream")
        with session.http("DELETE") as response:
            assert response.is_success
        assert session.send("tools/list").status_code == 404


def test_console_serves_its_routes_and_the_chat_socket(stored, model, monkeypatch):
    monkeypatch.setenv("GATELIST_WEB_TOKEN", "chosen")
    with console() as (host, token):
        assert get(f"http://{host}/").status_code == 401
        page = get(f"http://{host}/?token={token}")
        assert page.status_code == 200
        asset = page.text.partition('"/static/')[2].partition('"')[0]
        assert get(f"http://{host}/static/{asset}").status_code == 200
        assert losses(recorded("console"), console_routes(host, token, stored)) == []
        pytest.importorskip("pydantic_ai")
        assert losses(recorded("socket"), socket_frames(host, token, model)) == []
