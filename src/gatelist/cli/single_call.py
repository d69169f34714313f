"""One call through the gate, for a caller that keeps no servers running."""

import json
from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

from gatelist.catalog.view import AgentView
from gatelist.guard.guard import Guard
from gatelist.guard.native import call_native
from gatelist.guard.stopping import Stopped
from gatelist.mcp.pool import Pool
from gatelist.mcp.server import Server, State
from gatelist.mcp.wire import Json, ServerError
from gatelist.policy.arguments import Arguments
from gatelist.policy.decision import Decision
from gatelist.policy.errors import GatelistError, suggest
from gatelist.policy.keys import Item, Kind
from gatelist.policy.request import Request
from gatelist.state.asks import Asker
from gatelist.tools.native import TOOLS
from gatelist.tools.skill_tool import SkillError, SkillTool


class Called(NamedTuple):
    decision: Decision
    text: str = ""
    is_error: bool = False
    result: Any = None  # a server's whole answer


class SingleCall(NamedTuple):
    guard: Guard
    item: Item
    arguments: Arguments
    cwd: str | None
    asker: Asker | None

    async def make(self) -> Called:
        """Starts the item's server and the required ones, if the agent may have the item at all."""
        project, policy = self.guard.project, self.guard.policy
        if policy.decide(self.item.key, read_only=True).denied:
            return Called(await self._check(self._request))
        usable = project.usable_servers(policy)
        required = [
            name for each in policy.required for name in policy.required_matches(each, usable)
        ]
        specs = [spec for name, spec in usable.items() if name in (self.item.server, *required)]
        async with Pool(specs, project.state_dir) as pool:
            await pool.settled()
            view = AgentView(project, policy, pool)
            self.guard.builder = view.builder
            if view.missing and self.item.kind is not Kind.MCP_CONTENT:
                return Called(await self._check(self._request))
            return await (self._call_server(view) if self.item.server else self._call_local())

    @property
    def _request(self) -> Request:
        # A server reads relative paths from its own folder, whatever ours is.
        return Request(self.item.key, self.arguments, None if self.item.server else self.cwd)

    async def _check(self, *requests: Request) -> Decision:
        return await self.guard.check(*requests, asker=self.asker)

    async def _call_local(self) -> Called:
        name = self.item.name
        if self.item.kind is Kind.SKILL:
            return await self._load_skill()
        if self.item.kind is Kind.AGENT:
            raise GatelistError("Delegating takes a model. Use `gatelist chat`.")
        if name not in TOOLS:
            raise GatelistError(f"There is no native tool '{name}'. {suggest(name, TOOLS)}")
        text, is_error, decision = await call_native(
            self.guard, name, self.arguments, cwd=self.cwd, asker=self.asker
        )
        return Called(decision, text, is_error)

    async def _load_skill(self) -> Called:
        skills = SkillTool(self.guard.project, self.guard.policy)
        request = skills.request({**self.arguments, "name": self.item.name})
        if request.refusal and skills.find(self.item.name) is None:
            raise GatelistError(f"skill {self.item.name}: {request.refusal.reason}")
        decision = await self._check(request)
        if not decision.allowed:
            return Called(decision)
        try:
            text = skills.load(request)
        except SkillError as error:
            return Called(decision, str(error), is_error=True)
        return Called(decision, await self.guard.after(request.key, request.arguments, text))

    async def _call_server(self, view: AgentView) -> Called:
        server = view.servers.get(self.item.server)
        if server is None:
            hint = suggest(self.item.server, view.servers or view.project.servers)
            raise GatelistError(f"There is no server '{self.item.server}'. {hint}")
        if server.state is not State.RUNNING:
            raise GatelistError(f"{server.spec.source}: {server.error}")
        if self.item.name.startswith("resources/"):
            return await self._read_resource(view, server)
        is_tool = self.item.kind is Kind.MCP_TOOL
        offers = {
            each.key: each for each in (view.all_tools if is_tool else view.all_prompts).values()
        }
        offer = offers.get(self.item.key)
        if offer is None:
            visible = [key for key, each in offers.items() if not each.decision.denied]
            raise GatelistError(f"There is no {self.item.key}. {suggest(self.item.key, visible)}")
        decision = await self._check(offer.request(dict(self.arguments)))
        params = {"name": offer.name, "arguments": self.arguments}
        return await self._send(
            decision, server, "tools/call" if is_tool else "prompts/get", params
        )

    async def _read_resource(self, view: AgentView, server: Server) -> Called:
        uri = self.item.name.removeprefix("resources/")
        (gate,) = (gate for gate in view.gates if gate.server is server)
        decision = await self._check(*gate.requests(uri))
        trim = partial(gate.trimmed, uri, "contents")
        return await self._send(decision, server, "resources/read", {"uri": uri}, trim)

    async def _send(
        self,
        decision: Decision,
        server: Server,
        method: str,
        params: Json,
        trim: Callable[[Json], Json] = dict,
    ) -> Called:
        if not decision.allowed:
            return Called(decision)
        try:
            result = trim(await self.guard.run(server.request(method, params)))
        except (ServerError, Stopped) as error:
            return Called(decision, self.guard.redacted(str(error)), is_error=True)
        result = await self.guard.after(self.item.key, self.arguments, result)
        return Called(decision, _text_of(result), result.get("isError") is True, result)


def _text_of(result: Json) -> str:
    parts = result.get("content") or result.get("contents")
    if isinstance(parts, list) and all(isinstance(part, dict) and "text" in part for part in parts):
        return "\n".join(str(part["text"]) for part in parts)
    return json.dumps(result, indent=2)
