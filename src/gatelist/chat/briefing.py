"""Gets an agent ready for a turn: its servers, its tools and its system prompt."""

import logging

from gatelist.adapters.gate import Gate
from gatelist.chat import frames, skills
from gatelist.chat.toolbox import Toolbox
from gatelist.chat.turn import Turn
from gatelist.policy.errors import GatelistError
from gatelist.policy.request import Request
from gatelist.tools.skill_tool import SkillError


async def equip(turn: Turn, gate: Gate) -> Toolbox:
    """Tells the person of each server that is not there. Raises for `on_missing: refuse`."""
    view = await turn.servers.view(gate.project, gate.policy)
    gate.guard.builder = view.builder
    for server in view.servers.values():
        if server.error:
            turn.emit(frames.fault("server", server.error))
    if view.missing:
        logging.getLogger("gatelist.chat").warning("%s", view.missing_notice)
        for pattern in view.missing:
            server_key = f"mcp:{pattern.partition('/')[0]}/"
            gate.guard.refuse(Request(server_key).refused(view.missing_notice))
        if gate.policy.on_missing == "refuse":
            raise GatelistError(f"The turn is refused. {view.missing_notice}")
        turn.emit(frames.system(f"[warning] {view.missing_notice}"))
    return Toolbox(gate, view, turn.wanted)


async def instructions(turn: Turn, toolbox: Toolbox) -> str:
    gate, view = toolbox.gate, toolbox.view
    spec = gate.policy.spec
    parts = [spec.prompt or f"You are {spec.name or gate.policy.agent}. {spec.description}".strip()]
    if toolbox.definitions:
        parts.append(
            f"Relative paths start at {gate.project.root}. A policy checks every tool call. "
            "If it refuses one, say so, and do not look for a way round it."
        )
    if view.missing:
        parts.append(f"{view.missing_notice} Tell the user so, and do not make up results.")
    in_use = {view.tools[name].server.name for name in toolbox.definitions if name in view.tools}
    parts += [
        f'<server name="{server}">\n{text}\n</server>'
        for server, text in view.builder.scrubbed_listing(view.instructions).items()
        if server in in_use
    ]
    for name in skills.preloaded(gate):
        try:
            parts.append(await skills.expand(gate, name))
        except SkillError as error:
            turn.emit(frames.system(f"[warning] skill {name} is not preloaded: {error}"))
    return "\n\n".join(parts)
