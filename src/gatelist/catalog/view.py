"""What one agent has of the servers that run: named, pinned, and put through its policy."""

from collections import Counter
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from functools import cached_property
from typing import TYPE_CHECKING, NamedTuple

from gatelist.catalog import apps, on_demand, pins
from gatelist.catalog.aliases import Aliases
from gatelist.catalog.requests import RequestBuilder, says_read_only
from gatelist.catalog.resources import ResourceGate
from gatelist.mcp.pool import Pool
from gatelist.mcp.server import Server
from gatelist.mcp.wire import Json
from gatelist.policy.decision import Decision
from gatelist.policy.keys import instructions_key, mcp_tool_key, prompt_key, resource_key
from gatelist.policy.patterns import match_any
from gatelist.policy.policy import Policy
from gatelist.policy.request import Request
from gatelist.project import Project

if TYPE_CHECKING:
    from gatelist.catalog.ranking import Index


class Offer(NamedTuple):
    """One item of a server. `decision` is the listing's: if it denies, so must every call."""

    alias: str
    server: Server
    name: str
    key: str
    definition: Json
    read_only: bool
    decision: Decision

    def request(self, arguments: Json) -> Request:
        return Request(self.key, arguments, None, self.read_only)


class AgentView:
    """A snapshot: make another when a server or the policy changes.

    With `prefix` off an item keeps its server's name for it, unless that collides with another's or
    with the surface's own. `lock` is the lock file's content, for a caller that has read it.
    """

    def __init__(
        self,
        project: Project,
        policy: Policy,
        pool: Pool,
        *,
        prefix: bool = True,
        own_tools: Collection[str] = (),
        own_prompts: Collection[str] = (),
        lock: Mapping[str, pins.Definitions] | None = None,
    ) -> None:
        self.project = project
        self.policy = policy
        self._prefix = prefix
        self._aliases = Aliases(project.servers_of(policy.agent))
        self._roomy_aliases = Aliases(project.servers_of(policy.agent), roomy=True)
        found = (pool.find(spec) for spec in project.usable_servers(policy).values())
        self.servers = {server.name: server for server in found if server}
        self.builder = RequestBuilder(
            project,
            policy,
            offered={
                key: definition
                for name, server in self.servers.items()
                for key, definition in pins.definitions(name, server.catalog).items()
            },
            running=[name for name, s in self.servers.items() if s.available],
            lock=pins.read_lock(project.lock_file) if lock is None else lock,
        )
        self.missing, self.missing_notice = self.builder.missing, self.builder.missing_notice
        if policy.on_demand.written:
            own_tools = [*own_tools, on_demand.SEARCH, on_demand.CALL]
        self.all_tools = self._named(self._tools(), own_tools)
        self.all_prompts = self._named(self._prompts(), own_prompts)
        self.tools = _visible(self.all_tools)
        # Those that only a server's own page may call, and no model.
        self.app_tools = {
            alias: self.tools.pop(alias)
            for alias, offer in list(self.tools.items())
            if not apps.is_for("model", offer.definition)
        }
        self.prompts = _visible(self.all_prompts)
        self.instructions = {
            name: server.catalog.instructions
            for name, server in self.servers.items()
            if server.catalog.instructions and not self._decide(instructions_key(name)).denied
        }
        self.gates = [ResourceGate(policy, server) for server in self.servers.values()]

    @cached_property
    def resources(self) -> list[Offer]:
        return self._by_uri("resources", "uri", ResourceGate.decide)

    @cached_property
    def templates(self) -> list[Offer]:
        return self._by_uri("templates", "uriTemplate", ResourceGate.decide_template)

    @cached_property
    def skills(self) -> list[Offer]:
        """Those that the servers serve, not the project's own."""
        return self._by_uri("skills", "uri", ResourceGate.decide)

    @cached_property
    def on_demand(self) -> dict[str, Offer]:
        """Those of `tools` that are left out of the list."""
        offers = self.tools.items() if self.policy.on_demand.written else ()
        return {alias: o for alias, o in offers if self.policy.is_on_demand(o.server.name, o.name)}

    @cached_property
    def stand_ins(self) -> list[Json]:
        """The two tools that are listed in their place."""
        servers = [offer.server.name for offer in self.on_demand.values()]
        # A client may list only once, before a slow server has said what it offers.
        named = [pattern.partition("/")[0] for pattern in self.policy.on_demand.written]
        servers += [n for n, s in self.servers.items() if not s.available and match_any(n, named)]
        return on_demand.definitions(servers) if servers else []

    def search(self, query: str, limit: int) -> list[Offer]:
        return [self.tools[alias] for alias in self._index.best(query, limit)]

    @cached_property
    def _index(self) -> "Index":
        from gatelist.catalog.ranking import Index

        return Index({alias: offer.definition for alias, offer in self.tools.items()})

    def find_tool(self, name: str, *, with_apps: bool) -> Offer | None:
        """For a call. A page knows its server's tools by their own names."""
        offer = self.all_tools.get(name) or self._by_roomy_alias.get(name)
        if offer is None:
            return self._by_name_in_app.get(name) if with_apps else None
        return offer if with_apps or offer.alias not in self.app_tools else None

    def still_holds(self, offer: Offer) -> bool:
        """Whether a tool would be judged alike by what its server, perhaps just started, offers."""
        now = pins.definitions(offer.server.name, offer.server.catalog).get(offer.key)
        pinned = self.builder.pins_of(offer.server.name)
        same_hint = now is not None and says_read_only(now) == offer.read_only
        return same_hint and (pinned is None or pinned.get(offer.key) == now)

    @cached_property
    def _by_roomy_alias(self) -> dict[str, Offer]:
        """Programs have these names written into them."""
        offers = self.all_tools.values()
        return {self._roomy_aliases.of(offer.server.name, offer.name): offer for offer in offers}

    @cached_property
    def _by_name_in_app(self) -> dict[str, Offer]:
        """A name that two such servers share is nobody's: nothing says whose page is calling."""
        offers = self.all_tools.values()
        servers = {offer.server for offer in offers if apps.page_of(offer.definition)}
        theirs = [o for o in offers if o.server in servers and apps.is_for("app", o.definition)]
        uses = Counter(offer.name for offer in theirs)
        return {offer.name: offer for offer in theirs if uses[offer.name] == 1}

    def gate_for(self, uri: str) -> ResourceGate | None:
        """That of the server whose resource this is. Of equals, one that the agent may read."""
        claims = {gate: gate.claim(uri) for gate in self.gates}
        best = max(claims.values(), default=0)
        if not best:
            return None
        rivals = [gate for gate, claim in claims.items() if claim == best]
        return next((gate for gate in rivals[:-1] if not gate.decide(uri).denied), rivals[-1])

    @cached_property
    def held(self) -> dict[str, pins.PinChange]:
        """What the servers offer that differs from its pin."""
        return {
            change.key: change
            for name, server in self.servers.items()
            if (pinned := self.builder.pins_of(name)) is not None
            for change in pins.changes(pinned, pins.definitions(name, server.catalog))
            if change.new is not None
        }

    def _decide(self, key: str, read_only: bool = False) -> Decision:
        return self.builder.decide(Request(key, None, None, read_only))

    def _tools(self) -> Iterable[Offer]:
        for server in self.servers.values():
            for tool in server.catalog.tools:
                key = mcp_tool_key(server.name, tool["name"])
                read_only = says_read_only(tool)
                yield self._offer(self._aliases, server, key, tool, read_only)

    def _prompts(self) -> Iterable[Offer]:
        for server in self.servers.values():
            for prompt in server.catalog.prompts:
                key = prompt_key(server.name, prompt["name"])
                yield self._offer(self._roomy_aliases, server, key, prompt, False)

    def _offer(
        self, aliases: Aliases, server: Server, key: str, definition: Json, read_only: bool
    ) -> Offer:
        name = definition["name"]
        alias = aliases.of(server.name, name)
        return Offer(alias, server, name, key, definition, read_only, self._decide(key, read_only))

    def _named(self, offers: Iterable[Offer], reserved: Collection[str]) -> dict[str, Offer]:
        named: dict[str, Offer] = {}
        for offer in offers if self._prefix else _without_prefixes(list(offers), reserved):
            named.setdefault(offer.alias, offer)
        return named

    def _by_uri(
        self, field: str, identity: str, decide: Callable[[ResourceGate, str], Decision]
    ) -> list[Offer]:
        offers: dict[str, Offer] = {}
        for gate in self.gates:
            for definition in getattr(gate.catalog, field):
                uri = definition[identity]
                if uri not in offers and not (decision := decide(gate, uri)).denied:
                    key = resource_key(gate.server.name, uri)
                    offers[uri] = Offer(uri, gate.server, uri, key, definition, True, decision)
        return list(offers.values())


def _visible(offers: Mapping[str, Offer]) -> dict[str, Offer]:
    return {alias: offer for alias, offer in offers.items() if not offer.decision.denied}


def _without_prefixes(offers: Sequence[Offer], reserved: Collection[str]) -> Iterable[Offer]:
    """A hidden item gets a bare name only if it is free, so that calling it is refused aloud."""
    taken = {*reserved, *(offer.alias for offer in offers)}
    seen = Counter(offer.name for offer in offers if not offer.decision.denied)
    every = Counter(offer.name for offer in offers)
    for offer in offers:
        alone = (every if offer.decision.denied else seen)[offer.name] == 1
        yield offer._replace(alias=offer.name) if alone and offer.name not in taken else offer
