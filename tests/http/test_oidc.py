import time
from types import SimpleNamespace

import httpx2
import jwt
import pytest
from cryptography.hazmat.primitives.asymmetric import ec
from starlette.applications import Starlette
from starlette.responses import JSONResponse
from starlette.routing import Route

from gatelist.gateway.http.oidc import Issuer
from gatelist.gateway.http.refusal import HttpRefusal
from gatelist.policy.errors import GatelistError
from tests.http.gateway import Client, served
from tests.http.upstreams import serving
from tests.services import eventually

AUDIENCE = "https://gate.example.com/mcp"


def new_key():
    return ec.generate_private_key(ec.SECP256R1())


@pytest.fixture
def issuer():
    keys = {"first": new_key()}

    async def configuration(request):
        return JSONResponse({"issuer": url, "jwks_uri": f"{url}/keys"})

    async def key_set(request):
        as_jwk = jwt.get_algorithm_by_name("ES256").to_jwk
        found = [{**as_jwk(key.public_key(), as_dict=True), "kid": id} for id, key in keys.items()]
        return JSONResponse({"keys": found})

    def sign(kid="first", key=None, algorithm="ES256", **changes):
        claims = {
            "iss": url,
            "aud": AUDIENCE,
            "sub": "pat",
            "role": "dev",
            "exp": time.time() + 600,
        }
        claims = {name: value for name, value in (claims | changes).items() if value is not None}
        return jwt.encode(claims, keys[kid] if key is None else key, algorithm, {"kid": kid})

    routes = [Route("/.well-known/openid-configuration", configuration), Route("/keys", key_set)]
    with serving(Starlette(routes=routes)) as url:
        yield SimpleNamespace(url=url, keys=keys, sign=sign)


@pytest.mark.anyio
async def test_only_a_live_jwt_of_the_issuer_for_this_audience_counts(issuer):
    verifier = Issuer(issuer.url, AUDIENCE, "role")
    assert await verifier.verify(issuer.sign()) == ("dev", "pat")
    for changes in [
        {"exp": time.time() - 5},
        {"exp": None},
        {"nbf": time.time() + 600},
        {"aud": "https://other.example.com"},
        {"aud": None},
        {"iss": "https://other.example.com"},
        {"key": new_key()},
        {"key": new_key(), "kid": "unknown"},
        {"key": "", "algorithm": "none"},
        {"key": "k" * 32, "algorithm": "HS256"},
        {"role": None},
        {"role": ["dev", "admin"]},
    ]:
        with pytest.raises(HttpRefusal):
            await verifier.verify(issuer.sign(**changes))


def test_an_issuer_must_use_https():
    with pytest.raises(GatelistError, match="https"):
        Issuer("http://id.example.com", AUDIENCE, "agent")


def test_gateway_takes_the_agent_from_the_claim_and_follows_a_new_key(issuer, load):
    project = load("agents: {dev: {}}")
    flags = ["--oidc-issuer", issuer.url, "--oidc-audience", AUDIENCE, "--oidc-claim", "role"]
    with served(project.root, *flags) as gateway:

        def status(token):
            return Client(gateway.url, token).send("tools/list").status_code

        assert [status(issuer.sign(role=role)) for role in ("dev", "admin")] == [200, 403]
        client = Client(gateway.url, issuer.sign()).initialize()
        issuer.keys["second"] = new_key()
        eventually(lambda: status(issuer.sign("second")) == 200)
        for subject, expected in [("pat", 200), ("sam", 404)]:
            renewed = {"Authorization": f"Bearer {issuer.sign('second', sub=subject)}"}
            assert client.send("ping", headers=renewed).status_code == expected
        path = "/.well-known/oauth-protected-resource"
        assert path in Client(gateway.url).send("tools/list").headers["WWW-Authenticate"]
        metadata = httpx2.get(gateway.url.replace("/mcp", path)).json()
        assert metadata == {"resource": AUDIENCE, "authorization_servers": [issuer.url]}
