"""The stages of every call, written once: decide, stop, limits, hooks, ask, decide again, log.

Nothing here does I/O. `stages` yields each action that it needs, and a driver sends back the
action's result or throws in its error. Any stage can refuse, and only a person lifts an ask.
"""

from collections.abc import Sequence
from contextlib import suppress
from enum import IntEnum
from typing import TYPE_CHECKING

from gatelist.guard import actions
from gatelist.guard.actions import Steps
from gatelist.policy.decision import STRICTNESS, Cause, Decision, Step, Verdict
from gatelist.policy.errors import GatelistError
from gatelist.policy.policy import Policy
from gatelist.policy.request import Request
from gatelist.state.asks import Answer, Ask, Unanswered, Unattended, asking_rules, spoken

if TYPE_CHECKING:
    from gatelist.policy.limits import Quota

CLIENT_PROMPT = "the client's prompt"

_FIND_STOP = actions.FindStop()


class ClientPrompts(IntEnum):
    """Whether an ask is logged and returned, for the client's own prompt."""

    NEVER = 0
    ALWAYS = 1
    UNLESS_WATCHED = 2  # for a client that may have no person at it


class _Part:
    """One request of a call. A call needs all of its requests."""

    __slots__ = ("approver", "decision", "first", "hooks", "request")

    def __init__(self, policy: Policy, request: Request) -> None:
        self.request = request
        self.first = self.decision = policy.answer(request)
        self.hooks = policy.hooks("before_tool", request.key)
        self.approver: str | None = None

    def overrule(self, cause: Cause, verdict: Verdict, reason: str, source: str = "") -> None:
        self.decision = self.decision.overruled(cause.value, verdict, reason, source, cause)


def stages(policy: Policy, requests: Sequence[Request], prompts: int) -> Steps[Decision]:
    call = _Stages(policy, requests, prompts)
    try:
        if not call.ended:
            yield from call.check_stop()
        if not call.ended and policy.quotas:
            yield from call.reserve()
        if not call.ended and call.waits:
            yield from call.settle()
    except Exception as error:  # noqa: BLE001
        call.fail(error)
    decision = yield from call.record()
    if call.places:
        # Where this fails, the call counts once too often and never too seldom.
        with suppress(Exception):
            yield from call.settle_places()
    return decision


