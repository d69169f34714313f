"""A call on its way through the guard."""

from collections.abc import Mapping
from typing import Any, NamedTuple

from gatelist.policy.decision import Decision, Verdict

Arguments = Mapping[str, Any]


class Caller(NamedTuple):
    agent: str
    via: tuple[str, ...]
    channel: str | None
    surface: str
    conversation: str | None


class Request(NamedTuple):
    key: str
    arguments: Arguments
    cwd: str | None
    read_only: bool


class Settled(NamedTuple):
    decision: Decision
    approver: str | None = None

    @property
    def asks(self) -> bool:
        return self.decision.verdict is Verdict.ASK
