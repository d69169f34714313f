"""One answer to a client's event, with its rows in the audit log."""

from collections.abc import Callable
from typing import NamedTuple

from gatelist.clients.hook.event import TOOL_EVENTS, Event, Refusal, Subject
from gatelist.clients.hook.identity import Choice, Identity
from gatelist.clients.hook.subjects import subjects_of
from gatelist.guard.guard import Guard
from gatelist.policy.decision import Decision, Verdict
from gatelist.policy.policy import Policy
from gatelist.project import Project
from gatelist.state.asks import Deadline


class Reply(NamedTuple):
    """`ask` comes only where the client can put the question itself."""

    verdict: Verdict
    message: str = ""


class _Question(NamedTuple):
    guard: Guard
    subject: Subject
    decision: Decision

    @property
    def may_wait(self) -> bool:
        hooks = self.guard.policy.hooks("before_tool", self.subject.key)
        return self.decision.verdict is Verdict.ASK or bool(hooks)


def judge(
    project: Project,
    event: Event,
    choice: Choice,
    deadline: Deadline,
    before_waiting: Callable[[], object] = lambda: None,
) -> Reply:
    """Raises GatelistError where the event or its agent cannot be made out."""
    identity = Identity(project, event, choice)
    questions: list[_Question] = []
    for policy in identity.policies:
        guard = Guard(project, policy, "hook", event.conversation or None)
        try:
            subjects = subjects_of(event, project, policy)
        except Refusal as refusal:
            return _answer(guard, guard.refuse_blocking(refusal.key, str(refusal), refusal.source))
        questions += [_Question(guard, subject, _decide(policy, subject)) for subject in subjects]
    # Nobody is asked about one part of a call while another part is denied.
    if refused := [question for question in questions if question.decision.denied]:
        questions = refused[:1]
    elif any(question.may_wait for question in questions):
        before_waiting()
    answer = _settle(questions, event, choice, deadline)
    for question in questions if answer.verdict is not Verdict.DENY else ():
        if question.subject.key.startswith("agents:"):
            identity.remember_delegation(question.subject.key.removeprefix("agents:"))
    return answer


def _decide(policy: Policy, subject: Subject) -> Decision:
    return policy.decide(
        subject.key,
        subject.arguments,
        subject.cwd,
        read_only=subject.read_only,
        bookkeeping=subject.bookkeeping,
    )


def _settle(questions: list[_Question], event: Event, choice: Choice, deadline: Deadline) -> Reply:
    # Gemini CLI takes an `ask` too, but then waits for ever where nobody is at the terminal.
    client_prompts = event.client == "claude" and event.name in TOOL_EVENTS
    asks: list[str] = []
    settled: set[tuple[str, str]] = set()
    for guard, subject, decision in questions:
        rule = (decision.source, repr(subject.arguments)) if len(questions) > 1 else ("", "")
        has_hooks = guard.policy.hooks("before_tool", subject.key)
        if subject.implied and not has_hooks and (decision.allowed or rule in settled):
            continue
        final = guard.check_blocking(
            subject.key,
            subject.arguments,
            cwd=subject.cwd,
            read_only=subject.read_only,
            bookkeeping=subject.bookkeeping,
            timeout=deadline.remaining,
            client_prompts=client_prompts,
            to_gateway=subject.to_gateway,
            gateway_agent=choice.default,
        )
        if final.denied:
            return _answer(guard, final)
        if not final.allowed:
            asks.append(_answer(guard, final).message)
        if not decision.allowed:
            settled.add(rule)
    return Reply(Verdict.ASK, "\n".join(dict.fromkeys(asks))) if asks else Reply(Verdict.ALLOW)


def _answer(guard: Guard, decision: Decision) -> Reply:
    what = "is denied" if decision.denied else "needs approval"
    where = f" ({decision.source})" if decision.source else ""
    message = f"{decision.key} {what} for {guard.policy.agent}: {decision.reason}{where}"
    return Reply(decision.verdict, message)
