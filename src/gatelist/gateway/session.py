"""Takes one client's messages to a gateway. Nothing here knows how they travel."""

from gatelist.gateway import methods
from gatelist.gateway.gateway import Gateway
from gatelist.gateway.protocol.client import Client, Sink, parse, parse_batch
from gatelist.gateway.protocol.exchange import Exchange
from gatelist.mcp import wire
from gatelist.mcp.wire import Json, Message, RequestId, RpcError


class Session(Client):
    def __init__(
        self, gateway: Gateway, sink: Sink, *, owner: str = "", stateless: bool = False
    ) -> None:
        super().__init__(sink, owner, stateless)
        self.gateway = gateway
        self.requests: dict[RequestId, Exchange] = {}
        self._batches: dict[RequestId, _Batch] = {}

    def receive(self, data: bytes) -> None:
        """One message, or a batch, as JSON. Never raises: a fault is answered."""
        try:
            message = parse(data)
        except RpcError as fault:
            if data.lstrip().startswith(b"[") and self.version:
                self._receive_batch(data)
            elif data.strip():
                self.refuse(data, fault)
        else:
            self.dispatch(message)

    def refuse(self, data: bytes, fault: RpcError) -> None:
        """Answer what cannot be taken as a message."""
        id = wire.salvage_id(data)
        self.sink(wire.error(id, fault), id, True)

    def dispatch(self, message: Message) -> None:
        """One message that came from `parse`."""
        if message.method is None:
            self.answered(message)
        elif message.id is None:
            self._notified(message.method, message.params or {})
        elif message.id in self.requests:
            fault = RpcError("That id is in use by a request in flight.", wire.INVALID_REQUEST)
            self.sink(wire.error(message.id, fault), message.id, True)
        else:
            self._requested(Exchange(self, message, self.gateway.spawn, self.finish))

    def finish(self, id: RequestId, response: bytes | None) -> None:
        """A request has its answer, or was cancelled."""
        del self.requests[id]
        if self._batches and (batch := self._batches.pop(id, None)):
            batch.add(response)
        elif response is not None:
            self.sink(response, id, True)

    def end_input(self) -> None:
        super().end_input()
        self.gateway.notifier.end(self)

    def close(self) -> None:
        """Cancel all that the client has under way."""
        for request in list(self.requests.values()):
            request.cancel()
        self.end_input()

    def _requested(self, request: Exchange) -> None:
        self.requests[request.id] = request
        try:
            if self.gateway.telemetry:
                known = request.method in methods.METHODS
                self.gateway.telemetry.follow(
                    request, self.gateway.policy.agent, known, self.gateway.surface
                )
            request.open_envelope()
            methods.handle(self.gateway, request, len(self.requests))
        except Exception as error:  # noqa: BLE001
            request.crashed(error)

    def _notified(self, method: str, params: Json) -> None:
        if method == "notifications/cancelled":
            id = params.get("requestId")
            if isinstance(id, int | str) and (request := self.requests.get(id)):
                request.cancel()
        elif method == "notifications/initialized":
            self.initialized.set()
        elif (
            method == "notifications/roots/list_changed" and self.gateway.inbox.sole_client is self
        ):
            for server in self.gateway.pool.servers:
                for connection in server.connections if server.spec.roots else ():
                    if not connection.modern:
                        connection.post(wire.notification(method))

    def _receive_batch(self, data: bytes) -> None:
        try:
            messages = parse_batch(data)
            ids = [m.id for m in messages if m.method is not None and m.id is not None]
            if len(set(ids) - self.requests.keys()) < len(ids):
                raise RpcError("That id is in use by a request in flight.", wire.INVALID_REQUEST)
        except RpcError as fault:
            self.sink(wire.error(None, fault), None, True)
            return
        self._batches.update(dict.fromkeys(ids, _Batch(len(ids), self.sink)))
        for message in messages:
            self.dispatch(message)


class _Batch:
    """Revision 2025-03-26 lets a client send a list of requests, which gets a list of answers."""

    def __init__(self, size: int, sink: Sink) -> None:
        self._waiting = size
        self._sink = sink
        self._responses: list[bytes] = []

    def add(self, response: bytes | None) -> None:
        self._waiting -= 1
        if response is not None:
            self._responses.append(response)
        if self._responses and not self._waiting:
            self._sink(b"[%s]" % b",".join(self._responses), None, True)
