"""Compares two versions of a project, or two agents of one, for every channel."""

from collections.abc import Iterable, Iterator, Sequence
from functools import cache, partial

from gatelist.analysis.diff import changes, delegation
from gatelist.analysis.diff.changes import NotedChange, Side
from gatelist.analysis.diff.controls import loosened_controls
from gatelist.analysis.diff.replayable import replayable
from gatelist.analysis.diff.result import AgentResult, Report, Result, Viewpoint, worst
from gatelist.analysis.diff.stage import Stage, refusing
from gatelist.analysis.diff.versions import Version
from gatelist.analysis.diff.wiring import weakened_wiring
from gatelist.analysis.proof.verdicts import Model
from gatelist.analysis.proof.widenings import Comparison, ProofResult, Widening
from gatelist.clients.names import BUILT_IN_AGENTS
from gatelist.policy.policy import Policy
from gatelist.project import Project


def compare_versions(old: Version, new: Version) -> Report:
    if old.is_before_any:
        return _first_policy(old, new)
    differ = _Differ(Stage(old, new))
    before, after = old.project, new.project
    channels = [None, *dict.fromkeys((*after.channels, *before.channels))]
    kept = [agent for agent in after.agent_ids if agent in before.agent_ids]
    answers = [differ.new_agent(agent) for agent in after.agent_ids if agent not in kept]
    answers += differ.answers(
        [(agent, Viewpoint(agent, each)) for agent in kept for each in channels]
    )
    answers += [differ.removed_agent(agent) for agent in before.agent_ids if agent not in kept]
    for channel in channels:
        answers += differ.delegates(kept, channel)
    loosened = [*changes.of_project(old, new), *weakened_wiring(old, new)]
    tightened = any(changes.of_project(new, old)) or any(weakened_wiring(new, old))
    overall: Result = "wider" if loosened else "narrower" if tightened else "same"
    result = worst([overall, *(answer.result for answer in answers)])
    answers = [replayable(each, before, after) for each in _without_repeats(answers)]
    return Report(result, answers, loosened)


def _first_policy(old: Version, new: Version) -> Report:
    """With none, nothing was limited. But a policy runs commands, which a reviewer must see."""
    loosened = list(weakened_wiring(old, new))
    if old.outer:
        message = f"in its folder, this policy takes the place of {old.outer}"
        loosened.append(NotedChange(message, new.project.config.source()))
    answers = [AgentResult(Viewpoint(agent), "narrower") for agent in new.project.agent_ids]
    commands = list(changes.commands_of(new))
    return Report("wider" if loosened else "narrower", answers, loosened, commands)


def compare_agents(project: Project, old: str, new: str) -> Report:
    """Whether the second agent has anything that the first lacks."""
    version = Version(project)
    pairs = [(old, Viewpoint(new, channel)) for channel in (None, *project.channels)]
    answers = _Differ(Stage(version, version)).answers(pairs)
    return Report(worst(answer.result for answer in answers), _without_repeats(answers), [])


