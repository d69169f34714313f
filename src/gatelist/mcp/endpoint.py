"""HTTP requests to one remote server. Its headers and tokens go to its own origin only."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from pathlib import Path
from typing import TYPE_CHECKING

import httpx2

from gatelist import __version__
from gatelist.config.servers import ServerSpec
from gatelist.mcp import wire
from gatelist.mcp.logins import Login
from gatelist.policy.errors import GatelistError

if TYPE_CHECKING:
    from mcp.client.oauth import UserAuth

CONNECT_TIMEOUT = 15.0
_MAX_REDIRECTS = 3


class RemoteFault(GatelistError):
    """One request failed. The message completes "server 'x' ...", and never holds the URL."""


class RemoteLost(RemoteFault):
    """No request can succeed on this connection."""


class StreamCut(RemoteFault):
    """The connection broke, or the response ended too soon. The server may have acted."""


class RemoteEndpoint:
    def __init__(self, spec: ServerSpec, state_dir: Path) -> None:
        self._name = spec.name
        self._login = Login(spec, state_dir)
        self._auth: UserAuth | None = None
        try:
            self.url = httpx2.URL(spec.url)
            headers = httpx2.Headers({"User-Agent": f"gatelist/{__version__}"})
            headers.update({name: value.strip() for name, value in spec.headers.items()})
        except (httpx2.InvalidURL, UnicodeError):
            raise GatelistError("its url or one of its headers is not valid.") from None
        if self.url.scheme not in ("http", "https") or not self.url.host:
            raise GatelistError("its url must start with http:// or https://.")
        self._client = httpx2.AsyncClient(
            headers=headers,
            # The connection keeps each call's deadline, and a stream may be quiet for days.
            timeout=httpx2.Timeout(None, connect=CONNECT_TIMEOUT),
            # Servers commonly drop an idle connection after 5 s. Letting go first avoids the race.
            limits=httpx2.Limits(
                max_connections=None, max_keepalive_connections=32, keepalive_expiry=2
            ),
        )

    async def authenticate(self) -> None:
        if self._login.exists():
            # In a thread, because it imports the SDK.
            self._auth = await asyncio.to_thread(self._login.auth)

    def is_own(self, url: httpx2.URL) -> bool:
        return (url.scheme, url.host, url.port) == (self.url.scheme, self.url.host, self.url.port)

    @asynccontextmanager
    async def open(
        self,
        method: str,
        headers: dict[str, str],
        body: bytes | None = None,
        url: httpx2.URL | None = None,
    ) -> AsyncIterator[httpx2.Response]:
        """The response, with its body still to be read. Raises RemoteFault, while reading too."""
        request = self._client.build_request(method, url or self.url, headers=headers, content=body)
        try:
            response = await self._send(request)
            try:
                if response.status_code == 401:
                    raise RemoteLost(self._unauthorized())
                yield response
            finally:
                await response.aclose()
        except (httpx2.ConnectError, httpx2.ConnectTimeout) as error:
            raise RemoteLost(f"cannot be reached at {self.url.host}: {_cause(error)}") from error
        except httpx2.LocalProtocolError as error:  # Its message would show the header's value.
            raise RemoteLost("has a header that HTTP cannot carry") from error
        except (httpx2.NetworkError, httpx2.RemoteProtocolError) as error:
            raise StreamCut(f"broke off its answer: {_cause(error)}") from error
        except httpx2.HTTPError as error:
            raise RemoteFault(f"broke off its answer: {_cause(error)}") from error

    async def close(self) -> None:
        await self._client.aclose()

    async def _send(self, request: httpx2.Request) -> httpx2.Response:
        for _ in range(_MAX_REDIRECTS):
            response = await self._send_once(request)
            moved = response.next_request
            if moved is None or moved.method != request.method or not self.is_own(moved.url):
                return response
            await response.aclose()
            request = moved
        raise RemoteLost("redirects in a circle")

    async def _send_once(self, request: httpx2.Request) -> httpx2.Response:
        if self._auth is None:
            return await self._client.send(request, stream=True)
        from mcp.client.oauth import AuthorizationRequiredError, Challenge, OAuthError

        try:
            token = await self._auth.get_access_token()
            request.headers["Authorization"] = f"Bearer {token}"
            response = await self._client.send(request, stream=True)
            challenge = Challenge.from_response(response, self._auth.server_url)
            if challenge is None:
                return response
            # The server did not act on it, so it may go again.
            await response.aclose()
            if challenge.insufficient_scope:
                await asyncio.to_thread(self._login.want, challenge.scopes)
                scopes = f" ({' '.join(challenge.scopes)[:200]})" if challenge.scopes else ""
                raise RemoteFault(
                    f"needs more scopes for this request{scopes}. Run `gatelist login {self._name}`"
                )
            token = await self._auth.get_access_token(rejected_token=token, challenge=challenge)
            request.headers["Authorization"] = f"Bearer {token}"
            return await self._client.send(request, stream=True)
        except AuthorizationRequiredError as error:
            raise RemoteLost(self._unauthorized()) from error
        except OAuthError as error:
            raise RemoteFault(f"cannot be signed in to: {error}") from error

    def _unauthorized(self) -> str:
        if "Authorization" in self._client.headers and self._auth is None:
            return "refused its Authorization header (HTTP 401)"
        return f"needs a sign-in. Run `gatelist login {self._name}`"


def is_event_stream(response: httpx2.Response) -> bool:
    return response.headers.get("content-type", "").lower().startswith("text/event-stream")


def events(response: httpx2.Response) -> httpx2.EventSource:
    return httpx2.EventSource(response, max_event_size=wire.MAX_MESSAGE_BYTES)


async def read_body(response: httpx2.Response) -> bytes:
    body = bytearray()
    async for chunk in response.aiter_bytes():
        body += chunk
        if len(body) > wire.MAX_MESSAGE_BYTES:
            limit = wire.MAX_MESSAGE_BYTES // 2**20
            raise RemoteFault(f"sent an answer larger than the limit of {limit} MiB")
    return bytes(body)


def _cause(error: Exception) -> str:
    return str(error).rstrip(".") or type(error).__name__
