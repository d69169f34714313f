"""Takes a call through the gate. One that needs no waiting gets no task."""

from functools import partial

from gatelist.catalog.resources import Subject
from gatelist.gateway import asking
from gatelist.gateway.gateway import Gateway
from gatelist.gateway.protocol import revisions
from gatelist.gateway.protocol.exchange import Exchange
from gatelist.gateway.relay import Relay, conclude
from gatelist.gateway.request_state import RetryState
from gatelist.gateway.targets import Refused, Resolver, Target, Unknown, tool_error
from gatelist.mcp import wire
from gatelist.mcp.wire import RpcError
from gatelist.policy.decision import STRICTNESS, Verdict
from gatelist.policy.policy import Policy
from gatelist.state.asks import Answer, ask_timeout

_APPROVAL = "gatelist_approval"
_EARLIER_APPROVER = "an earlier round of this call"


def start(resolve: Resolver, gateway: Gateway, request: Exchange) -> None:
    guard = gateway.guard(request.client)
    try:
        target = resolve(gateway.offering, guard, request)
    except Refused as refusal:
        _refuse(gateway, request, refusal)
        return
    except Unknown as unknown:
        if gateway.outdated:
            request.spawn(_start_slowly(resolve, gateway, request))
        else:
            _refuse(gateway, request, unknown)
        return
    decision, server = None, target.server
    if (
        len(target.subjects) == 1
        and "requestState" not in request.params
        and (server is None or (server.connection and server.outdated_since is None))
    ):
        key, arguments, options = target.subjects[0]
        decision = guard.check_now(key, arguments, **options)
    if decision is None:
        request.spawn(_start_slowly(resolve, gateway, request))
    elif decision.allowed:
        _proceed(resolve, gateway, request, target, None)
    else:
        _refuse(gateway, request, Refused(decision))


async def _start_slowly(resolve: Resolver, gateway: Gateway, request: Exchange) -> None:
    state = await gateway.retries.redeem(request)
    try:
        target = await _resolve_when_ready(resolve, gateway, request)
        policy = gateway.policy
        for subject in target.subjects:
            if not await _passes(gateway, request, subject, state):
                return
        target = _resolve_again(resolve, gateway, request, target, policy)
        _proceed(resolve, gateway, request, target, state)
    except (Refused, Unknown) as refusal:
        if parked := gateway.retries.parked.get(state.parked or ""):
            parked.cancel()
        _refuse(gateway, request, refusal)


async def _resolve_when_ready(resolve: Resolver, gateway: Gateway, request: Exchange) -> Target:
    """Against what the server offers now: a change that it has announced may break a pin."""
    guard = gateway.guard(request.client)
    try:
        server = resolve(gateway.offering, guard, request).server
    except Unknown:
        server = None
        await gateway.current()
    if server and server.outdated_since is not None:
        await gateway.current()
    if server:
        await server.settled()
        if not server.connection:
            raise RpcError(f"server '{server.name}' is not running.")
    return resolve(gateway.offering, guard, request)


async def _passes(gateway: Gateway, request: Exchange, subject: Subject, state: RetryState) -> bool:
    """False if the client has been asked instead. Raises Refused."""
    guard = gateway.guard(request.client)
    key, arguments, options = subject
    can_elicit = revisions.missing_capability(request.capabilities, asking.ELICIT, {}) is None
    if request.modern and (can_elicit or key in state.approvers):
        rule = _rule(guard.policy, subject)
        answer = None
        if key in state.approvers:
            answer = Answer(True, approver=state.approvers[key])
        elif state.asked == (key, rule):
            answer = asking.answer_from(wire.object_at(request.params, "inputResponses", _APPROVAL))
        decision = await guard.check_or_ask(key, arguments, answer=answer, **options)
        if decision.verdict is Verdict.ASK:
            question = asking.question(guard.ask_for(decision, arguments))
            inputs = {"inputRequests": {_APPROVAL: {"method": asking.ELICIT, "params": question}}}
            state.asked = (key, rule)
            await gateway.retries.require_input(request, inputs, state, ask_timeout())
            return False
    else:
        asker = partial(asking.ask_legacy_client, request) if can_elicit else None
        decision = await guard.check(key, arguments, asker=asker, **options)
    if not decision.allowed:
        raise Refused(decision)
    if any(step.verdict is Verdict.ASK for step in decision.trail):
        state.approvers[key] = _EARLIER_APPROVER
    return True


def _rule(policy: Policy, subject: Subject) -> str:
    """Tells whether a reload has put another question in place of the one that was answered."""
    decision = subject.decide(policy)
    return f"{decision.source} {decision.reason}"


def _resolve_again(
    resolve: Resolver, gateway: Gateway, request: Exchange, old: Target, judged: Policy
) -> Target:
    """After a wait, in which the policy or the servers may have changed. Raises Refused."""
    guard = gateway.guard(request.client)
    target = resolve(gateway.offering, guard, request)
    if target.subjects != old.subjects or target.server is not old.server:
        raise RpcError("The servers changed while the call waited. Make it again.")
    for subject in target.subjects if gateway.policy is not judged else ():
        before, now = subject.decide(judged), subject.decide(gateway.policy)
        if STRICTNESS[now.verdict] > STRICTNESS[before.verdict]:
            reason = f"The policy changed while the call waited. {now.reason}"
            raise Refused(guard.refuse(subject.key, reason, subject.arguments, now.source))
    return target


def _proceed(
    resolve: Resolver, gateway: Gateway, request: Exchange, target: Target, state: RetryState | None
) -> None:
    if target.result:
        conclude(gateway.guard(request.client), request, target, target.result())
    elif state and state.parked:
        parked = gateway.retries.parked.get(state.parked)
        if parked is None:
            message = "The call that this retry belongs to is no longer open. Start it anew."
            raise RpcError(message, wire.INVALID_PARAMS)
        parked.resume(request)
    else:
        recheck = partial(_resolve_again, resolve, gateway, request, target, gateway.policy)
        guard = partial(gateway.guard, request.client)
        relay = Relay(request, target, recheck, guard, gateway.retries, state)
        if state is None:
            relay.send(request.params.get("inputResponses"), None)
        else:
            # The answer to our own question is not the server's business.
            answers = None if state.asked else request.params.get("inputResponses")
            relay.send(answers, state.upstream)


def _refuse(gateway: Gateway, request: Exchange, refusal: Refused | Unknown) -> None:
    if isinstance(refusal, Unknown):
        gateway.guard(request.client).refuse(refusal.key, str(refusal))
        request.fail(refusal)
    elif request.method == "tools/call":
        request.reply(tool_error(str(refusal)))
    else:
        request.fail(refusal)
