"""The console's routes, behind its access checks."""

from pathlib import Path

from starlette.applications import Starlette
from starlette.requests import Request
from starlette.responses import FileResponse, Response
from starlette.routing import Mount, Route, WebSocketRoute
from starlette.staticfiles import StaticFiles
from starlette.types import ASGIApp
from starlette.websockets import WebSocket

from gatelist.project import Project
from gatelist.web.access import STATIC_PREFIX, Access

STATIC = Path(__file__).with_name("static")


def create_app(project: Project, token: str) -> ASGIApp:
    async def page(request: Request) -> Response:
        return FileResponse(STATIC / "index.html")

    async def chat(websocket: WebSocket) -> None:
        from gatelist.web.socket import chat_socket

        await chat_socket(websocket, project)

    routes = [
        Route("/", page),
        WebSocketRoute("/ws", chat),
        Mount(STATIC_PREFIX, StaticFiles(directory=STATIC)),
    ]
    return Access(
        Starlette(routes=routes), token, lambda: FileResponse(STATIC / "locked.html", 401)
    )
