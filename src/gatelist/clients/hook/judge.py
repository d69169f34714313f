"""Takes a client's event through the guard of each agent that its caller may be."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

from gatelist.clients.hook.event import Event
from gatelist.clients.hook.identity import Identity
from gatelist.clients.hook.requests import requests_of
from gatelist.guard.drivers import Passage
from gatelist.guard.guard import Guard
from gatelist.guard.pipeline import ClientPrompts
from gatelist.policy.decision import Decision
from gatelist.policy.request import Request

Calls = Sequence[tuple[Guard, Sequence[Request]]]


def calls_of(event: Event, guards: Sequence[Guard], *, can_box: bool = False) -> Calls:
    """What the event needs of each guard. Raises BadEvent."""
    return [
        (guard, [each._replace(boxed=can_box and each.key == "tools:bash") for each in requests])
        for guard in guards
        if (requests := requests_of(event, guard.builder))
    ]


def with_untrusted_refused(calls: Calls, exempt: Path | None) -> Calls:
    """The commands of the project in the folder `exempt` need no trust."""
    return [
        (guard, [_unless_untrusted(each, guard, exempt) for each in requests])
        for guard, requests in calls
    ]


def _unless_untrusted(request: Request, guard: Guard, exempt: Path | None) -> Request:
    events = ("before_tool", "after_tool")
    if not (hooks := [each for event in events for each in guard.policy.hooks(event, request.key)]):
        return request
    from gatelist.guard.hooks import applies
    from gatelist.state.trust import own_commands

    for commands in own_commands(guard.project):
        needed = [hook for hook in hooks if hook in commands.hooks and applies(hook, request.key)]
        if needed and commands.folder != exempt and not commands.are_trusted():
            reason = f"It needs a command of the policy, but {commands.refusal}"
            return request.refused(reason, needed[0].source)
    return request


def judge(
    calls: Calls,
    identity: Identity,
    finish: Callable[[Passage], Decision],
    client_prompts: ClientPrompts = ClientPrompts.NEVER,
) -> list[tuple[Guard, Decision]]:
    """Each guard's decision, up to the first that denies."""
    if len(calls) > 1:
        # Nobody is asked for one agent while another denies.
        calls = sorted(calls, key=lambda call: not any(call[0].decide(r).denied for r in call[1]))
    decisions = []
    counted: tuple[str, ...] = ()
    for guard, requests in calls:
        # A limit that two of them share takes the call once.
        passage = guard.begin([each._replace(counted=counted) for each in requests], client_prompts)
        counted += tuple(quota.name for quota in guard.policy.quotas)
        decisions.append((guard, finish(passage)))
        if decisions[-1][1].denied:
            return decisions
    for key in (request.key for _, requests in calls for request in requests):
        if key.startswith("agents:"):
            identity.remember_delegation(key.removeprefix("agents:"))
    return decisions


def reads_result(calls: Calls) -> bool:
    return any(
        guard.has_after_hooks(each.key) or guard.builder.redactor or _is_search(guard, each)
        for guard, requests in calls
        for each in requests
    )


def _is_search(guard: Guard, request: Request) -> bool:
    return request.key == "tools:grep" and guard.policy.closes_paths


def report(event: Event, calls: Calls) -> Any:
    """The last stages of a call that has ended. Gives what the model may see, if that differs."""
    result = given = event.fields.get("tool_response", event.fields.get("error"))
    for guard, requests in calls:
        for request in requests:
            if _is_search(guard, request):
                from gatelist.clients.hook.results import without_closed_files

                result = without_closed_files(result, guard, request)
            # The gateway runs the hooks of its own calls.
            if request.implied or request.to_gateway or request.refusal:
                result = guard.redacted(result)
            else:
                result = guard.after_blocking(request.key, request.arguments, result, request.cwd)
    return None if result == given else result
