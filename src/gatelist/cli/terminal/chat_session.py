"""Runs `gatelist chat`: one prompt, the lines of a pipe, or a person at a terminal."""

import asyncio
import logging
import signal
import sys
import warnings
from collections.abc import Coroutine
from typing import Any

from gatelist.chat import frames
from gatelist.chat.service import ChatMessage, ChatService, agent_named
from gatelist.chat.store import Conversations
from gatelist.cli.exits import INTERRUPTED, OK
from gatelist.cli.terminal.chat_screen import Screen
from gatelist.policy.errors import GatelistError
from gatelist.project import Project
from gatelist.signals import on_signal


def run_session(project: Project, chat: ChatService, first: ChatMessage, as_json: bool) -> int:
    """`first` names the agent and the conversation. Its text, if any, is the only turn."""
    logging.getLogger("gatelist.chat").setLevel(logging.ERROR)  # frames say the same
    # A library's warning, such as that a model is retired, without its file and line of code.
    warnings.formatwarning = lambda message, *place, **more: f"{message}\n"
    said = set(map(str, project.warnings))  # each reload would log them again
    logging.getLogger("gatelist").addFilter(lambda record: record.getMessage() not in said)
    interactive = not (first.text or as_json) and sys.stdin.isatty() and sys.stdout.isatty()
    screen = Screen(as_json=as_json, interactive=interactive)
    if interactive:
        return asyncio.run(_until_signalled(chat, _converse(project, chat, first, screen)))
    texts = [first.text] if first.text else [line.strip() for line in sys.stdin if line.strip()]
    return asyncio.run(_until_signalled(chat, _answer_all(chat, first, texts, screen)))


async def _until_signalled(chat: ChatService, work: Coroutine[Any, Any, int]) -> int:
    """A signal ends the work, and leaves the servers to be stopped in good order."""
    async with chat:
        task = asyncio.create_task(work)
        on_signal(task.cancel)
        await asyncio.wait([task])
    return INTERRUPTED if task.cancelled() else task.result()


async def _answer_all(
    chat: ChatService, first: ChatMessage, texts: list[str], screen: Screen
) -> int:
    for text in texts:
        await chat.answer(first._replace(text=text), screen.draw)
        screen.draw(frames.DONE)
    return screen.exit_code


async def _converse(project: Project, chat: ChatService, first: ChatMessage, screen: Screen) -> int:
    from gatelist.cli.terminal.chat_keyboard import Keyboard

    earlier = Conversations(project.state_dir).transcript(first.conversation or "")
    agent = agent_named(project, first.agent)
    keyboard = Keyboard(agent, [f["text"] for f in earlier if f.get("role") == "user"])
    screen.note(f"Talking to {agent}. Try /skills, /tools or /skill NAME. Ctrl-D leaves.")
    for frame in earlier:
        if not frame.get("text", "").startswith("[warning]"):
            screen.draw(frame)
    spoken = bool(earlier)
    while True:
        try:
            _, keyboard.skills = await chat.skills_of(first)
        except GatelistError:  # the next turn says why
            keyboard.skills = []
        if (text := await keyboard.read()) is None:
            break
        spoken = True
        async with asyncio.TaskGroup() as group:
            turn = group.create_task(
                chat.answer(first._replace(text=text), screen.draw, keyboard.approve)
            )
            asyncio.get_running_loop().add_signal_handler(signal.SIGINT, turn.cancel)
        screen.draw(frames.CANCELLED if turn.cancelled() else frames.DONE)
    if spoken:
        screen.note(f"To go on: gatelist chat --resume {first.conversation}")
    return OK
