"""Tells clients of changes, and only of those that they asked for and may know of."""

import asyncio
from collections.abc import Iterable

from gatelist.catalog.view import AgentView
from gatelist.gateway.protocol.client import Client
from gatelist.gateway.protocol.exchange import Exchange, Spawn
from gatelist.mcp import wire
from gatelist.mcp.server import Server
from gatelist.mcp.subscriptions import LIST_FILTERS
from gatelist.mcp.wire import Json, RpcError

MAX_SUBSCRIPTIONS = 1024


class Listener:
    """A legacy session, or the stream that a modern `subscriptions/listen` request opens."""

    def __init__(self, client: Client, request: Exchange | None, kinds: set[str]) -> None:
        self.client = client
        self.request = request
        self.kinds = kinds
        self.uris: set[str] = set()
        self.acknowledged = request is None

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
            self.client.send(wire.notification(method, params or None))
        elif self.acknowledged:
            meta[wire.SUBSCRIPTION_KEY] = self.request.id
            self.request.notify(method, {**params, "_meta": meta})


class Notifier:
    def __init__(self, spawn: Spawn) -> None:
        # What clients may know of. None while the gateway serves nothing.
        self.view: AgentView | None = None
        # Under a legacy client, or a modern request.
        self.listeners: dict[Client | Exchange, Listener] = {}
        self._spawn = spawn

    def end(self, key: Client | Exchange) -> None:
        if (listener := self.listeners.pop(key, None)) and listener.uris and self.view:
            self._spawn(self.subscribe())

    async def stream(self, listener: Listener) -> None:
        """Serve a `subscriptions/listen` until it is cancelled, or its session ends."""
        request = listener.request
        assert request is not None
        honoured: Json = {LIST_FILTERS[kind]: True for kind in sorted(listener.kinds)}
        self.listeners[request] = listener
        try:
            if listener.uris:
                honoured["resourceSubscriptions"] = sorted(listener.uris)
                await self.subscribe()
            listener.acknowledged = True
            listener.send("notifications/subscriptions/acknowledged", {"notifications": honoured})
            await request.client.input_ended.wait()
            request.reply({"_meta": {wire.SUBSCRIPTION_KEY: request.id}})
        finally:
            self.end(request)

    async def subscribe(self) -> None:
        """Subscribe each server to just those of its resources that a listener may watch."""
        if (view := self.view) is None:
            return
        wanted: dict[Server, set[str]] = {server: set() for server in view.servers.values()}
        for uri in {uri for listener in self.listeners.values() for uri in listener.uris}:
            gate = view.gate_for(uri)
            if gate and not gate.decide(uri).denied:
                wanted[gate.server].add(uri)
        watching = (server.watch(frozenset(uris)) for server, uris in wanted.items())
        # One client's cancellation must not leave the others' subscriptions half made.
        await asyncio.shield(asyncio.gather(*watching))

    def lists_changed(self, kinds: Iterable[str]) -> None:
        for kind in kinds:
            for listener in list(self.listeners.values()):
                if kind in listener.kinds:
                    listener.send(f"notifications/{kind}/list_changed", {})
        if any(listener.uris for listener in self.listeners.values()):
            self._spawn(self.subscribe())

    def resource_updated(self, server: Server, params: Json) -> None:
        uri = params.get("uri")
        if not (isinstance(uri, str) and self.view):
            return
        gate = self.view.gate_for(uri)
        if gate is None or gate.server is not server or gate.decide(uri).denied:
            return
        for listener in list(self.listeners.values()):
            # A server may report a part of the resource that was subscribed to.
            if any(uri == own or uri.startswith(own.rstrip("/") + "/") for own in listener.uris):
                listener.send("notifications/resources/updated", params)
