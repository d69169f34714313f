"""Makes each witness hold in the two versions as they are, apart from the stage that they share."""

from gatelist.analysis.diff.changes import NotedChange
from gatelist.analysis.diff.result import AgentResult, Viewpoint
from gatelist.analysis.proof.widenings import Widening
from gatelist.project import Project


def replayable(answer: AgentResult, old: Project, new: Project) -> AgentResult:
    scope = answer.scope
    if not answer.widenings or scope.agent not in old.agent_ids:
        return answer
    if scope.channel not in (None, *new.channels):
        first = answer.widenings[0]
        message = f"the channel {scope.channel} is gone, and with it a limit on {first.item.key}"
        change = NotedChange(message, first.old.source)
        return answer._replace(widenings=(), changes=(*answer.changes, change))
    if scope.channel not in (None, *old.channels):
        # A new channel only narrows, so what widens on it also shows on no channel.
        return answer._replace(widenings=())
    widenings = (_with_skill_facts(each, scope, old, new) for each in answer.widenings)
    return answer._replace(widenings=tuple(widenings))


def _with_skill_facts(widening: Widening, scope: Viewpoint, old: Project, new: Project) -> Widening:
    """A version that lacks the skill must be told its frontmatter, if a verdict depends on it."""
    item = widening.item
    namespace, _, name = item.key.partition(":")
    skill = (new.skills.get(name) or old.skills.get(name)) if namespace == "skills" else None
    if skill is None or item.skill:
        return widening
    verdicts = [item.decide(each.policy(*scope), widening.arguments).verdict for each in (old, new)]
    if verdicts == [widening.old.verdict, widening.new.verdict]:
        return widening
    return widening._replace(item=item._replace(skill=(skill.declared_name, skill.category)))
