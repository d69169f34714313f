"""Answers messages, for the terminal and the WebSocket alike."""

import asyncio
import logging
import re
import secrets
from collections.abc import Callable, Sequence
from importlib import import_module
from typing import NamedTuple, Self
from weakref import WeakValueDictionary

from gatelist.adapters.gate import Gate
from gatelist.chat import frames, skills
from gatelist.chat.briefing import equip
from gatelist.chat.frames import Emit
from gatelist.chat.servers import Servers
from gatelist.chat.store import Conversation, Conversations
from gatelist.chat.turn import Turn
from gatelist.inventory.skills import Skill
from gatelist.policy.errors import GatelistError
from gatelist.project import Project
from gatelist.runtime.asks import Asker
from gatelist.runtime.skill_tool import SkillError, SkillTool

DEFAULT_MAX_STEPS = 50

_CONVERSATION_ID = re.compile(r"[\w.:@-]{1,128}", re.ASCII)
_COMMAND = re.compile(r"\s*/(skills|tools|skill)(?:\s+(\S+)\s*(.*)|\s*)", re.DOTALL)


class Message(NamedTuple):
    """`agent` and `channel` count only where the conversation is new. `tools` can only narrow."""

    agent: str
    text: str
    conversation: str | None = None
    channel: str | None = None
    tools: Sequence[str] | None = None


class ChatService:
    """An async context manager. The MCP servers that it starts end with it."""

    def __init__(self, project: Project, max_steps: int = DEFAULT_MAX_STEPS) -> None:
        self._project = project
        self._max_steps = max_steps
        self._servers = Servers(project)
        self._locks: WeakValueDictionary[str, asyncio.Lock] = WeakValueDictionary()

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *exception: object) -> None:
        await self._servers.close()

    async def answer(self, message: Message, emit: Emit, asker: Asker | None = None) -> None:
        """One turn. A failure is an error frame, and cancelling keeps what has been done.

        With no `asker`, an ask goes to whoever is watching the project.
        """
        try:
            id = message.conversation or secrets.token_hex(6)
            if not _CONVERSATION_ID.fullmatch(id):
                raise GatelistError("A conversation's id is 1 to 128 letters, digits or _.:@-")
            async with self._locks.setdefault(id, asyncio.Lock()):
                await self._take_turn(message, id, emit, asker)
        except Exception as error:  # noqa: BLE001
            emit(_failure(error))

    async def skills_of(self, message: Message) -> tuple[str, list[Skill]]:
        """The agent that would answer, and its skills. Raises GatelistError."""
        project = await self._reload(lambda _: None)
        store, id = Conversations(project.state_dir), message.conversation or ""
        known = await asyncio.to_thread(store.find, id) if _CONVERSATION_ID.fullmatch(id) else None
        bound = known or message
        return bound.agent, SkillTool(project, project.policy(bound.agent, bound.channel)).skills

    async def _take_turn(self, message: Message, id: str, emit: Emit, asker: Asker | None) -> None:
        notices: list[str] = []
        project = await self._reload(notices.append)
        store = Conversations(project.state_dir)
        bound = await asyncio.to_thread(_conversation, project, store, id, message)
        emit({"type": "session", "session_id": id, "agent_id": bound.agent})
        if message.agent != bound.agent or message.channel not in (None, bound.channel):
            channel = f" on channel '{bound.channel}'" if bound.channel else ""
            notices.append(f"This conversation stays with agent '{bound.agent}'{channel}.")
        gate = Gate(
            bound.agent,
            "chat",
            project=project,
            channel=bound.channel,
            cwd=project.root,
            asker=asker,
            conversation=id,
        )
        turn = Turn(
            store,
            id,
            message.text,
            emit=emit,
            asker=asker,
            servers=self._servers,
            wanted=message.tools,
            max_steps=self._max_steps,
        )
        for notice in notices:
            turn.emit(frames.system(f"[warning] {notice}"))
        try:
            await _respond(turn, gate, message.text)
        except Exception as error:  # noqa: BLE001
            turn.emit(_failure(error))
        except asyncio.CancelledError:
            turn.record(frames.CANCELLED)
            raise
        finally:
            await turn.save()

    async def _reload(self, warn: Callable[[str], None]) -> Project:
        try:
            self._project = await asyncio.to_thread(Project.load, self._project.file)
        except GatelistError as error:
            warn(f"The policy does not load, so the last good one holds. {error}")
        return self._project


def _conversation(
    project: Project, store: Conversations, id: str, message: Message
) -> Conversation:
    if known := store.find(id):
        return known
    project.policy(message.agent, message.channel)  # a misspelt name must not bind it for good
    return store.begin(id, message.agent, message.channel, message.text)


async def _respond(turn: Turn, gate: Gate, text: str) -> None:
    command = _COMMAND.fullmatch(text)
    match command.groups() if command else None:
        case ("skills", _, _):
            turn.emit(frames.system(skills.describe(gate)))
        case ("tools", _, _):
            turn.emit(frames.system((await equip(turn, gate)).describe()))
        case ("skill", str(name), str(request)):
            try:
                expanded = await skills.expand(gate, name, request)
            except SkillError as error:
                turn.emit(frames.system(f"[error] skill {name}: {error}"))
            else:
                await _ask_model(turn, gate, expanded)
        case ("skill", _, _):
            turn.emit(
                frames.system("[error] Write /skill NAME [request]. /skills lists the names.")
            )
        case _:
            await _ask_model(turn, gate, text)


async def _ask_model(turn: Turn, gate: Gate, prompt: str) -> None:
    toolbox = await equip(turn, gate)
    try:
        # In a thread: it takes seconds, which other sockets must not wait for.
        await asyncio.to_thread(import_module, "pydantic_ai")
    except ModuleNotFoundError as error:
        raise GatelistError(
            "Chat needs the 'chat' extra. In gatelist's folder, run: pip install '.[chat]'"
        ) from error
    from gatelist.chat.loop import converse

    await converse(turn, toolbox, prompt)


def _failure(error: Exception) -> frames.Frame:
    if isinstance(error, GatelistError):
        return frames.error(str(error))
    logging.getLogger("gatelist").error("A turn failed.", exc_info=error)
    return frames.error(f"The turn failed: {error!r}")
