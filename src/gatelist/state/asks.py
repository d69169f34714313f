"""A question for a person, and the answer."""

import os
import time
from collections.abc import Awaitable, Callable, Mapping
from typing import Any, Literal, NamedTuple

from gatelist.policy.decision import Decision, Verdict
from gatelist.policy.errors import GatelistError

DEFAULT_ASK_TIMEOUT = 120.0


class Ask(NamedTuple):
    agent: str
    key: str
    arguments: Mapping[str, Any]
    decision: Decision
    # Whether an approval for the whole conversation would be honoured.
    can_stand: bool = False
    via: tuple[str, ...] = ()


class Answer(NamedTuple):
    approved: bool
    scope: Literal["once", "conversation"] = "once"
    approver: str = ""
    seconds: float = 0  # also approves the ask's rule, for that agent, for this long


# One that gives None hands the question back to the caller.
Asker = Callable[[Ask], Awaitable[Answer | None]]


class Unanswered(GatelistError):
    """Nobody answered. The message says why."""


class Unattended(Unanswered):
    """The client has no person at it, so a watcher may answer instead."""


class Deadline:
    """When blocking work must give up. Another thread may bring it forward."""

    def __init__(self, seconds: float | None = None) -> None:
        self._at = float("inf") if seconds is None else time.monotonic() + seconds

    @property
    def remaining(self) -> float:
        return max(0.0, self._at - time.monotonic())

    def expire(self) -> None:
        self._at = 0.0


def asking_rules(decision: Decision) -> frozenset[str]:
    """The rules that a standing approval must cover. Empty where none may lift this ask."""
    rules = frozenset(step.rule_id for step in decision.trail if step.verdict is Verdict.ASK)
    return frozenset() if "" in rules else rules


def spoken(seconds: float) -> str:
    """Rounded up, so that whoever waits that long has waited enough."""
    size, unit = (3600, "h") if seconds >= 7200 else (60, "min") if seconds >= 120 else (1, "s")
    return f"{max(1, -int(-seconds // size))} {unit}"


def ask_timeout() -> float:
    """The seconds that an ask waits for its answer."""
    text = os.environ.get("GATELIST_ASK_TIMEOUT")
    try:
        return float(text or DEFAULT_ASK_TIMEOUT)
    except ValueError:
        raise GatelistError(f"GATELIST_ASK_TIMEOUT is '{text}', not a number of seconds.") from None
