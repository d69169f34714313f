"""The methods that the gateway serves. Any other is refused, and never reaches a server."""

from collections.abc import Callable
from functools import partial

from gatelist.gateway import calls, targets
from gatelist.gateway.exchange import SUPPORTED_VERSIONS, Exchange, log_level
from gatelist.gateway.notifier import Listener
from gatelist.mcp import wire
from gatelist.mcp.catalog import LISTINGS, Listing
from gatelist.mcp.subscriptions import LIST_FILTERS
from gatelist.mcp.wire import RpcError

MAX_REQUESTS_IN_FLIGHT = 1024

Handler = Callable[[Exchange], None]


def handle(request: Exchange) -> None:
    handler = (_MODERN if request.modern else _LEGACY).get(request.method)
    if handler is None:
        raise RpcError(f"Method not found: {request.method[:200]}", wire.METHOD_NOT_FOUND)
    gateway = request.session.gateway
    if len(request.session.requests) > MAX_REQUESTS_IN_FLIGHT and not (
        gateway.serving and request.method in _BRIEF
    ):
        raise RpcError(f"Too many requests in flight: the limit is {MAX_REQUESTS_IN_FLIGHT}.")
    if handler is _initialize:
        _negotiate(request)  # at once, for a client that does not wait for the answer
    if gateway.serving or handler is _ping:
        handler(request)
    else:
        request.spawn(_once_started(handler, request))


async def _once_started(handler: Handler, request: Exchange) -> None:
    await request.session.gateway.started()
    handler(request)


def _negotiate(request: Exchange) -> None:
    wanted = request.text("protocolVersion")
    session = request.session
    session.capabilities = request.mapping("capabilities")
    session.version = wanted if wanted in wire.LEGACY_VERSIONS else wire.LEGACY_VERSIONS[0]


def _initialize(request: Exchange) -> None:
    session = request.session
    if session.listener is None:
        session.listener = Listener(session, None, set(LIST_FILTERS))
        session.gateway.notifier.add(session.listener)
    identity = {"protocolVersion": session.version, "serverInfo": wire.IMPLEMENTATION}
    request.reply({**identity, **session.gateway.offering.introduction})


def _discover(request: Exchange) -> None:
    introduction = request.session.gateway.offering.introduction
    request.reply({"supportedVersions": SUPPORTED_VERSIONS, **introduction}, cacheable=True)


def _ping(request: Exchange) -> None:
    request.reply({})


def _set_level(request: Exchange) -> None:
    level = request.session.log_level = log_level(request.params.get("level"))
    for server in request.session.gateway.pool.servers:
        server.watch_logs(level)
    request.reply({})


def _list(listing: Listing, request: Exchange) -> None:
    if request.params.get("cursor"):
        raise RpcError("Unknown cursor: each list comes whole.", wire.INVALID_PARAMS)
    gateway = request.session.gateway

    def reply() -> None:
        items = gateway.offering.encoded(listing.field, request.modern)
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


def _subscribe(request: Exchange) -> None:
    uri = request.text("uri")
    targets.check_watchable(request, uri)
    _listener(request).watch([uri])
    request.spawn(_reply_when_subscribed(request))


def _unsubscribe(request: Exchange) -> None:
    _listener(request).uris.discard(request.text("uri"))
    request.spawn(_reply_when_subscribed(request))


def _listener(request: Exchange) -> Listener:
    listener = request.session.listener
    if listener is None:
        raise RpcError("Begin with initialize.", wire.INVALID_REQUEST)
    return listener


async def _reply_when_subscribed(request: Exchange) -> None:
    await request.session.gateway.notifier.subscribe()
    request.reply({})


def _listen(request: Exchange) -> None:
    wanted = request.mapping("notifications")
    uris = wanted.get("resourceSubscriptions") or []
    if not (isinstance(uris, list) and all(isinstance(uri, str) for uri in uris)):
        raise RpcError("resourceSubscriptions must be a list of URIs.", wire.INVALID_PARAMS)
    kinds = {kind for kind, name in LIST_FILTERS.items() if wanted.get(name) is True}
    listener = Listener(request.session, request, kinds)
    listener.watch(uris)
    listener.uris = {uri for uri in listener.uris if _is_watchable(request, uri)}
    request.spawn(request.session.gateway.notifier.stream(listener))


def _is_watchable(request: Exchange, uri: str) -> bool:
    try:
        targets.check_watchable(request, uri)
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
