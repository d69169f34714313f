"""A chat's ask, put to its own person and to the project's watchers at once."""

import asyncio
import time
from collections.abc import Awaitable, Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

from gatelist.chat.turn import Turn
from gatelist.policy.errors import GatelistError
from gatelist.state.approvals import Approvals, WaitingAsk
from gatelist.state.asks import Answer, Ask, Deadline, Unanswered, ask_timeout

# Shows an ask to the person at this chat. It is cancelled if someone else answers first.
Prompt = Callable[[WaitingAsk], Awaitable[Answer]]

_POLL = 0.1


@dataclass(frozen=True)
class SharedAsker:
    """The first answer counts. Of two that cross, a denial does."""

    prompt: Prompt
    turn: Turn
    state_dir: Path
    channel: str | None

    async def __call__(self, ask: Ask) -> Answer:
        patience = ask_timeout()
        waiting = WaitingAsk.of(ask, self.channel, "chat", patience)
        self.turn.record({"type": "ask", **waiting._asdict()})
        answer = Answer(approved=False)
        try:
            answers = await self._answers(waiting, Deadline(patience))
            if not answers:
                raise Unanswered(f"Nobody approved it within {patience:g} s.")
            answer = min(answers, key=lambda each: each.approved)
        finally:
            self.turn.emit({"type": "ask_closed", "id": waiting.id, **answer._asdict()})
        await self.turn.save()  # before the call runs, which a crash may cut off
        return answer

    async def _answers(self, ask: WaitingAsk, deadline: Deadline) -> list[Answer]:
        # A thread of its own: the loop's few would soon all be waiting for people.
        thread = ThreadPoolExecutor(1)
        posted = asyncio.wrap_future(thread.submit(self._post, ask, deadline))
        thread.shutdown(wait=False)
        own = asyncio.ensure_future(self.prompt(ask))
        both = (posted, own)
        try:
            await asyncio.wait(both, timeout=deadline.remaining, return_when="FIRST_COMPLETED")
        finally:
            deadline.expire()
            own.cancel()
            await asyncio.wait(both)
        answers = [posted.result(), None if own.cancelled() else own.result()]
        return [answer for answer in answers if answer is not None]

    def _post(self, ask: WaitingAsk, deadline: Deadline) -> Answer | None:
        while deadline.remaining:
            try:
                return Approvals(self.state_dir).wait(ask, deadline)
            except GatelistError:  # nobody is watching now, but someone may yet come
                time.sleep(_POLL)
        return None
