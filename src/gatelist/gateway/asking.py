"""Putting an ask to the person at the client, as an elicitation."""

import asyncio
import json

from gatelist.gateway.protocol.exchange import Exchange
from gatelist.mcp.wire import Json, RpcError
from gatelist.state.asks import Answer, Ask, Unanswered, ask_timeout

ELICIT = "elicitation/create"
APPROVER = "the client's user"
MAX_SHOWN_CHARACTERS = 2000

_SCOPE = {
    "type": "string",
    "title": "Allow",
    "enum": ["once", "conversation"],
    "default": "once",
    "description": "This call alone, or all that this rule asks about until the client closes.",
}


def question(ask: Ask) -> Json:
    """The parameters of the elicitation. To accept it is to approve."""
    lines = [f"Allow agent '{ask.agent}' to use {_shown(ask.key)}?"]
    lines += [f"  {_shown(name)}: {_shown(value)}" for name, value in ask.arguments.items()]
    lines.append(f"{ask.decision.reason} ({ask.decision.source})")
    schema = {"type": "object", "properties": {"scope": _SCOPE} if ask.can_stand else {}}
    return {"message": "\n".join(lines), "requestedSchema": schema}


def answer_from(response: object) -> Answer | None:
    """None for what is no answer to the question."""
    if not isinstance(response, dict) or "action" not in response:
        return None
    content = response.get("content")
    standing = isinstance(content, dict) and content.get("scope") == "conversation"
    return Answer(response["action"] == "accept", "conversation" if standing else "once", APPROVER)


async def ask_legacy_client(request: Exchange, ask: Ask) -> Answer:
    seconds = ask_timeout()
    try:
        async with asyncio.timeout(seconds):
            response = await request.ask(ELICIT, question(ask))
    except TimeoutError:
        raise Unanswered(f"it needs approval, and nobody answered within {seconds:g} s.") from None
    except RpcError as error:
        raise Unanswered(f"it needs approval, and the client could not ask: {error}") from None
    return answer_from(response) or Answer(False, approver=APPROVER)


def _shown(value: object) -> str:
    """On one line, with what is invisible escaped, so that no argument poses as the prompt."""
    text = value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
    shown = "".join(c if c.isprintable() else ascii(c)[1:-1] for c in text[:MAX_SHOWN_CHARACTERS])
    rest = len(text) - MAX_SHOWN_CHARACTERS
    return f"{shown} [and {rest} more characters, not shown]" if rest > 0 else shown
