"""The methods that the gateway serves. Any other is refused, and never reaches a server."""

from collections.abc import Callable
from functools import partial

from gatelist.catalog.apps import shows_apps
from gatelist.gateway import calls, targets
from gatelist.gateway.gateway import Gateway
from gatelist.gateway.notifier import Listener
from gatelist.gateway.protocol.client import MAX_REQUESTS_IN_FLIGHT
from gatelist.gateway.protocol.exchange import SUPPORTED_VERSIONS, Exchange, log_level
from gatelist.mcp import wire
from gatelist.mcp.catalog import LISTINGS, Listing
from gatelist.mcp.subscriptions import LIST_FILTERS
from gatelist.mcp.wire import RpcError

Handler = Callable[[Gateway, Exchange], None]


def handle(gateway: Gateway, request: Exchange, in_flight: int) -> None:
    handler = (_MODERN if request.modern else _LEGACY).get(request.method)
    if handler is None:
        raise RpcError(f"Method not found: {request.method[:200]}", wire.METHOD_NOT_FOUND)
    if in_flight > MAX_REQUESTS_IN_FLIGHT and not (gateway.serving and request.method in _BRIEF):
        raise RpcError(f"Too many requests in flight: the limit is {MAX_REQUESTS_IN_FLIGHT}.")
    if handler is _initialize:
        _negotiate(request)  # at once, for a client that does not wait for the answer
    if gateway.serving or handler is _ping:
        handler(gateway, request)
    else:
        request.spawn(_once_started(handler, gateway, request))


async def _once_started(handler: Handler, gateway: Gateway, request: Exchange) -> None:
    await gateway.started()
    handler(gateway, request)


def _negotiate(request: Exchange) -> None:
    wanted = request.text("protocolVersion")
    client = request.client
    client.capabilities = request.mapping("capabilities")
    client.version = wanted if wanted in wire.LEGACY_VERSIONS else wire.LEGACY_VERSIONS[0]


def _initialize(gateway: Gateway, request: Exchange) -> None:
    client = request.client
    gateway.notifier.listeners.setdefault(client, Listener(client, None, set(LIST_FILTERS)))
    identity = {"protocolVersion": client.version, "serverInfo": wire.IMPLEMENTATION}
    request.reply({**identity, **gateway.offering.introduction})


def _discover(gateway: Gateway, request: Exchange) -> None:
    introduction = gateway.offering.introduction
    request.reply({"supportedVersions": SUPPORTED_VERSIONS, **introduction}, cacheable=True)


def _ping(gateway: Gateway, request: Exchange) -> None:
    request.reply({})


def _set_level(gateway: Gateway, request: Exchange) -> None:
    level = request.client.log_level = log_level(request.params.get("level"))
    for server in gateway.pool.servers:
        server.watch_logs(level)
    request.reply({})


def _list(listing: Listing, gateway: Gateway, request: Exchange) -> None:
    if request.params.get("cursor"):
        raise RpcError("Unknown cursor: each list comes whole.", wire.INVALID_PARAMS)

    def reply() -> None:
        with_apps = shows_apps(request.capabilities)
        items = gateway.offering.encoded(listing.field, request.modern, with_apps)
        request.reply({listing.member: items}, cacheable=True)

    async def reply_when_current() -> None:
        await gateway.current()
        reply()

    for server in gateway.pool.servers:
        server.revalidate()
    if gateway.outdated:
        request.spawn(reply_when_current())
    else:
        reply()


def _subscribe(gateway: Gateway, request: Exchange) -> None:
    uri = request.text("uri")
    targets.check_watchable(gateway.offering, gateway.guard(request.client), request, uri)
    _listener(gateway, request).watch([uri])
    request.spawn(_reply_when_subscribed(gateway, request))


def _unsubscribe(gateway: Gateway, request: Exchange) -> None:
    _listener(gateway, request).uris.discard(request.text("uri"))
    request.spawn(_reply_when_subscribed(gateway, request))


def _listener(gateway: Gateway, request: Exchange) -> Listener:
    if (listener := gateway.notifier.listeners.get(request.client)) is None:
        raise RpcError("Begin with initialize.", wire.INVALID_REQUEST)
    return listener


async def _reply_when_subscribed(gateway: Gateway, request: Exchange) -> None:
    await gateway.notifier.subscribe()
    request.reply({})


def _listen(gateway: Gateway, request: Exchange) -> None:
    wanted = request.mapping("notifications")
    uris = wanted.get("resourceSubscriptions") or []
    if not (isinstance(uris, list) and all(isinstance(uri, str) for uri in uris)):
        raise RpcError("resourceSubscriptions must be a list of URIs.", wire.INVALID_PARAMS)
    kinds = {kind for kind, name in LIST_FILTERS.items() if wanted.get(name) is True}
    listener = Listener(request.client, request, kinds)
    listener.watch(uris)
    listener.uris = {uri for uri in listener.uris if _is_watchable(gateway, request, uri)}
    request.spawn(gateway.notifier.stream(listener))


def _is_watchable(gateway: Gateway, request: Exchange, uri: str) -> bool:
    try:
        targets.check_watchable(gateway.offering, gateway.guard(request.client), request, uri)
    except RpcError:
        return False
    return True


# These take no place among the requests in flight.
_BRIEF = {"ping", *(listing.method for listing in LISTINGS)}
_SHARED: dict[str, Handler] = {
    **{listing.method: partial(_list, listing) for listing in LISTINGS},
    "tools/call": partial(calls.start, targets.tool),
    "prompts/get": partial(calls.start, targets.prompt),
    "resources/read": partial(calls.start, targets.resource),
    "resources/directory/read": partial(calls.start, targets.directory),
    "skills/get": partial(calls.start, targets.served_skill),
    "completion/complete": partial(calls.start, targets.completion),
}
_MODERN = {**_SHARED, "server/discover": _discover, "subscriptions/listen": _listen}
_LEGACY = {
    **_SHARED,
    "initialize": _initialize,
    "ping": _ping,
    "logging/setLevel": _set_level,
    "resources/subscribe": _subscribe,
    "resources/unsubscribe": _unsubscribe,
}
METHODS = {*_MODERN, *_LEGACY}
