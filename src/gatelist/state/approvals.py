"""Asks that wait for a person in another process, and approvals that outlast one call.

Whoever waits or watches keeps renewing a lease, so that a killed process drops out by itself.
An ask also holds a lock in the state folder, so on its own machine its end is seen at once.
Every method blocks on the database.
"""

import fcntl
import hashlib
import json
import logging
import secrets
import threading
import time
from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import Any, NamedTuple

import sqlalchemy as sa

from gatelist.state.asks import Answer, Ask, Deadline, Unanswered, asking_rules
from gatelist.state.database import DatabaseError, approvals, asks, open_database, watchers

MAX_WAITING = 100  # for each agent
LEASE = 10.0
ASK_LEASE = 3.0
GRANT_LIFETIME = 120.0
STANDING_LIFETIME = 24 * 3600.0
MAX_LIFETIME = 30 * STANDING_LIFETIME

_HEARTBEAT = 2.0
_ASK_HEARTBEAT = 0.5
_POLL = 0.1
# Long enough to reload the console or restart `gatelist approve`.
_WATCHER_GRACE = 3.0

logger = logging.getLogger(__name__)


class WaitingAsk(NamedTuple):
    id: str
    created: float
    deadline: float
    agent: str
    via: list[str]
    channel: str | None
    surface: str
    key: str
    arguments: dict[str, Any]
    cwd: str | None
    reason: str
    source: str
    can_stand: bool
    # What an approval for a length of time would cover. Empty where none can.
    rules: Sequence[str] = ()

    @classmethod
    def of(cls, ask: Ask, channel: str | None, surface: str, patience: float) -> "WaitingAsk":
        now = time.time()
        who = (ask.agent, list(ask.via), channel, surface)
        why = (ask.decision.reason, ask.decision.source)
        return cls(
            new_id(),
            now,
            now + patience,
            *who,
            ask.key,
            dict(ask.arguments),
            None,
            *why,
            ask.can_stand,
            sorted(asking_rules(ask.decision)),
        )


class StandingApproval(NamedTuple):
    id: str
    agent: str
    rule: str
    conversation: str | None  # None for one that holds for a length of time
    approver: str
    expires: float
    seconds_left: float


