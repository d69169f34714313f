"""What holds each agent: its limits, with how much of each is used, and its sandbox. It blocks."""

from gatelist.guard.counting import Counting
from gatelist.mcp.wire import Json
from gatelist.policy.confinement import mode_of
from gatelist.policy.request import Caller
from gatelist.project import Project


def agents(project: Project) -> Json:
    """Each with its sandbox's mode and its limits. Of one for a conversation, no count is given."""
    listed = []
    for agent in project.agents.values():
        policy = project.policy(agent.id)
        counting = Counting(project.state_dir, Caller(agent.id)) if policy.quotas else None
        limits = [
            {
                "on": str(quota.limit.rule),
                "calls": quota.limit.calls,
                "per": quota.limit.per,
                "action": quota.limit.rule.action,
                "source": quota.limit.rule.source,
                "used": counting.used(quota)
                if counting and quota.limit.per != "conversation"
                else None,
            }
            for quota in policy.quotas
            if not quota.observed
        ]
        sandbox, is_observed = mode_of(policy.layers)[0], bool(policy.stack.observed)
        listed.append(
            {
                "id": agent.id,
                "name": agent.name,
                "limits": limits,
                "sandbox": sandbox,
                "observed": is_observed,
            }
        )
    return {"agents": listed}
