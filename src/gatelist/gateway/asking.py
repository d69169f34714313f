"""Putting an ask to the person at the client, as an elicitation."""

import asyncio
import json
from functools import partial

from gatelist.gateway.protocol import revisions
from gatelist.gateway.protocol.exchange import Exchange
from gatelist.gateway.request_state import Retries, RetryState
from gatelist.guard.drivers import Passage
from gatelist.mcp import wire
from gatelist.mcp.wire import Json, RpcError
from gatelist.policy.decision import Cause, Decision, Verdict
from gatelist.state.asks import Answer, Ask, Unanswered, Unattended, ask_timeout

ELICIT = "elicitation/create"
APPROVER = "the client's user"
MAX_SHOWN_CHARACTERS = 2000

_APPROVAL = "gatelist_approval"
_EARLIER_APPROVER = "an earlier round of this call"

_SCOPE = {
    "type": "string",
    "title": "Allow",
    "enum": ["once", "conversation"],
    "default": "once",
    "description": "This call alone, or all that this rule asks about until the client closes.",
}
_ONCE = {**_SCOPE, "enum": ["once"], "description": "This call alone."}


async def settle(
    passage: Passage, request: Exchange, retries: Retries, state: RetryState
) -> Decision | None:
    """None if a modern client has been sent the question, which its retry will answer."""
    can_elicit = revisions.missing_capability(request.capabilities, ELICIT, {}) is None
    if not request.modern:
        return await passage.settled(partial(_ask_legacy_client, request) if can_elicit else None)
    unanswered: list[Ask] = []

    async def from_retry(ask: Ask) -> Answer | None:
        if ask.key in state.approvers:
            return Answer(True, approver=state.approvers[ask.key])
        if not can_elicit:
            raise Unanswered("This needs approval, and the client cannot ask.")
        response = wire.object_at(request.params, "inputResponses", _APPROVAL)
        answer = answer_from(response) if state.asked == _identity(ask) else None
        if answer is None:
            unanswered.append(ask)
        elif answer.approved:
            state.approvers[ask.key] = _EARLIER_APPROVER
        return answer

    decision = await passage.settled(from_retry if can_elicit or state.approvers else None)
    if decision.verdict is Verdict.ASK:
        (ask,) = unanswered
        state.asked = _identity(ask)
        inputs = {"inputRequests": {_APPROVAL: {"method": ELICIT, "params": question(ask)}}}
        await retries.require_input(request, inputs, state, ask_timeout())
        return None
    approved = (step.subject for step in decision.trail if step.cause is Cause.APPROVAL)
    state.approvers.update(dict.fromkeys(approved, _EARLIER_APPROVER))
    return decision


def _identity(ask: Ask) -> tuple[str, str]:
    """Tells whether a reload has put another question in place of the one that was answered."""
    asking = (step for step in ask.decision.trail if step.verdict is Verdict.ASK)
    return ask.key, " ".join(f"{step.source} {step.rule_id}" for step in asking)


def question(ask: Ask) -> Json:
    """The parameters of the elicitation. To accept it is to approve."""
    lines = [f"Allow agent '{ask.agent}' to use {_shown(ask.key)}?"]
    lines += [f"  {_shown(name)}: {_shown(value)}" for name, value in ask.arguments.items()]
    lines.append(f"{ask.decision.reason} ({ask.decision.source})")
    # There is always a field, because Codex accepts a form with none without asking anyone.
    scope = _SCOPE if ask.can_stand else _ONCE
    schema = {"type": "object", "properties": {"scope": scope}, "required": ["scope"]}
    return {"message": "\n".join(lines), "requestedSchema": schema}


def answer_from(response: object) -> Answer | None:
    """None for what is no answer. A client with no person at it cancels every question."""
    if not isinstance(response, dict) or "action" not in response:
        return None
    if response["action"] == "cancel":
        raise Unattended("This needs approval, and the client closed the question unanswered.")
    content = response.get("content")
    standing = isinstance(content, dict) and content.get("scope") == "conversation"
    return Answer(response["action"] == "accept", "conversation" if standing else "once", APPROVER)


async def _ask_legacy_client(request: Exchange, ask: Ask) -> Answer:
    seconds = ask_timeout()
    try:
        async with asyncio.timeout(seconds):
            response = await request.ask(ELICIT, question(ask))
    except TimeoutError:
        raise Unanswered(
            f"This needs approval, and nobody answered within {seconds:g} s."
        ) from None
    except RpcError as error:
        raise Unanswered(f"This needs approval, and the client could not ask: {error}") from None
    return answer_from(response) or Answer(False, approver=APPROVER)


def _shown(value: object) -> str:
    """On one line, with what is invisible escaped, so that no argument poses as the prompt."""
    text = value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
    shown = "".join(c if c.isprintable() else ascii(c)[1:-1] for c in text[:MAX_SHOWN_CHARACTERS])
    rest = len(text) - MAX_SHOWN_CHARACTERS
    return f"{shown} [and {rest} more characters, not shown]" if rest > 0 else shown
