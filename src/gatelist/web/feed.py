"""The socket that keeps one open page current, and counts it as a watcher of asks."""

import asyncio
import json
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, suppress
from pathlib import Path

from starlette.websockets import WebSocket, WebSocketDisconnect

from gatelist.mcp.wire import Json
from gatelist.policy.errors import GatelistError
from gatelist.state.approvals import Approvals
from gatelist.state.audit import open_log
from gatelist.state.stops import open_stops
from gatelist.web.state import Console

_POLL = 0.25
# A page that hears nothing for a few of these takes its connection for lost.
_BEAT = 2.0


async def serve_feed(websocket: WebSocket, console: Console) -> None:
    await websocket.accept()
    stores = _Stores(console.state_dir)
    try:
        async with asyncio.TaskGroup() as group:
            revisions = group.create_task(_send_revisions(websocket, console))
            await _send_stores(
                websocket, console, stores, group.create_task(_until_closed(websocket))
            )
            revisions.cancel()
    except* (WebSocketDisconnect, RuntimeError):  # the socket has closed
        pass
    finally:
        await asyncio.to_thread(stores.close)


async def _send_revisions(websocket: WebSocket, console: Console) -> None:
    while True:
        revision = console.revision
        await websocket.send_json({"type": "changed", "revision": revision})
        await console.revised(revision)


async def _send_stores(
    websocket: WebSocket, console: Console, stores: "_Stores", gone: asyncio.Task[None]
) -> None:
    sent: dict[str, Json] = {}
    while not gone.done():
        frames = await asyncio.to_thread(stores.read)
        frames["beat"] = {"type": "beat", "number": time.monotonic() // _BEAT}
        secrets = (await console.edition()).secrets
        for name, frame in frames.items():
            if frame != sent.get(name):
                await websocket.send_text(json.dumps(secrets.in_records(frame)))
        sent = frames
        await asyncio.wait([gone], timeout=_POLL)


async def _until_closed(websocket: WebSocket) -> None:
    while (await websocket.receive())["type"] != "websocket.disconnect":
        pass


class _Stores:
    """What other processes write. One that fails is reported, and tried again. It blocks."""

    def __init__(self, state_dir: Path) -> None:
        self._state_dir = state_dir
        self._approvals: Approvals | None = None
        self._watch = ExitStack()

    def read(self) -> dict[str, Json]:
        parts = {"asks": self._asks, "log": self._log, "controls": self._controls}
        return dict(frame for name, read in parts.items() for frame in _attempt(name, read))

    def close(self) -> None:
        # If the database is away, the lease lapses by itself.
        with suppress(GatelistError):
            self._watch.close()

    def _asks(self) -> Json:
        if self._approvals is None:
            approvals = Approvals(self._state_dir)
            self._watch.enter_context(approvals.watching())
            self._approvals = approvals
        return {"type": "asks", "asks": [ask._asdict() for ask in self._approvals.waiting()]}

    def _controls(self) -> Json:
        standing = self._approvals.all_standing() if self._approvals else ()
        return {
            "type": "controls",
            "stops": [each._asdict() for each in open_stops(self._state_dir).current()],
            # The page counts down by itself, or this would be sent at every look.
            "standing": [each._replace(seconds_left=0)._asdict() for each in standing],
        }

    def _log(self) -> Json:
        return {"type": "logged", "end": str(open_log(self._state_dir).end())}


def _attempt(part: str, read: Callable[[], Json]) -> Iterator[tuple[str, Json]]:
    message = ""
    try:
        yield part, read()
    except (GatelistError, OSError) as error:
        message = str(error)
    yield f"{part} fault", {"type": "fault", "part": part, "message": message}
