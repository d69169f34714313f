"""Takes a client's event through the guard of each agent that its caller may be."""

from collections.abc import Callable, Sequence

from gatelist.clients.hook.event import Event
from gatelist.clients.hook.identity import Identity
from gatelist.clients.hook.requests import requests_of
from gatelist.guard.drivers import Passage
from gatelist.guard.guard import Guard
from gatelist.policy.decision import Decision


def judge(
    event: Event,
    identity: Identity,
    guards: Sequence[Guard],
    finish: Callable[[Passage], Decision],
    client_prompts: bool = False,
) -> list[tuple[Guard, Decision]]:
    """Each guard's decision, up to the first that denies. Raises BadEvent."""
    calls = [(guard, each) for guard in guards if (each := requests_of(event, guard.builder))]
    if len(calls) > 1:
        # Nobody is asked for one agent while another denies.
        calls.sort(key=lambda call: not any(call[0].decide(each).denied for each in call[1]))
    decisions = []
    for guard, requests in calls:
        decisions.append((guard, finish(guard.begin(requests, client_prompts))))
        if decisions[-1][1].denied:
            return decisions
    for key in (request.key for _, requests in calls for request in requests):
        if key.startswith("agents:"):
            identity.remember_delegation(key.removeprefix("agents:"))
    return decisions


def report(event: Event, guards: Sequence[Guard]) -> None:
    """Run the `after_tool` hooks of a call that has ended. The gateway runs those of its own."""
    result = event.fields.get("tool_response")
    for guard in guards:
        for request in requests_of(event, guard.builder):
            if not (request.implied or request.to_gateway or request.refusal):
                guard.after_blocking(request.key, request.arguments, result, request.cwd)
