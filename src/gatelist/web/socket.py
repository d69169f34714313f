"""The chat WebSocket. The app has checked the token, the Origin and the Host by now."""

import asyncio
import json
from collections.abc import Callable
from contextlib import suppress
from typing import Annotated, Any, Literal

import msgspec
from starlette.websockets import WebSocket, WebSocketDisconnect

from gatelist.chat import frames
from gatelist.chat.frames import Frame
from gatelist.chat.service import ChatMessage, ChatService
from gatelist.policy.errors import GatelistError
from gatelist.state.approvals import MAX_LIFETIME, WaitingAsk
from gatelist.state.asks import Answer
from gatelist.web.state import Console

MAX_FRAME_BYTES = 2**20
MAX_QUEUED = 16
_TOO_MANY = f"At most {MAX_QUEUED} frames wait for their answer."

_Name = Annotated[str, msgspec.Meta(min_length=1, max_length=256)]
_Names = Annotated[list[_Name], msgspec.Meta(max_length=2000)]


# An unknown field is an error, because a misspelt `tools` or `channel` would narrow nothing.
class _Action(msgspec.Struct, tag_field="action", forbid_unknown_fields=True):
    pass


class _Chat(_Action, tag="chat"):
    text: Annotated[str, msgspec.Meta(pattern=r"\S")]
    agent_id: _Name | None = None
    session_id: str | None = None
    tools: _Names | _Name | dict[str, Any] | None = None
    channel: _Name | None = None
    # A client that knows nothing of asks must not be waited for.
    can_answer: bool = False


class _List(_Action, tag="list"):
    agent_id: _Name | None = None
    session_id: str | None = None
    channel: _Name | None = None


class _Answer(_Action, tag="answer"):
    id: _Name
    approved: bool
    scope: Literal["once", "conversation"] = "once"
    seconds: Annotated[int, msgspec.Meta(ge=0, le=int(MAX_LIFETIME))] = 0


class _Cancel(_Action, tag="cancel"):
    pass


_Incoming = _Chat | _List | _Answer | _Cancel
_DECODER: msgspec.json.Decoder[_Incoming] = msgspec.json.Decoder(_Incoming)


async def serve_socket(websocket: WebSocket, chat: ChatService, console: Console) -> None:
    """Accept the socket, and serve it until it closes. Closing cancels a running turn."""
    await websocket.accept()
    outgoing: asyncio.Queue[Frame] = asyncio.Queue()
    client = _SocketClient(chat, outgoing.put_nowait)
    async with asyncio.TaskGroup() as group:
        tasks = list(map(group.create_task, (client.work(), _send(websocket, outgoing, console))))
        while (event := await websocket.receive())["type"] == "websocket.receive":
            client.receive(event.get("bytes") or (event.get("text") or "").encode())
            await asyncio.sleep(0)  # the turn begins, so that a `cancel` right behind it finds it
        for task in tasks:
            task.cancel()


async def _send(websocket: WebSocket, outgoing: asyncio.Queue[Frame], console: Console) -> None:
    with suppress(WebSocketDisconnect, RuntimeError):  # the socket has closed
        while True:
            frame = await outgoing.get()
            # A tool's result or error may repeat what its server was given.
            secrets = (await console.edition()).secrets
            await websocket.send_text(json.dumps(secrets.in_frame(frame)))


class _SocketClient:
    """Answers go out in the order of their frames, so that each `done` is known for whose it is."""

    def __init__(self, chat: ChatService, emit: Callable[[Frame], None]) -> None:
        self._chat = chat
        self._emit = emit
        self._queue: asyncio.Queue[_Chat | _List | str] = asyncio.Queue()
        self._asks: dict[str, asyncio.Future[Answer]] = {}
        self._turn: asyncio.Task[None] | None = None

    def receive(self, data: bytes) -> None:
        match frame := _decode(data):
            case _Cancel():
                if self._turn and not self._turn.cancelling():
                    self._turn.cancel()
            case _Answer():
                # An ask that has just closed is no fault of the client's.
                if (waiting := self._asks.get(frame.id)) and not waiting.done():
                    waiting.set_result(
                        Answer(frame.approved, frame.scope, "the chat's user", frame.seconds)
                    )
            case _ if self._queue.qsize() >= MAX_QUEUED:
                self._queue.put_nowait(_TOO_MANY)
            case _:
                self._queue.put_nowait(frame)

    async def work(self) -> None:
        while True:
            match frame := await self._queue.get():
                case _Chat():
                    await self._take_turn(frame)
                case _List():
                    self._emit(await self._skills(frame))
                case _:
                    self._emit(frames.error(frame))
            self._emit(frames.DONE)

    async def _take_turn(self, frame: _Chat) -> None:
        tools = [frame.tools] if isinstance(frame.tools, str) else frame.tools
        message = ChatMessage(frame.agent_id, frame.text, frame.session_id, frame.channel, tools)
        prompt = self._ask if frame.can_answer else None
        # A task of its own, so that `cancel` ends the turn and not this worker.
        async with asyncio.TaskGroup() as group:
            self._turn = group.create_task(self._chat.answer(message, self._emit, prompt))
        if self._turn.cancelled():
            self._emit(frames.CANCELLED)

    async def _skills(self, frame: _List) -> Frame:
        message = ChatMessage(frame.agent_id, "", frame.session_id, frame.channel)
        try:
            agent, skills = await self._chat.skills_of(message)
        except GatelistError as error:
            return frames.error(str(error))
        listed = [{"name": skill.name, "description": skill.description} for skill in skills]
        return {"type": "skills", "agent_id": agent, "skills": listed}

    async def _ask(self, ask: WaitingAsk) -> Answer:
        self._asks[ask.id] = asyncio.Future()
        self._emit({"type": "ask", **ask._asdict()})
        try:
            return await self._asks[ask.id]
        finally:
            del self._asks[ask.id]


def _decode(data: bytes) -> _Incoming | str:
    """The frame, or what is wrong with it."""
    if len(data) > MAX_FRAME_BYTES:
        return f"A frame has at most {MAX_FRAME_BYTES >> 20} MiB."
    try:
        return _DECODER.decode(data)
    except (msgspec.DecodeError, UnicodeDecodeError, RecursionError) as error:
        return f"The frame is not understood: {str(error)[:200]}"
