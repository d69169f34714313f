"""Skills that reach the model without its asking: `/skill X`, and a profile's `preload`."""

from gatelist.adapters.gate import Gate
from gatelist.policy.patterns import match_any
from gatelist.tools.skill_tool import SkillError, SkillTool


async def expand(gate: Gate, typed: str, task: str = "") -> str:
    """The skill's text, once the gate has allowed it. Raises SkillError."""
    skills = SkillTool(gate.project, gate.policy)
    request = skills.request({"name": typed})._replace(by_person=True)
    decision = await gate.guard.check(request, asker=gate.ask if gate.has_asker else None)
    if not decision.allowed:
        raise SkillError(decision.reason)
    text = skills.expand(request.key, task)
    return await gate.guard.after(request.key, request.arguments, text)


def preloaded(gate: Gate) -> list[str]:
    """The names that `preload` lists, in the agent's profile and in those that it extends."""
    own = gate.policy.stack.own
    written = [name for layer in own for name in layer.data["skills"].get("preload", ())]
    visible = [skill.name for skill in SkillTool(gate.project, gate.policy).skills]
    names = (
        name
        for pattern in written
        for name in [each for each in visible if match_any(each, pattern)] or [pattern]
    )
    return list(dict.fromkeys(names))


def describe(gate: Gate) -> str:
    """The answer to `/skills`."""
    catalogue = SkillTool(gate.project, gate.policy).catalogue()
    agent = gate.policy.agent
    return f"Skills of {agent}:\n{catalogue}" if catalogue else f"{agent} has no skills."