class Approvals:
    def __init__(self, state_dir: Path) -> None:
        self._database = open_database(state_dir)
        self._locks = state_dir / "asks"

    @contextmanager
    def watching(self) -> Iterator[None]:
        """While this is open, asks wait for an answer instead of being denied at once."""
        watcher = new_id()
        stop = threading.Event()
        self._add(watchers, LEASE, id=watcher)
        heart = threading.Thread(target=self._beat, args=(watcher, stop), daemon=True)
        heart.start()
        try:
            yield
        finally:
            stop.set()
            heart.join()
            with suppress(DatabaseError):  # the lease lapses by itself
                self._database.run(watchers.delete().where(watchers.c.id == watcher))

    def watched(self) -> bool:
        return bool(self._database.run(sa.select(watchers.c.id).where(self._live(watchers))))

    def waiting(self) -> list[WaitingAsk]:
        """Oldest first."""
        self._withdraw_abandoned()
        rows = self._database.run(asks.select().where(self._open()).order_by(asks.c.created))
        return [
            WaitingAsk(**json.loads(row.question), rules=json.loads(row.rules or "[]"))
            for row in rows
        ]

    def answer(self, ask_id: str, answer: Answer) -> bool:
        """Whether a call took this answer. The first answer wins."""
        self._withdraw_abandoned()
        update = asks.update().where(asks.c.id == ask_id, self._open())
        # The first release cannot read `seconds`, and its asks have no rules to last for.
        stored = {
            name: each for name, each in answer._asdict().items() if each or name != "seconds"
        }
        update = update.values(answer=json.dumps(stored))
        if not self._database.run(update.returning(asks.c.id)):
            return False
        # The call takes its answer by deleting the row. One that has died lets the row lapse.
        this_ask, patience = asks.c.id == ask_id, Deadline(ASK_LEASE + _POLL)
        query = sa.select(self._live(asks)).where(this_ask)
        # A row that outlives this wait has a lease from another version, and its call may be well.
        while (rows := self._database.run(query)) and patience.remaining:
            if not rows[0][0]:
                return not self._database.run(asks.delete().where(this_ask).returning(asks.c.id))
            time.sleep(_POLL / 4)
        return True

    def wait(self, ask: WaitingAsk, deadline: Deadline) -> Answer:
        """Put the ask to whoever is watching. Raises `Unanswered`."""
        if not self.watched():
            raise Unanswered("nobody is watching. Run `gatelist approve` to answer asks.")
        if sum(each.agent == ask.agent for each in self.waiting()) >= MAX_WAITING:
            raise Unanswered(f"{MAX_WAITING} asks of {ask.agent} are waiting already.")
        fields = ask._asdict()
        stored = {
            "rules": json.dumps(fields.pop("rules")),
            "question": json.dumps(fields, default=repr),
        }
        with self._holding_lock(ask.id):
            self._add(asks, ASK_LEASE, id=ask.id, created=self._database.now(), **stored)
            try:
                why_not = self._await_answer(ask, deadline)
            finally:
                # The answer is read as the ask is withdrawn, so that an accepted one always counts.
                withdraw = asks.delete().where(asks.c.id == ask.id).returning(asks.c.answer)
                rows = self._database.run(withdraw)
        if not rows or rows[0].answer is None:
            raise Unanswered(why_not)
        return Answer(**json.loads(rows[0].answer))

    def stand(
        self,
        agent: str,
        conversation: str | None,
        rules: Iterable[str],
        approver: str,
        seconds: float = STANDING_LIFETIME,
    ) -> None:
        """Approve these rules in one conversation or, with None, in all."""
        for rule in rules:
            subject = _digest("rule", conversation, rule)
            self._approve(subject, [agent], approver, seconds, rule=rule, conversation=conversation)

    def standing(self, agent: str, conversation: str | None, rules: Iterable[str]) -> str | None:
        """Who approved the rules, if every one of them is approved."""
        scopes = (conversation, None)
        subjects = {_digest("rule", scope, rule): rule for rule in rules for scope in scopes}
        rows = self._approved(set(subjects), agent)
        if not rows or {subjects[row.subject] for row in rows} != set(subjects.values()):
            return None
        return ", ".join(sorted({row.approver for row in rows}))

    def all_standing(self) -> list[StandingApproval]:
        """The soonest to end first."""
        left = (approvals.c.expires - self._database.now()).label("seconds_left")
        # The first release did not name the rule, but its grants are over sooner.
        stands = sa.or_(approvals.c.rule.is_not(None), left > GRANT_LIFETIME)
        query = sa.select(approvals, left).where(self._live(approvals), stands).order_by(left)
        return [
            StandingApproval(
                row.id,
                ", ".join(json.loads(row.agents)),
                row.rule or "a rule",
                row.conversation if row.rule else "one conversation",
                row.approver,
                row.expires,
                row.seconds_left,
            )
            for row in self._database.run(query)
        ]

    def revoke(self, approval_id: str) -> bool:
        ended = approvals.delete().where(approvals.c.id == approval_id, self._live(approvals))
        return bool(self._database.run(ended.returning(approvals.c.id)))

    def grant(self, call: object, agents: Iterable[str], approver: str) -> None:
        """Let one of the agents make exactly this call, once and soon."""
        subject = _digest("call", call)
        self._approve(subject, agents, approver, GRANT_LIFETIME)

    def take_grant(self, call: object, agent: str) -> str | None:
        """Use up a grant for this call, and say who gave it."""
        for row in self._approved({_digest("call", call)}, agent):
            take = approvals.delete().where(approvals.c.id == row.id).returning(approvals.c.id)
            if self._database.run(take):
                return str(row.approver)
        return None

    @contextmanager
    def _holding_lock(self, ask_id: str) -> Iterator[None]:
        """The system frees the lock however this process ends."""
        lock = self._locks / ask_id
        # Under another name until it is locked, or it could be taken for an abandoned one.
        draft = lock.with_name(f".{ask_id}")
        with ExitStack() as held:
            # A replica may have no folder that it can write to. The lease then serves alone.
            with suppress(OSError):
                for folder in (self._locks.parent, self._locks):
                    folder.mkdir(mode=0o700, parents=True, exist_ok=True)
                fcntl.flock(held.enter_context(draft.open("w")), fcntl.LOCK_EX)
                held.callback(draft.rename(lock).unlink, missing_ok=True)
            yield

    def _withdraw_abandoned(self) -> None:
        for lock in self._locks.glob("[!.]*"):
            with suppress(FileNotFoundError, BlockingIOError), lock.open() as file:
                fcntl.flock(file, fcntl.LOCK_SH | fcntl.LOCK_NB)
                # An answered one is left to lapse, so that `answer` sees that nobody took it.
                unanswered = asks.c.answer.is_(None)
                self._database.run(asks.delete().where(asks.c.id == lock.name, unanswered))
                lock.unlink()

    def _await_answer(self, ask: WaitingAsk, deadline: Deadline) -> str:
        """Return once there is an answer or no hope of one, with the reason for giving up."""
        # A lease that lapsed on a busy machine is renewed, if the row is still there.
        this_ask, unanswered = asks.c.id == ask.id, asks.c.answer.is_(None)
        patience = Deadline(ask.deadline - ask.created)
        renewal, grace = Deadline(_ASK_HEARTBEAT), Deadline(_WATCHER_GRACE)
        while pause := min(_POLL, deadline.remaining, patience.remaining):
            time.sleep(pause)
            if not self._database.run(sa.select(asks.c.id).where(this_ask, unanswered)):
                return "the ask was withdrawn."
            if renewal.remaining:
                continue
            renewal = Deadline(_ASK_HEARTBEAT)
            renew = asks.update().where(this_ask).values(expires=self._after(ASK_LEASE))
            self._database.run(renew)
            if self.watched():
                grace = Deadline(_WATCHER_GRACE)
            elif not grace.remaining:
                return "whoever was watching has left."
        return f"nobody answered within {ask.deadline - ask.created:.0f} s."

    def _beat(self, watcher: str, stop: threading.Event) -> None:
        while not stop.wait(_HEARTBEAT):
            renew = watchers.update().where(watchers.c.id == watcher).returning(watchers.c.id)
            try:
                # After a laptop's sleep the lapsed lease may have been swept away.
                if not self._database.run(renew.values(expires=self._after(LEASE))):
                    self._add(watchers, LEASE, id=watcher)
            except DatabaseError as error:
                logger.warning("%s", error)

    def _approve(
        self, subject: str, agents: Iterable[str], approver: str, lifetime: float, **more: object
    ) -> None:
        who = {"agents": json.dumps(sorted(agents)), "approver": approver}
        self._add(approvals, lifetime, id=new_id(), subject=subject, **who, **more)

    def _approved(self, subjects: set[str], agent: str) -> list[Any]:
        query = approvals.select().where(approvals.c.subject.in_(subjects), self._live(approvals))
        return [row for row in self._database.run(query) if agent in json.loads(row.agents)]

    def _add(self, table: sa.Table, lifetime: float, **values: object) -> None:
        self._database.run(table.delete().where(~self._live(table)))
        self._database.run(table.insert().values(expires=self._after(lifetime), **values))

    def _after(self, seconds: float) -> sa.ColumnElement[float]:
        return self._database.now() + seconds

    def _live(self, table: sa.Table) -> sa.ColumnElement[bool]:
        return table.c.expires > self._database.now()

    def _open(self) -> sa.ColumnElement[bool]:
        return sa.and_(asks.c.answer.is_(None), self._live(asks))


def new_id() -> str:
    return secrets.token_hex(6)


def _digest(*parts: object) -> str:
    return hashlib.sha256(json.dumps(parts, sort_keys=True, default=repr).encode()).hexdigest()
