"""The stages of every call, written once: decide, hooks, ask, decide again, log.

Nothing here does I/O. `stages` yields each action that it needs, and a driver sends back the
action's result or throws in its error. Any stage can refuse, and only a person lifts an ask.
"""

from collections.abc import Generator, Sequence
from typing import Any, NamedTuple, TypeVar

from gatelist.policy.decision import STRICTNESS, Cause, Decision, Step, Verdict
from gatelist.policy.errors import GatelistError
from gatelist.policy.policy import Policy
from gatelist.policy.request import Request
from gatelist.policy.surroundings import Hook
from gatelist.state.asks import Answer, Ask, Unanswered, asking_rules

CLIENT_PROMPT = "the client's prompt"


class RunHook(NamedTuple):
    """Gives the hook's verdict and reason."""

    hook: Hook
    request: Request
    verdict: Verdict


class FindApproval(NamedTuple):
    """Gives who has approved this ask already, and how; or None."""

    request: Request
    rules: frozenset[str]


class AskPerson(NamedTuple):
    """Gives an `Answer`, or None if the question goes back to the caller instead."""

    request: Request
    ask: Ask


class KeepApproval(NamedTuple):
    """For the rest of the conversation."""

    rules: frozenset[str]
    approver: str


class DecideAgain(NamedTuple):
    """Gives the decision under the policy that is in force now."""

    request: Request


class WriteRow(NamedTuple):
    request: Request
    decision: Decision
    approver: str | None


class LeaveGrant(NamedTuple):
    """So that the gateway does not ask about a call that the hook has asked about."""

    request: Request
    approver: str


Action = RunHook | FindApproval | AskPerson | KeepApproval | DecideAgain | WriteRow | LeaveGrant
_T = TypeVar("_T")
Steps = Generator[Action, Any, _T]


class Cancelled(GatelistError):
    """What a driver throws in when the caller has given up."""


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


def stages(policy: Policy, requests: Sequence[Request], client_prompts: bool) -> Steps[Decision]:
    """With `client_prompts`, an ask is logged and returned, for the client's own prompt."""
    parts = [_Part(policy, request) for request in requests]
    waits = False
    for part in parts:
        if part.decision.verdict is Verdict.DENY:
            # Nobody is asked about one part of a call while another part is denied.
            return (yield from _record([part]))
        waits = waits or bool(part.hooks) or part.decision.verdict is Verdict.ASK
    if waits:
        parts = yield from _settle(policy, parts, client_prompts)
    return (yield from _record(parts))


def _settle(policy: Policy, parts: list[_Part], client_prompts: bool) -> Steps[list[_Part]]:
    """The parts that get a row: the one that stops the call, or else all."""
    asked: set[tuple[str, str]] = set()
    part = parts[0]
    try:
        for part in parts:
            yield from _run_hooks(policy, part)
            if part.decision.denied:
                return [part]
        for part in parts:
            if part.decision.allowed:
                continue
            question = (part.decision.source, repr(part.request.arguments))
            if part.request.implied and question in asked:
                part.overrule(Cause.APPROVAL, Verdict.ALLOW, "It has been asked about already.")
            elif client_prompts:
                part.approver = CLIENT_PROMPT
            else:
                yield from _ask(part)
                if not part.decision.allowed:
                    return [part]
            asked.add(question)
        for part in parts if any(each.hooks for each in parts) or not client_prompts else ():
            now: Decision = yield DecideAgain(part.request)
            if now.is_stricter_than(part.first):
                reason = f"The policy changed while the call waited. {now.reason}"
                part.overrule(Cause.CHANGE, Verdict.DENY, reason, now.source)
                return [part]
    except Exception as error:  # noqa: BLE001
        part.overrule(Cause.ERROR, Verdict.DENY, _failure(error, part.decision))
        return [part]
    return parts


def _run_hooks(policy: Policy, part: _Part) -> Steps[None]:
    for hook in part.hooks:
        verdict, reason = yield RunHook(hook, part.request, part.decision.verdict)
        if hook.observed:
            said = Step(hook.layer, part.request.key, verdict, reason, hook.source, "", Cause.HOOK)
            part.decision = part.decision.noting([said])
            continue
        if verdict is Verdict.ASK and any(layer.mode == "dont_ask" for layer in policy.layers):
            verdict, reason = Verdict.DENY, f"{reason} (dont_ask mode)"
        if verdict is not Verdict.ALLOW:
            part.decision = part.decision.overruled(
                hook.layer, verdict, reason, hook.source, Cause.HOOK
            )
        if verdict is Verdict.DENY:
            return


def _ask(part: _Part) -> Steps[None]:
    request, decision = part.request, part.decision
    caller = request.caller
    rules = asking_rules(decision) if caller.conversation else frozenset()
    if earlier := (yield FindApproval(request, rules)):
        part.approver, how = earlier
    else:
        ask = Ask(
            caller.agent, request.key, request.arguments or {}, decision, bool(rules), caller.via
        )
        answer: Answer | None = yield AskPerson(request, ask)
        if answer is None:
            return
        part.approver, how = answer.approver or "the user", "once"
        if answer.approved is not True:
            reason = f"Denied by {part.approver}, whose approval it needed. ({decision.reason})"
            part.overrule(Cause.APPROVAL, Verdict.DENY, reason)
            return
        if answer.scope == "conversation" and rules:
            yield KeepApproval(rules, part.approver)
            how = "for this conversation"
    part.overrule(Cause.APPROVAL, Verdict.ALLOW, f"Approved {how} by {part.approver}.")


def _record(parts: Sequence[_Part]) -> Steps[Decision]:
    """The rows, and the decision that the caller gets: the strictest, with every part's trail."""
    for part in parts:
        objects = not part.decision.allowed or part.approver or part.decision.would
        if part.request.implied and not objects:
            continue
        try:
            yield WriteRow(part.request, part.decision, part.approver)
        except Exception as error:  # noqa: BLE001
            reason = f"The call cannot be written to the audit log: {error}"
            part.overrule(Cause.ERROR, Verdict.DENY, reason)
            return part.decision
        if part.approver and part.request.to_gateway and not part.decision.denied:
            yield LeaveGrant(part.request, part.approver)
    if len(parts) == 1:
        return parts[0].decision
    decisions = [part.decision for part in parts]
    strictest = max(decisions, key=lambda decision: STRICTNESS[decision.verdict])
    return strictest._replace(trail=tuple(step for each in decisions for step in each.trail))


def _failure(error: Exception, decision: Decision) -> str:
    if isinstance(error, Cancelled):
        return "The call was cancelled before it was settled."
    if isinstance(error, Unanswered):
        return f"{error} ({decision.reason})"
    cause = error if isinstance(error, GatelistError) else repr(error)
    return f"The call could not be checked: {cause}"
