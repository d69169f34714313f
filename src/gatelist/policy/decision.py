"""What the gate answers."""

from enum import StrEnum
from typing import NamedTuple


class Verdict(StrEnum):
    ALLOW = "allow"
    ASK = "ask"
    DENY = "deny"


STRICTNESS = {Verdict.ALLOW: 0, Verdict.ASK: 1, Verdict.DENY: 2}


class Cause(StrEnum):
    """Why a step says what it does. Code goes by this, and the reason is for people."""

    UNLIMITED = "unlimited"  # nothing was written about it
    LIST = "list"
    RULE = "rule"
    PATH_RULE = "path rule"
    DOUBT = "doubt"  # a shell line that cannot be read
    PROTECTION = "self-protection"
    PROJECT = "project"  # the project does not give it to this agent
    PIN = "pin"
    REQUIRED = "required"
    SURFACE = "surface"  # the surface cannot tell what the call is, or withholds the item
    MISTAKE = "mistake"  # in a name or an argument
    HOOK = "hook"
    APPROVAL = "approval"
    CHANGE = "change"  # of the policy, while the call waited
    ERROR = "error"


class Step(NamedTuple):
    """What one layer said of one subject: the key, or a command, path or host of the call."""

    layer: str
    subject: str
    verdict: Verdict
    reason: str
    source: str
    # What a standing approval of this ask is stored under. Empty where none may lift it.
    rule_id: str = ""
    cause: Cause = Cause.RULE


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

    def overruled(
        self,
        layer: str,
        verdict: Verdict,
        reason: str,
        source: str = "",
        cause: Cause = Cause.SURFACE,
    ) -> "Decision":
        """This decision after a hook or a person has spoken. Nothing lifts a deny."""
        if self.denied:
            return self
        step = Step(layer, self.key, verdict, reason, source or self.source, "", cause)
        return Decision(self.key, verdict, reason, step.source, (*self.trail, step))

    def is_stricter_than(self, earlier: "Decision") -> bool:
        """Whether it denies, or asks something that an answer to `earlier` would not cover."""
        return self.denied or not self._questions() <= earlier._questions()

    def _questions(self) -> set[tuple[str, str, Cause]]:
        asks = (step for step in self.trail if step.verdict is Verdict.ASK)
        return {(step.layer, step.rule_id, step.cause) for step in asks}
