"""What the gate answers."""

from enum import StrEnum
from typing import NamedTuple


class Verdict(StrEnum):
    ALLOW = "allow"
    ASK = "ask"
    DENY = "deny"


STRICTNESS = {Verdict.ALLOW: 0, Verdict.ASK: 1, Verdict.DENY: 2}


class Step(NamedTuple):
    """What one layer said of one subject: the key, or a command, path or host of the call."""

    layer: str
    subject: str
    verdict: Verdict
    reason: str
    source: str
    # What a standing approval of this ask is stored under. Empty where none may lift it.
    rule_id: str = ""


class Decision(NamedTuple):
    """The strictest step of the trail. `source` is `file:line`."""

    key: str
    verdict: Verdict
    reason: str
    source: str
    trail: tuple[Step, ...] = ()

    @property
    def allowed(self) -> bool:
        return self.verdict is Verdict.ALLOW

    @property
    def denied(self) -> bool:
        return self.verdict is Verdict.DENY

    def __bool__(self) -> bool:
        # Otherwise `if policy.decide(key):` would let every call through.
        return self.allowed

    def to_dict(self) -> dict[str, object]:
        return {**self._asdict(), "trail": [step._asdict() for step in self.trail]}

    def overruled(self, layer: str, verdict: Verdict, reason: str, source: str = "") -> "Decision":
        """This decision after a hook or a person has spoken. Nothing lifts a deny."""
        if self.denied:
            return self
        step = Step(layer, self.key, verdict, reason, source or self.source)
        return Decision(self.key, verdict, reason, step.source, (*self.trail, step))
