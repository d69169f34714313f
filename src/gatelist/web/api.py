"""The routes that the page reads. None of them changes the policy."""

import asyncio
import json
from collections.abc import Awaitable, Callable
from functools import cached_property
from typing import Annotated, Literal, TypeVar

import msgspec
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import Route

from gatelist.chat.store import Conversations
from gatelist.guard.stopping import stop_agent
from gatelist.mcp.wire import Json
from gatelist.policy.errors import ConfigError, GatelistError
from gatelist.sandbox.description import described
from gatelist.state.approvals import MAX_LIFETIME, Approvals
from gatelist.state.asks import Answer
from gatelist.state.audit import open_log
from gatelist.state.stops import EVERY_AGENT, open_stops
from gatelist.web import controls
from gatelist.web.access import error_response
from gatelist.web.history import History, Query
from gatelist.web.matrix import Matrix
from gatelist.web.overview import findings, overview
from gatelist.web.secrecy import load_fault
from gatelist.web.state import Console

MAX_BODY_BYTES = 64 * 1024
MAX_LOG_ROWS = 2000
APPROVER = "console"

T = TypeVar("T")


class _Trial(msgspec.Struct, forbid_unknown_fields=True):
    """`arguments` is the text that a person typed."""

    agent: str
    key: str
    channel: str | None = None
    arguments: str | None = None
    via: list[str] = []


class _Cells(msgspec.Struct, forbid_unknown_fields=True):
    agents: list[str]
    keys: list[str] | None = None
    channel: str | None = None


class _Conversations(msgspec.Struct):
    text: str = ""
    limit: Annotated[int, msgspec.Meta(ge=0, le=10**6)] = 100


class _Reply(msgspec.Struct, forbid_unknown_fields=True):
    id: str
    approved: bool
    scope: Literal["once", "conversation"] = "once"
    seconds: Annotated[int, msgspec.Meta(ge=0, le=int(MAX_LIFETIME))] = 0


class _Named(msgspec.Struct, forbid_unknown_fields=True):
    """An agent, `*` for every agent, or a standing approval."""

    id: str


