"""What a person types in `gatelist chat`: messages, with completion, and approvals."""

import sys
import termios
from collections.abc import Iterator, Sequence

from prompt_toolkit import PromptSession
from prompt_toolkit.completion import CompleteEvent, Completer, Completion
from prompt_toolkit.document import Document
from prompt_toolkit.history import InMemoryHistory
from prompt_toolkit.input.typeahead import clear_typeahead

from gatelist.cli.terminal.asks import shown_ask
from gatelist.cli.terminal.output import console, printable
from gatelist.inventory.skills import Skill
from gatelist.state.approvals import WaitingAsk
from gatelist.state.asks import Answer

_COMMANDS = {
    "/skill": "run a skill",
    "/skills": "list this agent's skills",
    "/tools": "list this agent's tools",
    "/exit": "leave",
}


class _Interrupted(Exception):
    """Ctrl-C at a prompt. A KeyboardInterrupt would end the event loop."""


class Keyboard(Completer):
    def __init__(self, agent: str, earlier: Sequence[str]) -> None:
        self.skills: Sequence[Skill] = ()
        self._session: PromptSession[str] = PromptSession(
            [("bold", f"{printable(agent)}> ")],
            history=InMemoryHistory(earlier),
            completer=self,
            reserve_space_for_menu=4,
            interrupt_exception=_Interrupted,
        )

    async def read(self) -> str | None:
        """The next message, or None to leave."""
        print()
        while True:
            try:
                text = (await self._session.prompt_async(handle_sigint=False)).strip()
            except _Interrupted:
                continue
            except EOFError:
                return None
            if text:
                return None if text in ("/exit", "/quit") else text

    async def approve(self, ask: WaitingAsk) -> Answer:
        heading = f"  {' > '.join([*ask.via, ask.agent])} asks for {ask.key}"
        shown = shown_ask(heading, ask.arguments, why=f"{ask.reason} ({ask.source})", cwd=ask.cwd)
        console().print(shown, style="yellow", soft_wrap=True)
        choices = "[y]es, for this [c]onversation, [N]o" if ask.can_stand else "[y]es, [N]o"
        session: PromptSession[str] = PromptSession(
            f"  Approve? {choices}: ", interrupt_exception=_Interrupted
        )
        # What was typed before the ask was shown is no answer to it.
        termios.tcflush(sys.stdin, termios.TCIFLUSH)
        clear_typeahead(session.input)
        try:
            word = (await session.prompt_async(handle_sigint=False)).strip().lower()
        except (_Interrupted, EOFError):
            word = ""
        if ask.can_stand and word in ("c", "conversation"):
            return Answer(True, "conversation")
        return Answer(word in ("y", "yes"))

    def get_completions(self, document: Document, event: CompleteEvent) -> Iterator[Completion]:
        command, space, typed = document.text_before_cursor.partition(" ")
        if command.startswith("/") and not space:
            for name, job in _COMMANDS.items():
                if name.startswith(command):
                    yield Completion(name, -len(command), display_meta=job)
        elif command == "/skill":
            for skill in self.skills:
                if f"/{typed}" in f"/{skill.name}":  # at the start of any part of its path
                    about = printable(" ".join(skill.description.split()))
                    yield Completion(printable(skill.name), -len(typed), display_meta=about)