class _Stages:
    __slots__ = (
        "_has_waited",
        "_kept",
        "_parts",
        "_policy",
        "_prompts",
        "ended",
        "places",
        "waits",
    )

    def __init__(self, policy: Policy, requests: Sequence[Request], prompts: int) -> None:
        self._policy, self._prompts = policy, prompts
        self._parts = [_Part(policy, request) for request in requests]
        # The part that keeps the call from running. It alone gets a row.
        self.ended: _Part | None = None
        self._kept: list[actions.KeepApproval] = []
        self.places: list[actions.GiveBack] = []
        self.waits = self._has_waited = False
        for part in reversed(self._parts):
            if part.decision.verdict is Verdict.DENY:
                self.ended = part
            elif part.hooks or part.decision.verdict is Verdict.ASK:
                self.waits = True

    def check_stop(self) -> Steps[None]:
        if stop := (yield _FIND_STOP):
            self._deny(self._parts[0], Cause.STOP, stop.reason, self._policy.around.source)

    def reserve(self) -> Steps[None]:
        """A call takes one place in a quota, however many of its parts the limit covers."""
        covered: dict[Quota, _Part] = {}
        for part in self._parts:
            if quotas := self._policy.quotas_of(part.request):
                counted = (*part.request.counted, *(yield actions.FindCounted(part.request)))
                covered |= {quota: part for quota in quotas if quota.name not in counted}
        # Apart, since a call that is refused takes no place in any quota that it is reserved with.
        if enforced := {quota: part for quota, part in covered.items() if not quota.observed}:
            for part, step in (yield from self._take_places(enforced)):
                self._tighten(part, step)
        if not self.ended and len(enforced) < len(covered):
            observed = {quota: part for quota, part in covered.items() if quota.observed}
            for part, step in (yield from self._take_places(observed)):
                part.decision = part.decision.noting([step])

    def _take_places(self, covered: "dict[Quota, _Part]") -> Steps[list[tuple[_Part, Step]]]:
        """What the full quotas say. The longest wait is first, as it says when a call can pass."""
        waits, stamp = yield actions.Reserve([*covered])
        if stamp is not None:
            self.places.append(actions.GiveBack([*covered], stamp))
        full = [pair for pair in zip(waits, covered, strict=True) if pair[0]]
        objections = []
        for wait, quota in sorted(full, key=lambda pair: -pair[0]):
            part = covered[quota]
            when = "in a new conversation" if wait == float("inf") else f"in {spoken(wait)}"
            objections.append((part, quota.limit.reached(quota.agent, part.request.key, when)))
        return objections

    def settle(self) -> Steps[None]:
        for stage in (self._run_hooks, self._ask_all, self._decide_again, self._keep_approvals):
            if not self.ended:
                yield from stage()

    def fail(self, error: Exception) -> None:
        part = next((each for each in self._parts if not each.decision.allowed), self._parts[0])
        self._deny(part, Cause.ERROR, _failure(error, part.decision))

    def record(self) -> Steps[Decision]:
        """The rows, and the caller's decision: the strictest, with every part's trail."""
        parts = [self.ended] if self.ended else self._parts
        for part in parts:
            objects = not part.decision.allowed or part.approver or part.decision.would
            if part.request.implied and not objects:
                continue
            try:
                yield actions.WriteRow(part.request, part.decision, part.approver)
            except Exception as error:  # noqa: BLE001
                self._deny(
                    part, Cause.ERROR, f"The call cannot be written to the audit log: {error}"
                )
                return part.decision
            if part.approver and part.request.to_gateway and not part.decision.denied:
                yield actions.LeaveGrant(part.request, part.approver)
        if len(parts) == 1:
            return parts[0].decision
        decisions = [part.decision for part in parts]
        strictest = max(decisions, key=lambda decision: STRICTNESS[decision.verdict])
        return strictest._replace(trail=tuple(step for each in decisions for step in each.trail))

    def settle_places(self) -> Steps[None]:
        if self.ended:
            for each in self.places:  # noqa: UP028 - the driver sends a value back
                yield each
            return
        for part in self._parts:
            if part.request.to_gateway:
                quotas = [quota for each in self.places for quota in each.quotas]
                yield actions.HandOver(part.request, quotas)

    def _run_hooks(self) -> Steps[None]:
        for part in self._parts:
            for hook in part.hooks:
                self._has_waited = True
                verdict, reason = yield actions.RunHook(hook, part.request, part.decision.verdict)
                step = Step(
                    hook.layer, part.request.key, verdict, reason, hook.source, "", Cause.HOOK
                )
                if hook.observed:
                    part.decision = part.decision.noting([step])
                elif verdict is not Verdict.ALLOW:
                    self._tighten(part, step)
                if self.ended:
                    return

    def _ask_all(self) -> Steps[None]:
        asked: set[tuple[str, str]] = set()
        for part in self._parts:
            if part.decision.allowed:
                continue
            arguments, trail = repr(part.request.arguments), part.decision.trail
            questions = {(step.source, arguments) for step in trail if step.verdict is Verdict.ASK}
            if part.request.implied and questions <= asked:
                part.overrule(Cause.APPROVAL, Verdict.ALLOW, "It has been asked about already.")
                continue
            asked |= questions
            yield from self._ask(part)
            if self.ended:
                return

    def _ask(self, part: _Part) -> Steps[None]:
        request, decision = part.request, part.decision
        rules = asking_rules(decision)
        if kept := next((each for each in self._kept if rules and rules <= each.rules), None):
            part.approver, how = kept.approver, "earlier"
        elif earlier := (yield actions.FindApproval(request, rules)):
            part.approver, how = earlier
        elif self._prompts == ClientPrompts.ALWAYS or (
            self._prompts and not (yield actions.FindWatcher())
        ):
            part.approver = CLIENT_PROMPT
            return
        else:
            self._has_waited = True
            if (answer := (yield from _answer(request, decision, rules))) is None:
                self.ended = part
                return
            part.approver, how = answer.approver or "the user", "once"
            if answer.approved is not True:
                reason = f"Denied by {part.approver}, whose approval it needed. ({decision.reason})"
                self._deny(part, Cause.APPROVAL, reason)
                return
            stands = answer.scope == "conversation" and request.caller.conversation
            if rules and (stands or answer.seconds > 0):
                self._kept.append(actions.KeepApproval(rules, part.approver, answer.seconds))
                how = f"for {spoken(answer.seconds)}" if answer.seconds else "for this conversation"
        part.overrule(Cause.APPROVAL, Verdict.ALLOW, f"Approved {how} by {part.approver}.")

    def _decide_again(self) -> Steps[None]:
        if not self._has_waited:
            return
        for part in self._parts:
            now: Decision = yield actions.DecideAgain(part.request)
            if now.is_stricter_than(part.first):
                is_change = now.trail[0].cause is not Cause.SURFACE
                reason = "The policy changed while the call waited. " * is_change + now.reason
                self._deny(part, Cause.CHANGE, reason, now.source)
                return
        yield from self.check_stop()

    def _keep_approvals(self) -> Steps[None]:
        """Only once the call will run, so that a refused one leaves none standing."""
        for each in self._kept:  # noqa: UP028 - the driver sends a value back
            yield each

    def _tighten(self, part: _Part, step: Step) -> None:
        layers = self._policy.layers
        if step.verdict is Verdict.ASK and any(layer.mode == "dont_ask" for layer in layers):
            step = step._replace(verdict=Verdict.DENY, reason=f"{step.reason} (dont_ask mode)")
        part.decision, self.waits = part.decision.after(step), True
        if part.decision.denied:
            self.ended = self.ended or part

    def _deny(self, part: _Part, cause: Cause, reason: str, source: str = "") -> None:
        part.overrule(cause, Verdict.DENY, reason, source)
        self.ended = part


def _answer(request: Request, decision: Decision, rules: frozenset[str]) -> Steps[Answer | None]:
    caller = request.caller
    can_stand = bool(rules and caller.conversation)
    ask = Ask(caller.agent, request.key, request.arguments or {}, decision, can_stand, caller.via)
    try:
        answer: Answer | None = yield actions.AskPerson(request, ask)
    except Unattended:
        if not (yield actions.FindWatcher()):
            raise
        answer = yield actions.AskPerson(request, ask, of_watchers=True)
    return answer


def _failure(error: Exception, decision: Decision) -> str:
    if isinstance(error, actions.Cancelled):
        return "The call was cancelled before it was settled."
    if isinstance(error, Unanswered):
        return f"{error} ({decision.reason})"
    cause = error if isinstance(error, GatelistError) else repr(error)
    return f"The call could not be checked: {cause}"
