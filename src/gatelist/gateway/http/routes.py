"""The web application: `/mcp`, the health route, and what tells a client where to sign in."""

import asyncio
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

import sqlalchemy as sa
from starlette.applications import Starlette
from starlette.middleware.cors import CORSMiddleware
from starlette.requests import Request
from starlette.responses import JSONResponse
from starlette.routing import Route
from starlette.types import ASGIApp, Receive, Scope, Send

from gatelist.state.audit import open_log
from gatelist.state.database import DatabaseError, open_database

if TYPE_CHECKING:
    from gatelist.gateway.http.oidc import Issuer

_METADATA_PATH = "/.well-known/oauth-protected-resource"


def create_app(
    endpoint: ASGIApp, state_dir: Path, issuer: "Issuer | None", origins: Sequence[str]
) -> ASGIApp:
    async def health(request: Request) -> JSONResponse:
        try:
            await asyncio.to_thread(open_database(state_dir).run, sa.select(1))
        except DatabaseError:
            return JSONResponse({"status": "database unavailable"}, 503)
        if fault := await asyncio.to_thread(open_log(state_dir).fault):
            return JSONResponse({"status": f"the audit log cannot be written: {fault}"}, 503)
        return JSONResponse({"status": "ok"})

    routes = [Route("/health", health), Route("/healthz", health)]
    if issuer:

        async def metadata(request: Request) -> JSONResponse:
            resource = issuer.resource or str(request.url.replace(path="/mcp", query=""))
            return JSONResponse({"resource": resource, "authorization_servers": [issuer.url]})

        routes += [Route(_METADATA_PATH, metadata), Route(f"{_METADATA_PATH}/mcp", metadata)]
    others = Starlette(routes=routes)

    async def app(scope: Scope, receive: Receive, send: Send) -> None:
        await (endpoint if scope["path"] in ("/mcp", "/mcp/") else others)(scope, receive, send)

    if not origins:
        return app
    return CORSMiddleware(
        app,
        allow_origins=origins,
        allow_methods=["GET", "POST", "DELETE"],
        allow_headers=["*"],
        expose_headers=["Mcp-Session-Id", "WWW-Authenticate"],
    )


def challenge(issuer: "Issuer | None") -> bytes:
    """The WWW-Authenticate header. Without the address, a client tries the well-known one."""
    if issuer is None or issuer.resource is None:
        return b'Bearer realm="gatelist"'
    origin = "/".join(issuer.resource.split("/")[:3])
    return f'Bearer realm="gatelist", resource_metadata="{origin}{_METADATA_PATH}"'.encode()
