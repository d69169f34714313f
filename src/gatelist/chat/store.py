"""Stored conversations. Every method blocks on the database."""

import json
from pathlib import Path
from typing import Any, NamedTuple

import sqlalchemy as sa

from gatelist.chat.frames import Frame
from gatelist.policy.errors import GatelistError
from gatelist.state.database import DatabaseError, conversations, open_database, turns

RECORD_VERSION = 1
TITLE_LENGTH = 80


class Conversation(NamedTuple):
    """Its agent and channel never change."""

    id: str
    agent: str
    channel: str | None
    title: str
    updated: float


class TurnRecord(NamedTuple):
    """One turn: the frames that the person saw, and the messages that the model did."""

    frames: list[Frame]
    messages: list[Any]


class Conversations:
    def __init__(self, state_dir: Path) -> None:
        self._database = open_database(state_dir)

    def newest(
        self, agent: str | None = None, limit: int = 100, titled: str = ""
    ) -> list[Conversation]:
        """`titled` holds words that must all be in the title."""
        query = conversations.select().order_by(conversations.c.updated.desc()).limit(limit)
        for word in titled[:TITLE_LENGTH].replace("\0", " ").split():
            query = query.where(conversations.c.title.icontains(word, autoescape=True))
        if agent is not None:
            query = query.where(conversations.c.agent == agent)
        return [Conversation(*row) for row in self._database.run(query)]

    def find(self, id: str) -> Conversation | None:
        rows = self._database.run(conversations.select().where(conversations.c.id == id))
        return Conversation(*rows[0]) if rows else None

    def begin(self, id: str, agent: str, channel: str | None, text: str) -> Conversation:
        """The conversation of that id, which is another's if someone else began it first."""
        title = "".join(filter(str.isprintable, " ".join(text[:1000].split())))[:TITLE_LENGTH]
        row = {"id": id, "agent": agent, "channel": channel, "title": title}
        try:
            self._database.run(conversations.insert().values(**row, updated=self._database.now()))
        except DatabaseError:
            if self.find(id) is None:
                raise
        (found,) = self._database.run(conversations.select().where(conversations.c.id == id))
        return Conversation(*found)

    def save(self, id: str, turn: int | None, record: TurnRecord) -> int:
        """Add a turn, or write a running one again. Gives the turn's number."""
        text = json.dumps({"v": RECORD_VERSION, **record._asdict()})
        if turn is not None:
            self._database.run(turns.update().where(turns.c.id == turn).values(record=text))
            return turn
        added = turns.insert().values(conversation=id, record=text).returning(turns.c.id)
        number: int = self._database.run(added)[0][0]
        touched = conversations.update().where(conversations.c.id == id)
        self._database.run(touched.values(updated=self._database.now()))
        return number

    def records(self, id: str) -> list[TurnRecord]:
        query = sa.select(turns.c.record).where(turns.c.conversation == id).order_by(turns.c.id)
        return [_decode(id, text) for (text,) in self._database.run(query)]

    def transcript(self, id: str) -> list[Frame]:
        return [frame for record in self.records(id) for frame in record.frames]


def _decode(id: str, text: str) -> TurnRecord:
    stored = json.loads(text)
    if stored["v"] > RECORD_VERSION:
        raise GatelistError(
            f"Conversation {id} has format version {stored['v']}, and this gatelist knows"
            f" {RECORD_VERSION}. Upgrade gatelist."
        )
    return TurnRecord(stored["frames"], stored["messages"])
