"""Every agent against every installed tool, skill and MCP tool, with the context each costs."""

import json
from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping, Sequence
from functools import cached_property, lru_cache
from itertools import compress
from typing import Any, NamedTuple

from gatelist.analysis.kinds import ItemSet, Sorter
from gatelist.catalog import on_demand, pins
from gatelist.catalog.requests import RequestBuilder, says_read_only
from gatelist.config.servers import ServerSpec
from gatelist.mcp.pool import Pool
from gatelist.mcp.server import Server, State
from gatelist.mcp.wire import Json, object_at
from gatelist.policy.arguments import Arguments
from gatelist.policy.decision import Cause, Decision, Verdict
from gatelist.policy.keys import MAX_KEY_LENGTH, Kind, mcp_tool_key, parse_key
from gatelist.policy.policy import Policy
from gatelist.policy.request import Request
from gatelist.project import Project
from gatelist.tools.native import TOOLS
from gatelist.tools.skill_tool import catalogue_line

CHARACTERS_PER_TOKEN = 4
# By their codes in a column.
VERDICTS = tuple(Verdict)

# The columns that fit on a screen.
_BUILDERS_KEPT = 32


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
    # The agent's, if all its servers' tools were on demand.
    on_demand: int = 0
    listed_tools: int = 0

    @property
    def saved(self) -> float:
        return 1 - self.tokens / self.ungated if self.ungated else 0.0


class Column(NamedTuple):
    """One agent's, with a byte for each entry."""

    codes: bytes
    on_demand: bytes
    cost: Cost
    marks: bytes  # what `mark` gave for each decision


class SurveyLine(Mapping[str, Verdict]):
    """One agent's verdicts at a byte each, since there are agents times items of them."""

    def __init__(self, positions: Mapping[str, int], codes: bytes) -> None:
        self._positions = positions
        self.codes = codes

    def __getitem__(self, key: str) -> Verdict:
        return VERDICTS[self.codes[self._positions[key]]]

    def __iter__(self) -> Iterator[str]:
        return iter(self._positions)

    def __len__(self) -> int:
        return len(self._positions)


