"""What the gate answers."""

from collections.abc import Iterable, Sequence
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
    STOP = "stop"
    LIMIT = "limit"
    MASK = "mask"  # the call would write one that `redact` has made
    SANDBOX = "sandbox"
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
    # The file that an ask is about, and whether it is to change. An approval opens it in the box.
    opens: tuple[str, bool] | None = None
    would: Verdict | None = None  # what a layer in observe mode would have said

    def observed(self) -> "Step":
        """This deny or ask, noted and not applied."""
        outcome = "ask" if self.verdict is Verdict.ASK else "deny"
        reason = f"{self.layer} is observed, and would {outcome}: {self.reason}"
        return self._replace(verdict=Verdict.ALLOW, reason=reason, rule_id="", would=self.verdict)


def deciding_step(trail: Sequence[Step]) -> Step:
    """The first of the strictest."""
    deciding = trail[0]
    for step in trail[1:]:
        if STRICTNESS[step.verdict] > STRICTNESS[deciding.verdict] or (
            # Of the allows, the innermost that something was written for says the most.
            deciding.verdict is Verdict.ALLOW
            and (deciding.cause is Cause.UNLIMITED or step.cause is not Cause.UNLIMITED)
        ):
            deciding = step
    return deciding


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

    @property
    def would(self) -> Verdict | None:
        """The strictest that the layers in observe mode would have said, if any would stop it."""
        noted = [step.would for step in self.trail if step.would]
        return max(noted, key=STRICTNESS.__getitem__) if noted else None

    def to_dict(self) -> dict[str, object]:
        trail = [{k: v for k, v in s._asdict().items() if k != "opens"} for s in self.trail]
        return {**self._asdict(), "trail": trail, "would": self.would}

    def noting(self, steps: Iterable[Step]) -> "Decision":
        """With the objections of layers in observe mode. The gravest explains an allow."""
        noted = [step.observed() for step in steps if step.verdict is not Verdict.ALLOW]
        decision = self._replace(trail=(*self.trail, *noted))
        if not noted or not self.allowed:
            return decision
        gravest = next(step for step in decision.trail if step.would is decision.would)
        return decision._replace(reason=gravest.reason, source=gravest.source)

    def overruled(
        self,
        layer: str,
        verdict: Verdict,
        reason: str,
        source: str = "",
        cause: Cause = Cause.SURFACE,
    ) -> "Decision":
        """This decision after a hook or a person has spoken. Nothing lifts a deny."""
        return self.after(Step(layer, self.key, verdict, reason, source or self.source, "", cause))

    def after(self, step: Step) -> "Decision":
        if self.denied:
            return self
        return Decision(self.key, step.verdict, step.reason, step.source, (*self.trail, step))

    def is_stricter_than(self, earlier: "Decision") -> bool:
        """Whether it denies, or asks something that an answer to `earlier` would not cover."""
        return self.denied or not self._questions() <= earlier._questions()

    def _questions(self) -> set[tuple[str, str, Cause]]:
        asks = (step for step in self.trail if step.verdict is Verdict.ASK)
        return {(step.layer, step.rule_id, step.cause) for step in asks}
