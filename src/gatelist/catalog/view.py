"""What one agent has of the servers that run: named, pinned, and put through its policy."""

from collections import Counter
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from functools import cached_property
from typing import NamedTuple

from gatelist.catalog import pins
from gatelist.catalog.aliases import Aliases
from gatelist.catalog.resources import ResourceGate
from gatelist.mcp.pool import Pool
from gatelist.mcp.server import Server, State
from gatelist.mcp.wire import Json, miscased, object_at, says_read_only
from gatelist.policy.decision import Decision, Verdict
from gatelist.policy.keys import instructions_key, mcp_tool_key, prompt_key, resource_key
from gatelist.policy.policy import Policy
from gatelist.project import Project


class Offer(NamedTuple):
    """One item of a server. `decision` is the listing's: if it denies, so must every call."""

    alias: str
    server: Server
    name: str
    key: str
    definition: Json
    read_only: bool
    decision: Decision

    def miscased(self, arguments: Iterable[str]) -> str | None:
        return miscased(arguments, object_at(self.definition, "inputSchema", "properties"))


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
        found = (pool.find(spec) for spec in project.usable_servers(policy).values())
        self.servers = {server.name: server for server in found if server}
        self.missing = policy.missing_servers(
            name for name, server in self.servers.items() if server.state is State.RUNNING
        )
        self.held = self._held(pins.read_lock(project.lock_file) if lock is None else lock)
        self.all_tools = self._named(self._tools(), own_tools)
        self.all_prompts = self._named(self._prompts(), own_prompts)
        self.tools = _visible(self.all_tools)
        self.prompts = _visible(self.all_prompts)
        self.instructions = {
            name: server.catalog.instructions
            for name, server in self.servers.items()
            if server.catalog.instructions and not self._decide(instructions_key(name)).denied
        }
        self.gates = [ResourceGate(policy, server) for server in self.servers.values()]

    @property
    def missing_notice(self) -> str:
        """What the log, the user and the model are told while a required server is missing."""
        patterns = ", ".join(f"'{pattern}'" for pattern in self.missing)
        agent = self.policy.agent
        return (
            f"Agent '{agent}' has no tools, as no running server matches its required {patterns}."
        )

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

    def gate_for(self, uri: str) -> ResourceGate | None:
        """That of the server whose resource this is. Of equals, one that the agent may read."""
        claims = {gate: gate.claim(uri) for gate in self.gates}
        best = max(claims.values(), default=0)
        if not best:
            return None
        rivals = [gate for gate, claim in claims.items() if claim == best]
        return next((gate for gate in rivals[:-1] if not gate.decide(uri).denied), rivals[-1])

    def _held(self, lock: Mapping[str, pins.Definitions]) -> dict[str, pins.PinChange]:
        held = {}
        for name, server in self.servers.items():
            pinned = lock.get(pins.pin_name(self.project, self.policy.agent, server.spec))
            if pinned is not None:
                changes = pins.changes(pinned, pins.definitions(name, server.catalog))
                held.update({change.key: change for change in changes if change.new is not None})
        return held

    def _decide(self, key: str, read_only: bool = False) -> Decision:
        decision = self.policy.decide(key, read_only=read_only)
        if change := self.held.get(key):
            what = "is new" if change.kind == "new" else "has changed"
            reason = f"{key} {what} since its server was pinned. Review it with 'gatelist pin'."
            return decision.overruled(
                "pin", Verdict.DENY, reason, f"{self.project.lock_file.name}:1"
            )
        return decision

    def _tools(self) -> Iterable[Offer]:
        for server in self.servers.values():
            for tool in server.catalog.tools:
                key = mcp_tool_key(server.name, tool["name"])
                read_only = says_read_only(tool)
                decision = self._decide(key, read_only)
                if self.missing:
                    decision = decision.overruled("required", Verdict.DENY, self.missing_notice)
                yield self._offer(server, key, tool, read_only, decision)

    def _prompts(self) -> Iterable[Offer]:
        for server in self.servers.values():
            for prompt in server.catalog.prompts:
                key = prompt_key(server.name, prompt["name"])
                yield self._offer(server, key, prompt, False, self._decide(key))

    def _offer(
        self, server: Server, key: str, definition: Json, read_only: bool, decision: Decision
    ) -> Offer:
        name = definition["name"]
        alias = self._aliases.of(server.name, name)
        return Offer(alias, server, name, key, definition, read_only, decision)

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
