"""Tells clients of changes, and only of those that they asked for and may know of."""

import asyncio
from collections.abc import Iterable
from typing import TYPE_CHECKING

from gatelist.gateway.exchange import Exchange
from gatelist.mcp import wire
from gatelist.mcp.server import Server
from gatelist.mcp.subscriptions import LIST_FILTERS
from gatelist.mcp.wire import Json, RpcError

if TYPE_CHECKING:
    from gatelist.gateway.gateway import Gateway
    from gatelist.gateway.session import Session

MAX_SUBSCRIPTIONS = 1024


class Listener:
    """A legacy session, or the stream that a modern `subscriptions/listen` request opens."""

    def __init__(self, session: "Session", request: Exchange | None, kinds: set[str]) -> None:
        self.session = session
        self.request = request
        self.kinds = kinds
        self.uris: set[str] = set()
        self.acknowledged = request is None
        self.ended = asyncio.Event()

    def watch(self, uris: Iterable[str]) -> None:
        wanted = self.uris.union(uris)
        if len(wanted) > MAX_SUBSCRIPTIONS:
            message = f"Too many subscriptions: the limit is {MAX_SUBSCRIPTIONS}."
            raise RpcError(message, wire.INVALID_PARAMS)
        self.uris = wanted

    def send(self, method: str, params: Json) -> None:
        meta = dict(wire.object_at(params, "_meta"))
        meta.pop(wire.SUBSCRIPTION_KEY, None)
        params = {key: value for key, value in params.items() if key != "_meta"}
        if self.request is None:
            params = {**params, "_meta": meta} if meta else params
            self.session.sink(wire.notification(method, params or None), None, False)
        elif self.acknowledged:
            meta[wire.SUBSCRIPTION_KEY] = self.request.id
            self.request.notify(method, {**params, "_meta": meta})


class Notifier:
    def __init__(self, gateway: "Gateway") -> None:
        self._gateway = gateway
        self._listeners: set[Listener] = set()

    def add(self, listener: Listener) -> None:
        self._listeners.add(listener)

    def end(self, session: "Session") -> None:
        if session.listener:
            self._remove(session.listener)
        if session.requests:
            for listener in self._listeners:
                if listener.session is session:
                    listener.ended.set()

    async def stream(self, listener: Listener) -> None:
        """Serve a `subscriptions/listen` until it is cancelled, or its session ends."""
        request = listener.request
        assert request is not None
        honoured: Json = {LIST_FILTERS[kind]: True for kind in sorted(listener.kinds)}
        self.add(listener)
        try:
            if listener.uris:
                honoured["resourceSubscriptions"] = sorted(listener.uris)
                await self.subscribe()
            listener.acknowledged = True
            listener.send("notifications/subscriptions/acknowledged", {"notifications": honoured})
            if not request.session.input_ended:
                await listener.ended.wait()
            request.reply({"_meta": {wire.SUBSCRIPTION_KEY: request.id}})
        finally:
            self._remove(listener)

    async def subscribe(self) -> None:
        """Subscribe each server to just those of its resources that a listener may watch."""
        view = self._gateway.offering.view
        wanted: dict[Server, set[str]] = {server: set() for server in view.servers.values()}
        for uri in {uri for listener in self._listeners for uri in listener.uris}:
            gate = view.gate_for(uri)
            if gate and not gate.decide(uri).denied:
                wanted[gate.server].add(uri)
        watching = (server.watch(frozenset(uris)) for server, uris in wanted.items())
        # One client's cancellation must not leave the others' subscriptions half made.
        await asyncio.shield(asyncio.gather(*watching))

    def lists_changed(self, kinds: Iterable[str]) -> None:
        for kind in kinds:
            for listener in list(self._listeners):
                if kind in listener.kinds:
                    listener.send(f"notifications/{kind}/list_changed", {})
        if any(listener.uris for listener in self._listeners):
            self._gateway.spawn(self.subscribe())

    def resource_updated(self, server: Server, params: Json) -> None:
        uri = params.get("uri")
        if not (isinstance(uri, str) and self._gateway.serving):
            return
        gate = self._gateway.offering.view.gate_for(uri)
        if gate is None or gate.server is not server or gate.decide(uri).denied:
            return
        for listener in list(self._listeners):
            # A server may report a part of the resource that was subscribed to.
            if any(uri == own or uri.startswith(own.rstrip("/") + "/") for own in listener.uris):
                listener.send("notifications/resources/updated", params)

    def _remove(self, listener: Listener) -> None:
        if listener in self._listeners:
            self._listeners.remove(listener)
            if listener.uris and self._gateway.serving:
                self._gateway.spawn(self.subscribe())
