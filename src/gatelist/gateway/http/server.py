"""Runs the HTTP gateway until a signal comes."""

import asyncio
import gc
import logging
import resource
import socket
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager, nullcontext, suppress
from typing import TYPE_CHECKING, NamedTuple

import sqlalchemy as sa
import uvicorn
import uvloop
from starlette.types import ASGIApp

from gatelist.catalog.pins import read_lock
from gatelist.gateway.gateway import RequiredMissing
from gatelist.gateway.http.endpoint import Endpoint
from gatelist.gateway.http.gateways import Gateways
from gatelist.gateway.http.identity import Anyone, Bearers
from gatelist.gateway.http.origins import Origins, is_loopback
from gatelist.gateway.http.routes import challenge, create_app
from gatelist.gateway.telemetry import Telemetry, exporting
from gatelist.mcp.wire import RpcError
from gatelist.policy.errors import GatelistError, suggest
from gatelist.project import Project
from gatelist.reloading import Reloader
from gatelist.signals import on_signal
from gatelist.state.database import open_database

if TYPE_CHECKING:
    from gatelist.gateway.http.oidc import Issuer

# How long calls that are under way get to finish, after a signal.
DRAIN_TIMEOUT = 3.0
# Longer than a load balancer's, so that it never reuses a connection just as we close it.
_KEEP_ALIVE = 75
_DESCRIPTORS = 10_240


class HttpOptions(NamedTuple):
    http: tuple[str, int]
    agent: str | None
    channel: str | None
    no_prefix: bool
    allow_origin: Sequence[str]
    allow_host: Sequence[str]
    oidc_issuer: str | None
    oidc_audience: str | None
    oidc_claim: str


class _Server(uvicorn.Server):
    def capture_signals(self) -> AbstractContextManager[None]:  # type: ignore[override]
        # Its own handlers would end the process before our servers' processes are ended.
        return nullcontext()


def serve(reloader: Reloader, options: HttpOptions, announce: Callable[[str], None]) -> None:
    """Raises RequiredMissing, and GatelistError for whatever else keeps it from starting."""
    _check(reloader.project, options)
    allow_many_connections()
    host, port = options.http
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        listener = socket.create_server((host, port), family=family, backlog=2048)
    except OSError as error:
        raise GatelistError(f"Cannot listen on {host}:{port}: {error.strerror}") from error
    address = f"[{host}]" if ":" in host else host
    url = f"http://{address}:{listener.getsockname()[1]}/mcp"
    # Such as a client's malformed request, which is for the client to mend.
    logging.getLogger("uvicorn").setLevel(logging.ERROR)
    with listener, exporting() as telemetry:
        uvloop.run(_serve(reloader, options, listener, telemetry, lambda: announce(url)))


def allow_many_connections() -> None:
    """Under the usual limit on open files, one token's requests could shut out all others."""
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    wanted = _DESCRIPTORS if hard == resource.RLIM_INFINITY else min(hard, _DESCRIPTORS)
    if 0 <= soft < wanted:
        with suppress(OSError, ValueError):
            resource.setrlimit(resource.RLIMIT_NOFILE, (wanted, hard))


def _check(project: Project, options: HttpOptions) -> None:
    if options.agent is not None:
        project.policy(options.agent, options.channel)
        if not is_loopback(options.http[0]):
            raise GatelistError(
                "--agent needs no token, so it serves on loopback only. Use 127.0.0.1, or leave"
                " --agent out and run `gatelist token create`."
            )
    elif options.channel is not None and options.channel not in project.channels:
        hint = suggest(options.channel, project.channels)
        raise GatelistError(f"unknown channel '{options.channel}'. {hint}")
    read_lock(project.lock_file)
    open_database(project.state_dir).run(sa.select(1))


def _issuer(options: HttpOptions) -> "Issuer | None":
    if not (options.oidc_issuer and options.oidc_audience):
        return None
    from gatelist.gateway.http.oidc import Issuer

    return Issuer(options.oidc_issuer, options.oidc_audience, options.oidc_claim)


async def _serve(
    reloader: Reloader,
    options: HttpOptions,
    listener: socket.socket,
    telemetry: Telemetry | None,
    announce: Callable[[], None],
) -> None:
    project, issuer = reloader.project, _issuer(options)
    gateways = Gateways(reloader, prefix=not options.no_prefix, telemetry=telemetry)
    callers = (
        Bearers(project.state_dir, options.channel, issuer)
        if options.agent is None
        else Anyone(options.agent, options.channel)
    )
    port = listener.getsockname()[1]
    origins = Origins(port, options.allow_origin, options.allow_host, tokens=options.agent is None)
    endpoint = Endpoint(gateways, callers, origins, challenge(issuer))
    server = _server(create_app(endpoint, project.state_dir, issuer, origins.foreign))
    stop = asyncio.Event()
    on_signal(stop.set)
    # If one of these fails the gateway ends, rather than serve with no reload or revocation.
    duties = [
        asyncio.create_task(work)
        for work in (stop.wait(), reloader.follow(gateways.update), endpoint.keep_watch())
    ]
    serving = None
    try:
        await _start_sole_agent(gateways, options, duties[0])
        gc.freeze()  # what is loaded by now stays, so collections need not look through it
        serving = asyncio.create_task(server.serve([listener]))
        announce()
        done, _ = await asyncio.wait([serving, *duties], return_when=asyncio.FIRST_COMPLETED)
        done.pop().result()
    finally:
        server.should_exit = True
        await endpoint.drain(DRAIN_TIMEOUT)
        for duty in duties:
            duty.cancel()
        await gateways.close()
        if serving:
            await serving


async def _start_sole_agent(
    gateways: Gateways, options: HttpOptions, stopped: "asyncio.Task[object]"
) -> None:
    if options.agent is None:
        return
    gateway = gateways.of(options.agent, options.channel)
    if gateway.policy.on_missing == "refuse":
        started = asyncio.create_task(gateway.started())
        await asyncio.wait([started, stopped], return_when=asyncio.FIRST_COMPLETED)
        if not started.cancel() and isinstance(refusal := started.exception(), RpcError):
            raise RequiredMissing(str(refusal))


def _server(app: ASGIApp) -> _Server:
    config = uvicorn.Config(
        app,
        interface="asgi3",
        ws="none",
        lifespan="off",
        log_config=None,
        access_log=False,
        proxy_headers=False,
        server_header=False,
        timeout_keep_alive=_KEEP_ALIVE,
        timeout_graceful_shutdown=int(DRAIN_TIMEOUT) + 3,
    )
    return _Server(config)
