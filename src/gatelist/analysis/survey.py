"""Every agent against every installed tool, skill and MCP tool, with the context each costs."""

import json
from collections.abc import Iterable, Iterator, Mapping
from functools import lru_cache
from typing import Any, NamedTuple

from gatelist.catalog import pins
from gatelist.catalog.requests import says_read_only
from gatelist.catalog.view import AgentView, Offer
from gatelist.config.servers import ServerSpec
from gatelist.mcp.pool import Pool
from gatelist.policy.arguments import Arguments
from gatelist.policy.decision import Cause, Decision, Verdict
from gatelist.policy.keys import mcp_tool_key
from gatelist.policy.policy import Policy
from gatelist.policy.request import Request
from gatelist.project import Project
from gatelist.tools.native import TOOLS
from gatelist.tools.skill_tool import catalogue_line

CHARACTERS_PER_TOKEN = 4


class SurveyedItem(NamedTuple):
    key: str
    group: str  # "tools", "skills" or "mcp:SERVER"
    label: str
    description: str
    tokens: int
    read_only: bool = False


class Cost(NamedTuple):
    """Estimated tokens of definitions in each request: the agent's, and those with no gate."""

    tokens: int
    ungated: int

    @property
    def saved(self) -> float:
        return 1 - self.tokens / self.ungated if self.ungated else 0.0


class _SurveyLine(Mapping[str, Verdict]):
    """One agent's verdicts at a byte each, since there are agents times items of them."""

    _VERDICTS = tuple(Verdict)

    def __init__(self, positions: Mapping[str, int], verdicts: Iterable[Verdict]) -> None:
        self._positions = positions
        self._codes = bytes(map(self._VERDICTS.index, verdicts))

    def __getitem__(self, key: str) -> Verdict:
        return self._VERDICTS[self._codes[self._positions[key]]]

    def __iter__(self) -> Iterator[str]:
        return iter(self._positions)

    def __len__(self) -> int:
        return len(self._positions)


class Survey:
    """Only the verdicts are kept, so `decision` and `offers` need the pool to be still open."""

    def __init__(self, project: Project, pool: Pool, policies: Mapping[str, Policy]) -> None:
        self.policies = policies
        self.entries = list({entry.key: entry for entry in _entries(project, pool)}.values())
        self.verdicts: dict[str, Mapping[str, Verdict]] = {}
        self.costs: dict[str, Cost] = {}
        self.notices: list[str] = []
        self._project, self._pool = project, pool
        self._lock = pins.read_lock(project.lock_file)
        self._view = lru_cache(maxsize=1)(self._make_view)
        positions = {entry.key: position for position, entry in enumerate(self.entries)}
        for agent in policies:
            verdicts = [self.decision(agent, key).verdict for key in positions]
            self.verdicts[agent] = _SurveyLine(positions, verdicts)
            self.costs[agent] = self._cost(agent, verdicts)
            view, _ = self._view(agent)
            self.notices += [view.missing_notice] if view.missing else []

    def _make_view(self, agent: str) -> tuple[AgentView, Mapping[str, Offer]]:
        view = AgentView(self._project, self.policies[agent], self._pool, lock=self._lock)
        return view, {offer.key: offer for offer in view.all_tools.values()}

    def offers(self, agent: str) -> Mapping[str, Offer]:
        """The tools of the agent's servers, hidden ones too, by key."""
        return self._view(agent)[1]

    def decision(self, agent: str, key: str, arguments: Arguments | None = None) -> Decision:
        """The policy's decision, with what only running servers tell: hints, pins, `required`."""
        view, offers = self._view(agent)
        offer = offers.get(key)
        if offer and arguments is None:
            return offer.decision
        request = Request(key, arguments, None, bool(offer and offer.read_only))
        if key.startswith("mcp:") and not offer:
            request = request.refused("its own server has no such tool", cause=Cause.MISTAKE)
        return view.builder.decide(request)

    def _cost(self, agent: str, verdicts: Iterable[Verdict]) -> Cost:
        groups = {"tools", "skills", *(f"mcp:{name}" for name in self._project.servers_of(agent))}
        tokens = ungated = 0
        for entry, verdict in zip(self.entries, verdicts, strict=True):
            if entry.group in groups:
                ungated += entry.tokens
                tokens += 0 if verdict is Verdict.DENY else entry.tokens
        return Cost(tokens, ungated)


def survey(
    project: Project, pool: Pool, channel: str | None = None, agents: Iterable[str] | None = None
) -> Survey:
    names = project.agent_ids if agents is None else agents
    return Survey(project, pool, {agent: project.policy(agent, channel) for agent in names})


def wanted_servers(
    project: Project, channel: str | None = None, agents: Iterable[str] | None = None
) -> list[ServerSpec]:
    """The servers that at least one of the agents can use. No other is started, even to look."""
    wanted: dict[tuple[str, str], ServerSpec] = {}
    for agent in project.agent_ids if agents is None else agents:
        policy = project.policy(agent, channel)
        for name, spec in project.servers_of(agent).items():
            if (name, spec.source) not in wanted and policy.may_use_server(name):
                wanted[name, spec.source] = spec
    return list(wanted.values())


def estimate_tokens(text: str) -> int:
    return -(-len(text) // CHARACTERS_PER_TOKEN)


def _entries(project: Project, pool: Pool) -> Iterator[SurveyedItem]:
    for name, tool in TOOLS.items():
        yield _tool_entry(f"tools:{name}", "tools", name, tool.definition())
    for skill in project.skills:
        tokens = estimate_tokens(catalogue_line(skill))
        yield SurveyedItem(skill.key, "skills", skill.name, skill.description, tokens)
    for server in sorted(pool.servers, key=lambda server: server.name):
        for definition in server.catalog.tools:
            key = mcp_tool_key(server.name, definition["name"])
            alias = f"{server.name}__{definition['name']}"
            yield _tool_entry(key, f"mcp:{server.name}", alias, definition)


def _tool_entry(key: str, group: str, alias: str, definition: Mapping[str, Any]) -> SurveyedItem:
    description = str(definition.get("description") or "")
    # The three fields that every model API is sent.
    sent = {"name": alias, "description": description, "parameters": definition.get("inputSchema")}
    tokens = estimate_tokens(json.dumps(sent, separators=(",", ":"), ensure_ascii=False))
    return SurveyedItem(
        key, group, definition["name"], description, tokens, says_read_only(definition)
    )
