"""Who may reach the console: this machine, its own page, and whoever has the token."""

import hashlib
import hmac
import re
from collections.abc import Callable

from starlette.datastructures import MutableHeaders
from starlette.requests import HTTPConnection
from starlette.responses import JSONResponse, Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

STATIC_PREFIX = "/static/"

_LOOPBACK = re.compile(r"(?:127\.0\.0\.1|localhost|\[::1\])(:[0-9]{1,5})?", re.IGNORECASE)
_CONTENT_POLICY = (
    "default-src 'none'",
    "script-src 'self'",
    "style-src 'self'",
    "img-src 'self'",
    "connect-src 'self'",
    "base-uri 'none'",
    "form-action 'none'",
    "frame-ancestors 'none'",
    "require-trusted-types-for 'script'",
    "trusted-types 'none'",
)
_HEADERS = {
    "Content-Security-Policy": "; ".join(_CONTENT_POLICY),
    "Cache-Control": "no-store",
    "Cross-Origin-Opener-Policy": "same-origin",
    "Cross-Origin-Resource-Policy": "same-origin",
    # The page's address holds the token.
    "Referrer-Policy": "no-referrer",
    "X-Content-Type-Options": "nosniff",
}


class Admission:
    """Stands in front of every route. Only the static files, which hold no data, need no token."""

    def __init__(self, app: ASGIApp, token: str, locked_page: Callable[[], Response]) -> None:
        self._app = app
        self._digest = _digest(token)
        self._locked_page = locked_page

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "lifespan":
            return await self._app(scope, receive, send)

        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message).update(_HEADERS)
            await send(message)

        refusal = self._refusal(HTTPConnection(scope))
        if refusal and scope["type"] == "websocket":
            # Closed before it is accepted, the handshake is answered with 403.
            return await send({"type": "websocket.close", "code": 1008})
        return await (refusal or self._app)(scope, receive, send_with_headers)

    def _refusal(self, request: HTTPConnection) -> Response | None:
        # Another site can point its own name at 127.0.0.1, but cannot take one of these.
        host = _LOOPBACK.fullmatch(request.headers.get("host", ""))
        if host is None:
            return error_response("The console answers to 127.0.0.1 and localhost only.", 403)
        if not all(_is_own(origin, host[1]) for origin in request.headers.getlist("origin")):
            return error_response("The console answers its own page only.", 403)
        path = request.scope["path"]
        if self._has_token(request) or (
            request.scope["type"] == "http" and path.startswith(STATIC_PREFIX)
        ):
            return None
        message = "The token is missing or wrong. Open the address that `gatelist web` printed."
        response = self._locked_page() if path == "/" else error_response(message, 401)
        response.headers["WWW-Authenticate"] = "Bearer"
        return response

    def _has_token(self, request: HTTPConnection) -> bool:
        scheme, _, bearer = request.headers.get("authorization", "").partition(" ")
        given = bearer if scheme.lower() == "bearer" else request.query_params.get("token", "")
        return bool(given) and hmac.compare_digest(_digest(given), self._digest)


def error_response(message: str, status: int) -> Response:
    return JSONResponse({"error": message}, status)


def _is_own(origin: str, port: str | None) -> bool:
    """A page on another port of this machine is someone else's."""
    scheme, _, authority = origin.partition("://")
    host = _LOOPBACK.fullmatch(authority)
    return scheme == "http" and host is not None and host[1] == port


def _digest(token: str) -> bytes:
    return hashlib.sha256(token.encode(errors="surrogateescape")).digest()