class _Differ:
    def __init__(self, stage: Stage) -> None:
        self._stage = stage
        self._model = Model(known_links=True)
        self._old = cache(partial(stage.policy, stage.old))
        self._new = cache(partial(stage.policy, stage.new))

    def _comparison(self, old: Policy, new: Policy) -> Comparison:
        return Comparison(self._model, old, new, self._stage.installed)

    def answers(self, pairs: Sequence[tuple[str, Viewpoint]]) -> list[AgentResult]:
        """Each pair is an agent of the old version, and what stands for it in the new."""
        sides = [
            (
                Side(self._stage.old, self._old(agent, scope.channel)),
                Side(self._stage.new, self._new(scope.agent, scope.channel)),
            )
            for agent, scope in pairs
        ]
        comparisons = [self._comparison(old.policy, new.policy) for old, new in sides]
        return [
            self._answer(scope, old, new, comparison)
            for (_, scope), (old, new), comparison in zip(pairs, sides, comparisons, strict=True)
        ]

    def _answer(
        self, scope: Viewpoint, old: Side, new: Side, comparison: Comparison
    ) -> AgentResult:
        widenings, doubts = comparison.outcome()
        edited = self._stage.skills_let_in(old.policy, new.policy)
        outcome = ProofResult([*edited, *widenings], doubts)
        if answer := _unproved(scope, outcome, self._changes(old, new)):
            return answer
        same = (
            not any(self._changes(new, old, moves=False))
            and not any(self._stage.skills_let_in(new.policy, old.policy))
            and self._comparison(new.policy, old.policy).is_proved_no_wider()
        )
        return AgentResult(scope, "same" if same else "narrower")

    def _changes(self, old: Side, new: Side, *, moves: bool = True) -> Iterator[NotedChange]:
        yield from changes.of_agent(old, new)
        yield from loosened_controls(old.policy, new.policy)
        yield from delegation.newly_independent(self._model, old.policy, new.policy)
        if moves:
            yield from self._stage.skills_moved_in(old.policy, new.policy)

    def new_agent(self, agent: str) -> AgentResult:
        policy = self._new(agent, None)
        nobody = refusing(policy, f"there is no agent '{agent}'")
        widenings = self._comparison(nobody, policy).outcome().widenings
        change = NotedChange(f"the agent {agent} is new", policy.layers[-1].locate())
        return AgentResult(Viewpoint(agent), "wider", tuple(widenings), (change,))

    def removed_agent(self, agent: str) -> AgentResult:
        """A client keeps its own sub-agents, and one with no profile runs as its parent does."""
        project = self._stage.new.project
        parents = (self._new(each, None) for each in project.agent_ids)
        clients = self._stage.hooked_clients
        if any(agent in BUILT_IN_AGENTS[client] for client in clients) or (
            clients and not all(each.decide(f"agents:{agent}").denied for each in parents)
        ):
            message = (
                f"the profile {agent} is gone, so a client's sub-agent of that name is free of it"
            )
            change = NotedChange(message, project.config.profiles.source)
            return AgentResult(Viewpoint(agent), "wider", changes=(change,))
        return AgentResult(Viewpoint(agent), "narrower")

    def delegates(self, agents: list[str], channel: str | None) -> Iterator[AgentResult]:
        profiles = self._stage.new.project.config.profiles.agents
        with_servers = [agent for agent in agents if profiles[agent].data["mcp"].get("servers")]
        for parent in agents:
            old, new = self._old(parent, channel), self._new(parent, channel)
            for delegate in delegation.freed_delegates(old, new):
                scope = Viewpoint(delegate, channel, (parent,))
                if widenings := self._chain(scope).outcome().widenings:
                    yield AgentResult(scope, "wider", tuple(widenings))
            if with_servers and self._on_mcp(old) != self._on_mcp(new):
                for delegate in with_servers:
                    yield from self._private_servers(agents, parent, Viewpoint(delegate, channel))

    def _on_mcp(self, policy: Policy) -> set[object]:
        model, links = self._model, self._model.links(policy)
        return {model.limits(layer, model.mcp, links) for layer in policy.stack.own}

    def _chain(self, scope: Viewpoint) -> Comparison:
        return self._comparison(self._old(*scope), self._new(*scope))

    def _private_servers(
        self, agents: list[str], parent: str, scope: Viewpoint
    ) -> Iterator[AgentResult]:
        delegate, channel, _ = scope
        alone = (self._old(parent, channel), self._new(parent, channel))
        private = self._new(delegate, channel).layers[-1].data["mcp"]["servers"]
        hidden = [name for name in private if any(name in p.around.closed_servers for p in alone)]
        old = delegation.bound_by(alone[0], self._old(delegate, channel))
        new = delegation.bound_by(alone[1], self._new(delegate, channel))
        if not hidden or self._comparison(old, new).on_servers(hidden).is_proved_no_wider():
            return
        via = delegation.route(lambda agent: self._new(agent, channel), agents, parent, delegate)
        if via:
            scope = scope._replace(via=tuple(via))
            widenings = self._chain(scope).on_servers(hidden).outcome().widenings
            doubt = f"{parent} may let {delegate} use more of its private servers"
            outcome = ProofResult(widenings, [] if widenings else [doubt])
            yield from filter(None, [_unproved(scope, outcome, ())])


def _unproved(
    scope: Viewpoint, outcome: ProofResult, found: Iterable[NotedChange]
) -> AgentResult | None:
    """None where nothing is wider."""
    loosened = tuple(dict.fromkeys(found))
    widenings = tuple({_identity(each): each for each in outcome.widenings}.values())
    if not (widenings or loosened or outcome.doubts):
        return None
    result: Result = "wider" if widenings or loosened else "unknown"
    return AgentResult(scope, result, widenings, loosened, tuple(outcome.doubts))


def _identity(widening: Widening) -> str:
    return repr((widening.item, widening.arguments))


def _without_repeats(answers: Sequence[AgentResult]) -> list[AgentResult]:
    plain = {answer.scope: answer for answer in answers if answer.scope.channel is None}
    kept = []
    for answer in answers:
        base = plain.get(answer.scope._replace(channel=None))
        if base and base is not answer:
            known = set(map(_identity, base.widenings))
            answer = answer._replace(
                widenings=tuple(each for each in answer.widenings if _identity(each) not in known),
                changes=tuple(each for each in answer.changes if each not in base.changes),
                doubts=tuple(each for each in answer.doubts if each not in base.doubts),
            )
        kept.append(answer)
    return kept
