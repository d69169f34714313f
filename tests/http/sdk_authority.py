"""A server that is its own authorization server, both from the MCP SDK. It signs anyone in."""

import secrets
import time
from contextlib import contextmanager

import anyio
from mcp.server import MCPServer
from mcp.server.auth.provider import (
    AccessToken,
    AuthorizationCode,
    RefreshToken,
    construct_redirect_uri,
)
from mcp.server.auth.settings import AuthSettings, ClientRegistrationOptions
from mcp.shared.auth import OAuthToken

from tests.http.upstreams import serving

SCOPES = ["notes"]


class Authority:
    def __init__(self):
        self.clients, self.codes, self.access, self.refresh = {}, {}, {}, {}
        self.requests = []  # the resource and the scopes of each sign-in
        self.refreshes = 0

    async def get_client(self, client_id):
        return self.clients.get(client_id)

    async def register_client(self, client_info):
        self.clients[client_info.client_id] = client_info

    async def authorize(self, client, params):
        self.requests.append((params.resource, params.scopes))
        code = secrets.token_hex()
        fields = params.model_dump(exclude={"state"})
        self.codes[code] = AuthorizationCode(
            code=code, expires_at=time.time() + 60, client_id=client.client_id, **fields
        )
        return construct_redirect_uri(str(params.redirect_uri), code=code, state=params.state)

    async def load_authorization_code(self, client, authorization_code):
        return self.codes.pop(authorization_code, None)

    async def exchange_authorization_code(self, client, authorization_code):
        return self._issue(client)

    async def load_refresh_token(self, client, refresh_token):
        return self.refresh.pop(refresh_token, None)

    async def exchange_refresh_token(self, client, refresh_token, scopes):
        self.refreshes += 1
        return self._issue(client)

    async def load_access_token(self, token):
        return self.access.get(token)

    def _issue(self, client):
        access, refresh = secrets.token_hex(), secrets.token_hex()
        own = {"client_id": client.client_id, "scopes": SCOPES}
        self.access[access] = AccessToken(token=access, resource=self.requests[-1][0], **own)
        self.refresh[refresh] = RefreshToken(token=refresh, **own)
        return OAuthToken(access_token=access, refresh_token=refresh, expires_in=3600)


@contextmanager
def guarded_server():
    """Gives the authority, with the server's address as its `url`."""
    authority, apps = Authority(), []

    async def app(scope, receive, send):
        # It needs its own address, which is known only once it listens.
        while not apps:
            await anyio.sleep(0.01)
        await apps[0](scope, receive, send)

    with serving(app) as authority.url:
        registration = ClientRegistrationOptions(enabled=True, valid_scopes=SCOPES)
        settings = AuthSettings(
            issuer_url=authority.url,
            resource_server_url=f"{authority.url}/mcp",
            client_registration_options=registration,
            required_scopes=SCOPES,
        )
        server = MCPServer("docs", auth_server_provider=authority, auth=settings)
        server.tool("it")(lambda: "done")
        apps.append(server.streamable_http_app())
        yield authority