class Surveyor:
    """Judges cells as they are asked for, so the pool must still be open."""

    def __init__(self, project: Project, pool: Pool, channel: str | None) -> None:
        self.entries = list({entry.key: entry for entry in _entries(project, pool)}.values())
        self._project, self._pool, self._channel = project, pool, channel
        self._token_counts = [entry.tokens for entry in self.entries]
        self._groups = [entry.group for entry in self.entries]
        self._alike: dict[tuple[int, ...], tuple[Json, list[ItemSet]]] = {}
        self._lock = pins.read_lock(project.lock_file)
        self._offered = lru_cache(maxsize=_BUILDERS_KEPT)(_offered)
        self._builder = lru_cache(maxsize=_BUILDERS_KEPT)(self._make_builder)

    def decision(
        self, agent: str, key: str, arguments: Arguments | None = None, via: Sequence[str] = ()
    ) -> Decision:
        """The policy's decision, with what only running servers tell: hints, pins, `required`."""
        builder, offered = self._builder(agent, tuple(via))
        request = Request(key, arguments, None, says_read_only(offered.get(key)))
        if key not in offered and key.startswith("mcp:") and parse_key(key).kind is Kind.MCP_TOOL:
            request = request.refused("its own server has no such tool", cause=Cause.MISTAKE)
        return builder.decide(request)

    def definition(self, agent: str, key: str) -> Json:
        """That of a native tool, or of one that the agent's own servers have. Else empty."""
        tool = TOOLS.get(key.removeprefix("tools:"))
        return tool.definition() if tool else object_at(self._builder(agent, ())[1], key)

    def column(self, agent: str, mark: Callable[[Decision], int] = lambda _: 0) -> Column:
        """One decision for each kind of item, and not one for each item."""
        builder, _ = self._builder(agent, ())
        policy, sorter = builder.policy, self._sorter
        groups = {"tools", "skills", *(f"mcp:{name}" for name in self._project.servers_of(agent))}
        codes = marks = known = usable = served = left_out = 0
        for number, kind in sorter.kinds(self._alike_for(agent), policy):
            entry = self.entries[number]
            decision = self.decision(agent, entry.key)
            verdict = decision.verdict
            marks += mark(decision) * kind
            codes += VERDICTS.index(verdict) * kind
            known |= kind * (entry.group in groups)
            if verdict is not Verdict.DENY and entry.group in groups:
                usable |= kind
                if entry.group.startswith("mcp:"):
                    served |= kind
                    left_out |= kind * policy.is_on_demand(entry.group[4:], entry.label)
        total = self._tokens(usable)
        listed = (usable & ~left_out & ~self._skills).bit_count()
        cost = Cost(
            total - self._saving(left_out),
            self._tokens(known),
            total - self._saving(served),
            listed,
        )
        return Column(
            sorter.as_bytes(codes), sorter.as_bytes(left_out), cost, sorter.as_bytes(marks)
        )

    @cached_property
    def _sorter(self) -> Sorter:
        return Sorter([self._spellings(entry) for entry in self.entries])

    def _spellings(self, entry: SurveyedItem) -> tuple[str, ...]:
        name = entry.key.partition(":")[2]
        if skill := entry.group == "skills" and self._project.skills.get(name):
            return entry.key, name, name.rpartition("/")[2], skill.declared_name
        return entry.key, name, f"{entry.group[4:]}__{entry.label}", ""

    def _alike_for(self, agent: str) -> list[ItemSet]:
        """Agents that have the same servers share these."""
        builder, offered = self._builder(agent, ())
        pinned = {name: builder.pins_of(name) for name in self._project.servers_of(agent)}
        identity = (id(offered), *map(id, pinned.values()))
        if identity not in self._alike:
            traits = (self._traits(entry, offered, pinned) for entry in self.entries)
            # With `offered` kept, no other object can get its id.
            self._alike[identity] = offered, self._sorter.alike(traits)
        return self._alike[identity][1]

    def _traits(self, entry: SurveyedItem, offered: Json, pinned: Mapping[str, Any]) -> Hashable:
        key, is_too_long = entry.key, len(entry.key) > MAX_KEY_LENGTH
        if entry.group == "tools" or is_too_long:
            return key
        if entry.group == "skills":
            skill, facts = (
                self._project.skills.get(entry.label),
                self._project.skills.facts(entry.label),
            )
            top = entry.label.rpartition("/")[0].partition("/")[0]
            plugin = top if top in self._project.plugins else ""
            return facts.category, plugin, facts.problem, skill and skill.for_people
        own, pins = offered.get(key), pinned.get(entry.group[4:])
        return entry.group, own is None, says_read_only(own), pins is None or pins.get(key) == own

    @cached_property
    def _skills(self) -> ItemSet:
        return int.from_bytes(bytes(entry.group == "skills" for entry in self.entries), "little")

    def _tokens(self, items: ItemSet) -> int:
        return sum(compress(self._token_counts, self._sorter.as_bytes(items)))

    def _saving(self, items: ItemSet) -> int:
        """Their tokens, less those of the two tools that stand in for them."""
        groups = set(compress(self._groups, self._sorter.as_bytes(items))) if items else ()
        stand_ins = on_demand.definitions(each[4:] for each in groups) if groups else ()
        added = sum(_tool_entry("", "", each["name"], each).tokens for each in stand_ins)
        return self._tokens(items) - added

    def _make_builder(self, agent: str, via: tuple[str, ...]) -> tuple[RequestBuilder, Json]:
        project, policy = self._project, self._project.policy(agent, self._channel, via)
        found = map(self._pool.find, project.usable_servers(policy).values())
        servers = tuple(filter(None, found))
        running = [server.name for server in servers if server.state is State.RUNNING]
        offered = self._offered(servers)
        builder = RequestBuilder(project, policy, offered=offered, running=running, lock=self._lock)
        return builder, offered


class Survey(Surveyor):
    """Every cell of these agents. Their verdicts and costs outlast the pool."""

    def __init__(
        self, project: Project, pool: Pool, channel: str | None, agents: Iterable[str]
    ) -> None:
        super().__init__(project, pool, channel)
        self.policies: dict[str, Policy] = {}
        self.verdicts: dict[str, SurveyLine] = {}
        self.costs: dict[str, Cost] = {}
        self.notices: list[str] = []
        positions = {entry.key: position for position, entry in enumerate(self.entries)}
        for agent in agents:
            codes, _, self.costs[agent], _ = self.column(agent)
            self.verdicts[agent] = SurveyLine(positions, codes)
            builder, _ = self._builder(agent, ())
            self.policies[agent] = builder.policy
            self.notices += [builder.missing_notice] if builder.missing else []


def survey(
    project: Project, pool: Pool, channel: str | None = None, agents: Iterable[str] | None = None
) -> Survey:
    return Survey(project, pool, channel, project.agent_ids if agents is None else agents)


def wanted_servers(
    project: Project, channel: str | None = None, agents: Iterable[str] | None = None
) -> list[ServerSpec]:
    """The servers that at least one of the agents can use. No other is started, even to look."""
    wanted: dict[tuple[str, str, object], ServerSpec] = {}
    for agent in project.agent_ids if agents is None else agents:
        for name, spec in project.usable_servers(project.policy(agent, channel)).items():
            wanted.setdefault((name, spec.source, spec.owner), spec)
    return list(wanted.values())


def estimate_tokens(text: str) -> int:
    return -(-len(text) // CHARACTERS_PER_TOKEN)


def _offered(servers: Iterable[Server]) -> Json:
    offered = (pins.definitions(server.name, server.catalog) for server in servers)
    return {key: definition for each in offered for key, definition in each.items()}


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
