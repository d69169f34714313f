"""The console's routes, behind its access checks."""

import os
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from pathlib import Path

from starlette.applications import Starlette
from starlette.requests import Request
from starlette.responses import FileResponse, Response
from starlette.routing import Mount, Route, WebSocketRoute
from starlette.staticfiles import StaticFiles
from starlette.types import ASGIApp
from starlette.websockets import WebSocket

from gatelist.chat.service import ChatService
from gatelist.web.access import STATIC_PREFIX, Admission
from gatelist.web.api import Api
from gatelist.web.feed import serve_feed
from gatelist.web.socket import serve_socket
from gatelist.web.state import Console

STATIC = Path(__file__).with_name("static")


def create_app(config: str | os.PathLike[str] | None, token: str) -> ASGIApp:
    """Loads the policy, and so raises ConfigError."""
    console = Console(config)

    @asynccontextmanager
    async def lifespan(app: Starlette) -> AsyncIterator[dict[str, object]]:
        async with console, ChatService(console.reloader) as service:
            yield {"chat": service}

    async def page(request: Request) -> Response:
        return FileResponse(STATIC / "index.html")

    async def feed(websocket: WebSocket) -> None:
        await serve_feed(websocket, console)

    async def chat(websocket: WebSocket) -> None:
        await serve_socket(websocket, websocket.state.chat, console)

    routes = [
        Route("/", page),
        *Api(console).routes(),
        WebSocketRoute("/api/live", feed),
        WebSocketRoute("/ws", chat),
        Mount(STATIC_PREFIX, StaticFiles(directory=STATIC)),
    ]
    app = Starlette(routes=routes, lifespan=lifespan)
    return Admission(app, token, lambda: FileResponse(STATIC / "locked.html", 401))
