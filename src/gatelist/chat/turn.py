"""One turn of a conversation: what its agents share, and its record."""

import asyncio
import threading
from typing import Any

from gatelist.chat.frames import UNFINISHED, Emit, Frame
from gatelist.chat.servers import Servers
from gatelist.chat.store import Conversations, TurnRecord
from gatelist.policy.resolve import Wanted
from gatelist.state.asks import Asker


class Turn:
    """`wanted` narrows the tools of the agent and of every delegate. They share `steps_left`."""

    def __init__(
        self,
        store: Conversations,
        conversation: str,
        text: str,
        *,
        emit: Emit,
        servers: Servers,
        wanted: Wanted,
        max_steps: int,
    ) -> None:
        self.asker: Asker | None = None
        self.servers = servers
        self.wanted = wanted
        self.max_steps = self.steps_left = max_steps
        self.messages: list[Any] = []
        self._frames: list[Frame] = [{"type": "message", "role": "user", "text": text}]
        self._store = store
        self._conversation = conversation
        self._emit = emit
        self._number: int | None = None
        self._ended = False
        self._writing = threading.Lock()

    def emit(self, frame: Frame) -> None:
        if frame.get("role") == "system" and frame in self._frames:
            return  # each delegate meets the same failed server
        if frame["type"] != "delta":
            self.record(frame)
        self._emit(frame)

    def record(self, frame: Frame) -> None:
        self._frames.append(frame)

    async def earlier(self) -> list[TurnRecord]:
        return await asyncio.to_thread(self._store.records, self._conversation)

    async def save(self, *, last: bool = False) -> None:
        """Any other than the `last` is what stays if this process is killed, and says so."""
        self._ended = self._ended or last
        await asyncio.shield(asyncio.to_thread(self._write))

    def _write(self) -> None:
        # A cancelled save goes on in its thread, and the turn's last one must not overtake it.
        with self._writing:
            record = TurnRecord(
                [*self._frames, *([] if self._ended else [UNFINISHED])], self.messages
            )
            self._number = self._store.save(self._conversation, self._number, record)
