"""Takes a client's call through the pipeline. One that needs no waiting gets no task."""

from functools import partial

from gatelist.catalog.requests import RequestBuilder
from gatelist.gateway import asking
from gatelist.gateway.gateway import Gateway
from gatelist.gateway.protocol.exchange import Exchange
from gatelist.gateway.relay import Relay, conclude
from gatelist.gateway.request_state import RetryState
from gatelist.gateway.targets import Refused, Resolver, Target, Unknown, tool_error
from gatelist.guard.drivers import Passage, in_thread
from gatelist.guard.guard import Guard
from gatelist.guard.stopping import cancelled_by
from gatelist.mcp import wire
from gatelist.mcp.wire import RpcError
from gatelist.policy.decision import Cause
from gatelist.policy.request import Request

_LARGE_BYTES = 4096


class _Call:
    __slots__ = ("_exchange", "_gateway", "_guard", "_resolver", "_state")

    def __init__(self, resolver: Resolver, gateway: Gateway, exchange: Exchange) -> None:
        self._resolver, self._gateway, self._exchange = resolver, gateway, exchange
        self._guard = gateway.guard(exchange.client)
        self._state: RetryState | None = None

    def start(self) -> None:
        exchange, guard = self._exchange, self._guard
        try:
            target = self._resolve()
        except (Refused, Unknown) as refusal:
            if isinstance(refusal, Unknown) and self._gateway.outdated:
                exchange.spawn(self._wait())
            else:
                self._refuse(refusal)
            return
        if (
            "requestState" in exchange.params
            or _is_large(exchange)
            or _must_wait(guard, target, exchange)
        ):
            exchange.spawn(self._wait())
        elif not target.requests:
            self._proceed(target, guard.builder)
        elif (passage := guard.begin(target.requests)).decision is None:
            exchange.spawn(self._wait((target, guard.builder, passage)))
        elif passage.decision.allowed:
            self._proceed(target, guard.builder)
        else:
            self._refuse(Refused(passage.decision))

    async def _wait(self, begun: tuple[Target, RequestBuilder, Passage] | None = None) -> None:
        retries, guard = self._gateway.retries, self._guard
        state = self._state = await retries.redeem(self._exchange)
        try:
            if begun:
                target, judged, passage = begun
            else:
                target, judged = await self._resolve_when_ready(), guard.builder
                if not target.requests:
                    return self._proceed(target, judged)
                requests = map(guard.counted, target.requests) if state.counted else target.requests
                if _is_large(self._exchange):
                    passage = await in_thread(guard.begin, [*requests], agent=guard.caller.agent)
                else:
                    passage = guard.begin([*requests])
            if decision := await asking.settle(passage, self._exchange, retries, state):
                self._proceed(self._resolve_again(target, judged), guard.builder)
            elif decision is not None:
                raise Refused(decision)
        except (Refused, Unknown) as refusal:
            if parked := retries.parked.get(state.parked or ""):
                parked.cancel()
            self._refuse(refusal)

    def _resolve(self) -> Target:
        return self._resolver(self._gateway.offering, self._guard, self._exchange)

    async def _resolve_when_ready(self) -> Target:
        """Against what the server offers now: a change that it has announced may break a pin."""
        try:
            target = self._resolve()
        except Unknown:
            await self._gateway.current()
            target = self._resolve()
        if (server := target.server) and _must_wait(self._guard, target, self._exchange):
            if server.outdated_since is not None:
                await self._gateway.current()
            await server.ready(legacy=not self._exchange.modern)
            if not server.connection:
                raise RpcError(f"server '{server.name}' is not running.")
        return self._resolve()

    def _resolve_again(self, old: Target, judged: RequestBuilder) -> Target:
        """Before the call is sent after a wait, or sent once more. Raises Refused."""
        guard = self._guard
        for request in old.requests if guard.builder is not judged else ():
            if (now := guard.decide(request)).is_stricter_than(judged.decide(request)):
                reason = f"The policy changed while the call waited. {now.reason}"
                raise Refused(guard.refuse(request.refused(reason, now.source, Cause.CHANGE)))
        target = self._resolve()
        if target.requests != old.requests or target.server is not old.server:
            raise RpcError("The servers changed while the call waited. Make it again.")
        return target

    def _check_before_resending(self, old: Target, judged: RequestBuilder) -> None:
        if stop := self._gateway.stop:
            raise RpcError(cancelled_by(stop))
        self._resolve_again(old, judged)

    def _proceed(self, target: Target, judged: RequestBuilder) -> None:
        exchange, state, retries = self._exchange, self._state, self._gateway.retries
        if target.result:
            conclude(self._guard, exchange, target, target.result())
        elif state and state.parked:
            if (parked := retries.parked.get(state.parked)) is None:
                message = "The call that this retry belongs to is no longer open. Start it anew."
                raise RpcError(message, wire.INVALID_PARAMS)
            parked.resume(exchange)
        else:
            recheck = partial(self._check_before_resending, target, judged)
            relay = Relay(exchange, target, recheck, self._guard, retries, state)
            # The answer to our own question is not the server's business.
            answers = None if state and state.asked else exchange.params.get("inputResponses")
            relay.send(answers, state.upstream if state else None)

    def _refuse(self, refusal: Refused | Unknown) -> None:
        if isinstance(refusal, Unknown):
            self._guard.refuse(Request(refusal.key).refused(str(refusal)))
        if isinstance(refusal, Refused) and self._exchange.method == "tools/call":
            self._exchange.reply(tool_error(str(refusal)))
        else:
            self._exchange.fail(refusal)


def start(resolver: Resolver, gateway: Gateway, exchange: Exchange) -> None:
    _Call(resolver, gateway, exchange).start()


def _is_large(exchange: Exchange) -> bool:
    """Judging thousands of paths takes a while, in which other clients must be served."""
    return len(wire.encode(exchange.params.get("arguments"))) > _LARGE_BYTES


def _must_wait(guard: Guard, target: Target, exchange: Exchange) -> bool:
    """For a server that is away or has announced a change. A denial does not wait to be given."""
    server = target.server
    if server is None or (server.is_ready(not exchange.modern) and server.outdated_since is None):
        return False
    return not any(guard.decide(request).denied for request in target.requests)