class Api:
    def __init__(self, console: Console) -> None:
        self._console = console

    def routes(self) -> list[Route]:
        table = (
            ("GET", "overview", self._overview),
            ("GET", "findings", self._findings),
            ("GET", "matrix", self._matrix),
            ("GET", "items", self._items),
            ("POST", "cells", self._cells),
            ("POST", "decide", self._decide),
            ("POST", "answer", self._answer),
            ("GET", "agents", self._agents),
            ("GET", "sandbox", self._sandbox),
            ("POST", "stop", self._stop),
            ("POST", "resume", self._resume),
            ("POST", "revoke", self._revoke),
            ("GET", "log", self._log),
            ("GET", "conversations", self._conversations),
            ("GET", "transcript", self._transcript),
        )
        return [
            Route(f"/api/{name}", self._endpoint(handler), methods=[method])
            for method, name, handler in table
        ]

    def _endpoint(
        self, handler: Callable[[Request], Awaitable[Json]]
    ) -> Callable[[Request], Awaitable[Response]]:
        async def endpoint(request: Request) -> Response:
            try:
                body = await asyncio.to_thread(json.dumps, await handler(request))
            except HTTPException as error:
                return error_response(error.detail, error.status_code)
            except (ConfigError, msgspec.MsgspecError) as error:
                return error_response(str(error), 400)
            except (GatelistError, OSError) as error:
                return error_response(str(error), 503)
            return Response(body, media_type="application/json")

        return endpoint

    async def _overview(self, request: Request) -> Json:
        found = await self._console.computed(overview)
        if request.query_params.get("findings") != "no":
            found = {**found, **await self._findings(request)}
        if self._console.broken is None:
            return {**found, "broken": None}
        message, source = load_fault(self._console.broken)
        secrets = (await self._console.edition()).secrets
        return {**found, "broken": {"message": secrets.in_fault(message), "source": source}}

    async def _findings(self, request: Request) -> Json:
        return await self._console.computed(findings)

    async def _matrix(self, request: Request) -> Json:
        matrix = await self._matrix_on(request.query_params.get("channel"))
        return await asyncio.to_thread(matrix.table)

    async def _items(self, request: Request) -> Json:
        matrix = await self._matrix_on(request.query_params.get("channel"))
        return matrix.items(request.query_params.get("known", ""))

    async def _cells(self, request: Request) -> Json:
        asked = await _body(request, _Cells)
        matrix = await self._matrix_on(asked.channel)
        return await asyncio.to_thread(matrix.cells, asked.agents, asked.keys)

    async def _decide(self, request: Request) -> Json:
        asked = await _body(request, _Trial)
        matrix = await self._matrix_on(asked.channel)
        question = (asked.agent, asked.key, asked.arguments, asked.via)
        return await asyncio.to_thread(matrix.explain, *question)

    async def _matrix_on(self, channel: str | None) -> Matrix:
        return await self._console.computed(Matrix, channel or None)

    async def _answer(self, request: Request) -> Json:
        reply = await _body(request, _Reply)
        answer = Answer(reply.approved, reply.scope, APPROVER, reply.seconds)
        state_dir = self._console.state_dir
        if not await asyncio.to_thread(lambda: Approvals(state_dir).answer(reply.id, answer)):
            raise HTTPException(409, "Too late: this ask was answered, withdrawn or timed out.")
        return {}

    async def _agents(self, request: Request) -> Json:
        project = (await self._console.edition()).project
        return await self._stored(lambda: controls.agents(project))

    async def _sandbox(self, request: Request) -> Json:
        project = (await self._console.edition()).project
        policy = project.policy(request.query_params.get("agent", ""))
        return await self._stored(lambda: described(project, policy))

    async def _stop(self, request: Request) -> Json:
        agent = (await _body(request, _Named)).id
        if agent != EVERY_AGENT:
            (await self._console.edition()).project.policy(agent)
        await asyncio.to_thread(stop_agent, self._console.state_dir, agent, APPROVER)
        return {}

    async def _resume(self, request: Request) -> Json:
        """Only that one stop ends, so an agent that was stopped by name outlasts a stop of all."""
        agent = (await _body(request, _Named)).id
        await asyncio.to_thread(lambda: open_stops(self._console.state_dir).resume(agent))
        return {}

    async def _revoke(self, request: Request) -> Json:
        id, state_dir = (await _body(request, _Named)).id, self._console.state_dir
        await asyncio.to_thread(lambda: Approvals(state_dir).revoke(id))
        return {}

    async def _log(self, request: Request) -> Json:
        fields = {**Query()._asdict(), **request.query_params}
        query = msgspec.convert([fields[name] for name in Query._fields], Query, strict=False)
        if not (
            0 <= query.limit <= MAX_LOG_ROWS and 0 <= query.period < 1e9 and 0 <= query.since < 1e11
        ):
            raise HTTPException(400, f"limit is from 0 to {MAX_LOG_ROWS}; times are in seconds.")
        return await self._stored(lambda: self._history.search(query))

    async def _conversations(self, request: Request) -> Json:
        asked = msgspec.convert(dict(request.query_params), _Conversations, strict=False)

        def read() -> Json:
            newest = Conversations(self._console.state_dir).newest(
                limit=asked.limit + 1, titled=asked.text
            )
            listed = [each._asdict() for each in newest[: asked.limit]]
            return {"conversations": listed, "more": len(newest) > asked.limit}

        return await self._stored(read)

    async def _transcript(self, request: Request) -> Json:
        secrets = (await self._console.edition()).secrets

        def read() -> Json:
            conversations = Conversations(self._console.state_dir)
            if (found := conversations.find(request.query_params.get("id", ""))) is None:
                raise HTTPException(404, "There is no such conversation.")
            frames = map(secrets.in_frame, conversations.transcript(found.id))
            return {"agent": found.agent, "frames": list(frames)}

        return await asyncio.to_thread(read)

    async def _stored(self, read: Callable[[], Json]) -> Json:
        secrets = (await self._console.edition()).secrets
        found: Json = await asyncio.to_thread(lambda: secrets.in_records(read()))
        return found

    @cached_property
    def _history(self) -> History:
        return History(open_log(self._console.state_dir))


async def _body(request: Request, shape: type[T]) -> T:
    body = b""
    async for chunk in request.stream():
        body += chunk
        if len(body) > MAX_BODY_BYTES:
            raise HTTPException(413, f"A request has at most {MAX_BODY_BYTES >> 10} KiB.")
    return msgspec.json.decode(body.decode(errors="replace"), type=shape)
