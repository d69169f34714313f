"""Answers messages, for the terminal and the WebSocket alike."""

import asyncio
import logging
import re
import secrets
from importlib import import_module
from typing import NamedTuple, Self
from weakref import WeakValueDictionary

from gatelist.adapters.gate import Gate
from gatelist.chat import frames, skills
from gatelist.chat.asks import Prompt, SharedAsker
from gatelist.chat.briefing import equip
from gatelist.chat.frames import Emit
from gatelist.chat.servers import Servers
from gatelist.chat.store import Conversation, Conversations
from gatelist.chat.turn import Turn
from gatelist.inventory.skills import Skill
from gatelist.policy.errors import ConfigError, GatelistError, suggest
from gatelist.policy.resolve import Wanted
from gatelist.project import Project
from gatelist.reloading import Reloader
from gatelist.tools.skill_tool import SkillError, SkillTool

DEFAULT_MAX_STEPS = 50

_CONVERSATION_ID = re.compile(r"[\w.:@-]{1,128}", re.ASCII)
_COMMAND = re.compile(r"\s*/(skills|tools|skill)(?:\s+(\S+)\s*(.*)|\s*)", re.DOTALL)


class ChatMessage(NamedTuple):
    """`agent` and `channel` count only where the conversation is new. `tools` can only narrow."""

    agent: str | None
    text: str
    conversation: str | None = None
    channel: str | None = None
    tools: Wanted = None


class ChatService:
    """An async context manager. The MCP servers that it starts end with it."""

    def __init__(self, reloader: Reloader, max_steps: int = DEFAULT_MAX_STEPS) -> None:
        self._reloader = reloader
        self._max_steps = max_steps
        self._servers = Servers(reloader.project)
        self._locks: WeakValueDictionary[str, asyncio.Lock] = WeakValueDictionary()

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *exception: object) -> None:
        await self._servers.close()

    async def answer(self, message: ChatMessage, emit: Emit, prompt: Prompt | None = None) -> None:
        """One turn. A failure is an error frame, and cancelling keeps what has been done.

        An ask goes to whoever is watching the project, and to the `prompt` if there is one.
        """
        try:
            id = message.conversation or secrets.token_hex(6)
            if not _CONVERSATION_ID.fullmatch(id):
                raise GatelistError("A conversation's id is 1 to 128 letters, digits or _.:@-")
            async with self._locks.setdefault(id, asyncio.Lock()):
                await self._take_turn(message, id, emit, prompt)
        except Exception as error:  # noqa: BLE001
            emit(_failure(error))

    async def skills_of(self, message: ChatMessage) -> tuple[str, list[Skill]]:
        """The agent that would answer, and its skills. Raises GatelistError."""
        project = await self._reload(lambda frame: None)
        store, id = Conversations(project.state_dir), message.conversation or ""
        known = await asyncio.to_thread(store.find, id) if _CONVERSATION_ID.fullmatch(id) else None
        agent = known.agent if known else agent_named(project, message.agent)
        return agent, SkillTool(project, project.policy(agent, (known or message).channel)).skills

    async def _take_turn(
        self, message: ChatMessage, id: str, emit: Emit, prompt: Prompt | None
    ) -> None:
        notices: list[frames.Frame] = []
        project = await self._reload(notices.append)
        store = Conversations(project.state_dir)
        bound = await asyncio.to_thread(_conversation, project, store, id, message)
        emit({"type": "session", "session_id": id, "agent_id": bound.agent})
        if message.agent not in (None, bound.agent) or message.channel not in (None, bound.channel):
            channel = f" on channel '{bound.channel}'" if bound.channel else ""
            stays = f"This conversation stays with agent '{bound.agent}'{channel}."
            notices.append(frames.system(f"[warning] {stays}"))
        turn = Turn(
            store,
            id,
            message.text,
            emit=emit,
            servers=self._servers,
            wanted=message.tools,
            max_steps=self._max_steps,
        )
        if prompt:
            turn.asker = SharedAsker(prompt, turn, project.state_dir, bound.channel)
        gate = Gate(
            bound.agent,
            "chat",
            project=self._reloader,
            channel=bound.channel,
            cwd=project.root,
            asker=turn.asker,
            conversation=id,
        )
        for notice in notices:
            turn.emit(notice)
        try:
            await _respond(turn, gate, message.text)
        except Exception as error:  # noqa: BLE001
            turn.emit(_failure(error))
        except asyncio.CancelledError:
            turn.record(frames.CANCELLED)
            raise
        finally:
            await turn.save(last=True)

    async def _reload(self, warn: Emit) -> Project:
        project = await asyncio.to_thread(self._reloader.latest)
        if error := self._reloader.error:
            place = f"{error.source}: " if isinstance(error, ConfigError) and error.source else ""
            lead = f"The policy does not load, so the last good one holds. {place}"
            warn(frames.fault("policy", str(error).removeprefix(place), lead))
        return project


def agent_named(project: Project, given: str | None) -> str:
    if agent := given or project.default_agent:
        return agent
    raise GatelistError(f"Name an agent. {suggest('', project.agent_ids)}")


def _conversation(
    project: Project, store: Conversations, id: str, message: ChatMessage
) -> Conversation:
    if known := store.find(id):
        return known
    agent = agent_named(project, message.agent)
    project.policy(agent, message.channel)  # a misspelt name must not bind it for good
    return store.begin(id, agent, message.channel, message.text)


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
