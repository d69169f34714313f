"""The chat WebSocket. The app has checked the token, the Origin and the Host by now."""

import asyncio
import json
import secrets
from collections.abc import Callable
from contextlib import suppress
from typing import Annotated, Literal

import msgspec
from starlette.websockets import WebSocket, WebSocketDisconnect

from gatelist.chat import frames
from gatelist.chat.frames import Frame
from gatelist.chat.service import ChatService, Message
from gatelist.policy.errors import GatelistError
from gatelist.runtime.asks import Answer, Ask, Unanswered, ask_timeout

MAX_FRAME_BYTES = 2**20
MAX_QUEUED = 16

_Name = Annotated[str, msgspec.Meta(min_length=1, max_length=256)]


# An unknown field is an error, because a misspelt `tools` or `channel` would narrow nothing.
class _Action(msgspec.Struct, tag_field="action", forbid_unknown_fields=True):
    pass


class _Chat(_Action, tag="chat"):
    agent_id: _Name
    text: Annotated[str, msgspec.Meta(pattern=r"\S")]
    session_id: str | None = None
    tools: Annotated[list[_Name], msgspec.Meta(max_length=2000)] | _Name | None = None
    channel: _Name | None = None


class _List(_Action, tag="list"):
    agent_id: _Name
    session_id: str | None = None
    channel: _Name | None = None


class _Answer(_Action, tag="answer"):
    id: _Name
    approved: bool
    scope: Literal["once", "conversation"] = "once"


class _Cancel(_Action, tag="cancel"):
    pass


_Incoming = _Chat | _List | _Answer | _Cancel
_DECODER: msgspec.json.Decoder[_Incoming] = msgspec.json.Decoder(_Incoming)


async def serve_socket(websocket: WebSocket, chat: ChatService) -> None:
    """Accept the socket, and serve it until it closes. Closing cancels a running turn."""
    await websocket.accept()
    outgoing: asyncio.Queue[Frame] = asyncio.Queue()
    client = _Client(chat, outgoing.put_nowait)
    async with asyncio.TaskGroup() as group:
        tasks = [group.create_task(client.work()), group.create_task(_send(websocket, outgoing))]
        while (event := await websocket.receive())["type"] == "websocket.receive":
            client.receive(event.get("bytes") or (event.get("text") or "").encode())
            await asyncio.sleep(0)  # the turn begins, so that a `cancel` right behind it finds it
        for task in tasks:
            task.cancel()


async def _send(websocket: WebSocket, outgoing: asyncio.Queue[Frame]) -> None:
    with suppress(WebSocketDisconnect, RuntimeError):  # the socket has closed
        while True:
            await websocket.send_text(json.dumps(await outgoing.get()))


class _Client:
    """Answers go out in the order of their frames, so that each `done` is known for whose it is."""

    def __init__(self, chat: ChatService, emit: Callable[[Frame], None]) -> None:
        self._chat = chat
        self._emit = emit
        self._queue: asyncio.Queue[_Chat | _List | str] = asyncio.Queue(MAX_QUEUED)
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
                    waiting.set_result(Answer(frame.approved, frame.scope, "the chat's user"))
            case _ if self._queue.full():
                self._emit(frames.error(f"At most {MAX_QUEUED} frames wait for their answer."))
                self._emit(frames.DONE)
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
        message = Message(frame.agent_id, frame.text, frame.session_id, frame.channel, tools)
        # A task of its own, so that `cancel` ends the turn and not this worker.
        async with asyncio.TaskGroup() as group:
            self._turn = group.create_task(self._chat.answer(message, self._emit, self._ask))
        if self._turn.cancelled():
            self._emit(frames.CANCELLED)

    async def _skills(self, frame: _List) -> Frame:
        message = Message(frame.agent_id, "", frame.session_id, frame.channel)
        try:
            agent, skills = await self._chat.skills_of(message)
        except GatelistError as error:
            return frames.error(str(error))
        listed = [{"name": skill.name, "description": skill.description} for skill in skills]
        return {"type": "skills", "agent_id": agent, "skills": listed}

    async def _ask(self, ask: Ask) -> Answer:
        id, patience = secrets.token_hex(8), ask_timeout()
        waiting = self._asks[id] = asyncio.Future[Answer]()
        self._emit(
            {
                "type": "ask",
                "id": id,
                "agent": ask.agent,
                "via": list(ask.via),
                "key": ask.key,
                "arguments": dict(ask.arguments),
                "reason": ask.decision.reason,
                "source": ask.decision.source,
                "can_stand": ask.can_stand,
            }
        )
        answer = Answer(approved=False)
        try:
            answer = await asyncio.wait_for(waiting, patience)
        except TimeoutError:
            raise Unanswered(f"nobody approved it within {patience:g} s") from None
        finally:
            del self._asks[id]
            self._emit({"type": "ask_closed", "id": id, "approved": answer.approved})
        return answer


def _decode(data: bytes) -> _Incoming | str:
    """The frame, or what is wrong with it."""
    if len(data) > MAX_FRAME_BYTES:
        return f"A frame has at most {MAX_FRAME_BYTES >> 20} MiB."
    try:
        return _DECODER.decode(data)
    except (msgspec.DecodeError, UnicodeDecodeError, RecursionError) as error:
        return f"The frame is not understood: {str(error)[:200]}"
