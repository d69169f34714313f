"""Skills that reach the model without its asking: `/skill X`, and a profile's `preload`."""

from gatelist.adapters.gate import Gate, Tool
from gatelist.policy.patterns import match_any
from gatelist.tools.skill_tool import SkillError, SkillTool


async def expand(gate: Gate, typed: str, request: str = "") -> str:
    """The skill's text, once the gate has allowed it. Raises SkillError."""
    skills = SkillTool(gate.project, gate.policy)
    key, skill = skills.find(typed)
    tool, arguments = Tool("skill", key), {"name": typed}
    if skill is None:
        raise SkillError(gate.refuse(tool, arguments, skills.unknown(typed)).reason)
    decision = await gate.check(tool, {"name": skill.name})
    if not decision.allowed:
        raise SkillError(decision.reason)
    text = skills.expand(skill, request)
    await gate.guard.after(key, {"name": skill.name}, text)
    return text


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
