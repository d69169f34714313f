"""What a change does to delegates, beyond what it does to each agent alone.

A delegate's verdict is the strictest of its own and its delegators'. So if no agent is wider alone,
a chain can be wider in only two ways: a delegator's layers are dropped, or they loosen on a server
that is private to the delegate, which the delegator could never use itself.
"""

from collections import deque
from collections.abc import Callable, Iterator
from copy import copy

from gatelist.analysis.diff.changes import NotedChange
from gatelist.analysis.proof.verdicts import Model
from gatelist.policy.patterns import match_any
from gatelist.policy.policy import Policy

MAX_DELEGATES_SHOWN = 3


def _independent(policy: Policy) -> tuple[str, ...]:
    return policy.layers[-1].independent.written


def newly_independent(model: Model, old: Policy, new: Policy) -> Iterator[NotedChange]:
    before, agents = _independent(old), model.agents
    for index, pattern in enumerate(_independent(new)):
        if pattern in before:
            continue
        more = model.formulas.all_of(agents.valid, agents.named([pattern]), -agents.named(before))
        if not model.solver.impossible(more):
            source = new.layers[-1].locate("agents", "independent", index)
            yield NotedChange(f"'{pattern}' is a new independent delegate of {new.agent}", source)


def freed_delegates(old: Policy, new: Policy) -> list[str]:
    """Some of the agents that the delegator's limits no longer bind."""
    if _independent(old) == _independent(new):
        return []
    freed = [
        agent
        for agent in new.profiles.agents
        if agent in old.profiles.agents
        and match_any(agent, _independent(new))
        and not match_any(agent, _independent(old))
    ]
    return freed[:MAX_DELEGATES_SHOWN]


def bound_by(delegator: Policy, delegate: Policy) -> Policy:
    """The delegate under the delegator's layers, through any chain at all."""
    bound = copy(delegate)
    bound.layers = (*delegator.layers, *delegate.layers)
    return bound


def route(policy_of: Callable[[str], Policy], agents: list[str], start: str, end: str) -> list[str]:
    """The shortest `via` that leaves `end` under the layers of `start`. Empty if there is none."""
    unseen = [agent for agent in agents if agent != start]
    first, pending = policy_of(start), deque([[start]])
    while pending:
        via = pending.popleft()
        policy = policy_of(via[-1])
        for agent in list(unseen):
            freed = len(via) == 1 and match_any(agent, _independent(policy))
            # The layers of `start` bind every later link as well.
            if freed or any(each.decide(f"agents:{agent}").denied for each in (first, policy)):
                continue
            if agent == end:
                return via
            unseen.remove(agent)
            pending.append([*via, agent])
    return []
