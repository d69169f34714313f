"""OAuth, against a small authorization server that guards a small MCP server."""

import json
import secrets
import stat
import sys
from subprocess import PIPE
from urllib.parse import parse_qsl, urlencode

import anyio
import httpx2
import pytest
from starlette.requests import Request
from starlette.responses import JSONResponse, RedirectResponse, Response

from gatelist.mcp.pool import Pool
from tests.http.sdk_authority import SCOPES, guarded_server
from tests.http.upstreams import serving
from tests.services import free_port, running

pytestmark = pytest.mark.anyio


class Guarded:
    def __init__(self):
        self.access = self.refresh = None
        self.grants = []
        self.authorization = {}

    async def __call__(self, scope, receive, send):
        if scope["type"] == "http":
            request = Request(scope, receive)
            response = await self.answer(request, str(request.base_url).rstrip("/"))
            await response(scope, receive, send)

    async def answer(self, request, base):
        match request.url.path:
            case "/.well-known/oauth-protected-resource/mcp":
                return JSONResponse({"resource": f"{base}/mcp", "authorization_servers": [base]})
            case "/.well-known/oauth-authorization-server":
                steps = ("authorization", "token", "registration")
                metadata = {f"{step}_endpoint": f"{base}/{step}" for step in steps}
                metadata["response_types_supported"] = ["code"]
                metadata["code_challenge_methods_supported"] = ["S256"]
                return JSONResponse({"issuer": base, **metadata})
            case "/registration":
                return JSONResponse({**await request.json(), "client_id": "registered"}, 201)
            case "/authorization":
                self.authorization = asked = dict(request.query_params)
                query = urlencode({"code": "code", "state": asked["state"]})
                return RedirectResponse(f"{asked['redirect_uri']}?{query}", 302)
            case "/token":
                return self.issue(dict(parse_qsl((await request.body()).decode())))
            case "/mcp" if request.headers.get("Authorization") == f"Bearer {self.access}":
                result = {"resultType": "complete", "supportedVersions": ["2026-07-28"]}
                id = (await request.json())["id"]
                return JSONResponse({"jsonrpc": "2.0", "id": id, "result": result})
        return Response(status_code=401 if request.url.path == "/mcp" else 404)

    def issue(self, form):
        if form["grant_type"] == "refresh_token" and form["refresh_token"] != self.refresh:
            return JSONResponse({"error": "invalid_grant"}, 400)
        self.grants.append(form)
        self.access, self.refresh = secrets.token_hex(), secrets.token_hex()
        tokens = {"access_token": self.access, "refresh_token": self.refresh}
        return JSONResponse({**tokens, "token_type": "Bearer", "expires_in": 3600})


@pytest.fixture
def guarded():
    app = Guarded()
    with serving(app) as app.url:
        yield app


def project_with(load, guarded, **entry):
    server = {"url": f"{guarded.url}/mcp", "start_timeout": 120, **entry}
    return load(json.dumps({"servers": {"docs": server}}))


def pool_of(project):
    return Pool(project.servers.values(), project.state_dir)


async def start_error(project):
    async with pool_of(project) as pool:
        await pool.settled()
        return pool.servers[0].error


def sign_in(project):
    command = [sys.executable, "-m", "gatelist", "login", "docs", "--no-browser"]
    with running(command, cwd=project.root, stdout=PIPE, text=True) as login:
        httpx2.get(login.stdout.readline().split()[-1], follow_redirects=True, timeout=60)
        assert login.wait() == 0


async def test_an_expired_token_is_refreshed_once_for_all_calls(load, guarded):
    project = project_with(load, guarded)
    assert "gatelist login docs" in await start_error(project)
    sign_in(project)
    async with pool_of(project) as pool:
        assert await pool.servers[0].request("tools/call", {"name": "it"})
        guarded.access = None
        async with anyio.create_task_group() as calls:
            for _ in range(5):
                calls.start_soon(pool.servers[0].request, "tools/call", {"name": "it"})
    assert [form["grant_type"] for form in guarded.grants] == [
        "authorization_code",
        "refresh_token",
    ]
    stored = [project.state_dir, *project.state_dir.rglob("*")]
    assert {stat.S_IMODE(path.stat().st_mode) & 0o077 for path in stored} == {0}
    guarded.access = guarded.refresh = None
    assert "gatelist login docs" in await start_error(project)


async def test_a_registered_client_signs_in_and_out(load, guarded, cli):
    port = free_port()
    oauth = {"client_id": "ours", "client_secret": "sesame", "scope": "a b", "callback_port": port}
    project = project_with(load, guarded, oauth=oauth)
    sign_in(project)
    assert guarded.authorization["client_id"] == "ours"
    assert guarded.authorization["scope"] == "a b"
    assert guarded.authorization["redirect_uri"] == f"http://localhost:{port}/callback"
    assert await start_error(project) == ""
    assert cli("login", "docs", "--logout").returncode == 0
    assert "gatelist login docs" in await start_error(project)


def test_login_names_what_is_wrong(load, cli):
    load("servers: {local: {command: x}}")
    assert "Did you mean 'local'" in cli("login", "locl").stderr
    assert "has no url" in cli("login", "local").stderr


async def test_sign_in_refresh_and_resource_with_the_sdks_authorization_server(load):
    with guarded_server() as authority:
        project = project_with(load, authority)
        assert "gatelist login docs" in await start_error(project)
        sign_in(project)
        assert authority.requests == [(f"{authority.url}/mcp", SCOPES)]
        async with pool_of(project) as pool:
            for _ in range(2):
                result = await pool.servers[0].request("tools/call", {"name": "it"})
                assert result["content"][0]["text"] == "done"
                authority.access.clear()
            assert authority.refreshes == 1
