"""One agent's tools for one turn: which there are, the key of each call, and how each runs."""

import json
from collections.abc import Awaitable, Callable, Mapping
from typing import Any, NamedTuple

from gatelist.adapters.gate import Gate, Tool
from gatelist.catalog import on_demand
from gatelist.catalog.definitions import repaired_tool
from gatelist.catalog.view import AgentView
from gatelist.mcp.server import State
from gatelist.mcp.wire import Json
from gatelist.policy.errors import GatelistError
from gatelist.policy.patterns import match_any
from gatelist.policy.resolve import Wanted
from gatelist.tools import skill_tool
from gatelist.tools.native import TOOLS
from gatelist.tools.skill_tool import SkillTool

DELEGATE = "delegate"
MAX_DELEGATION_DEPTH = 5
MAX_RESULT_LENGTH = 100_000

Arguments = Mapping[str, Any]
Delegate = Callable[[Gate, str], Awaitable[str]]


class _Candidate(NamedTuple):
    """What `resolve_tools` reads of a tool."""

    name: str
    server: str = ""
    read_only: bool = False
    alias: str = ""


class Toolbox:
    """`definitions` are the MCP-style tools that the model is shown."""

    def __init__(self, gate: Gate, view: AgentView, wanted: Wanted) -> None:
        self.gate = gate
        self.view = view
        self._names = None if isinstance(wanted, Mapping) else wanted
        # Asked as well as the agent's own policy, and so it can only narrow.
        self._narrowed = gate.policy.with_tools(wanted) if isinstance(wanted, Mapping) else None
        self._skills = SkillTool(gate.project, gate.policy)
        self._delegates = self._possible_delegates()
        self._on_demand: dict[str, Json] = {}
        self._index: Any = None
        self.definitions = {
            name: definition
            for name, definition in self._definitions().items()
            if not self.tool(name).refusal
        }
        self._on_demand = {
            a: self.definitions.pop(a) for a in view.on_demand if a in self.definitions
        }
        if servers := [view.tools[alias].server.name for alias in self._on_demand]:
            self.definitions |= {each["name"]: each for each in on_demand.definitions(servers)}

    def tool(self, name: str, arguments: Arguments | None = None) -> Tool:
        """What a call is to the policy. With no arguments, the loosest that one could be."""
        if self.is_stand_in(name):
            return self._standing_in(name, arguments)
        tool = self.gate.listed(self._identify(name, arguments))
        if self._names is not None and not match_any(name, self._names):
            return tool.refused("it is not among the tools chosen for this turn")
        if self._narrowed:
            decision = self._narrowed.decide(tool.key, arguments, read_only=tool.read_only)
            if decision.denied:
                return tool.refused(f"with the tools chosen for this turn, {decision.reason}")
        return tool

    def is_stand_in(self, name: str) -> bool:
        return name in (on_demand.SEARCH, on_demand.CALL) and bool(self._on_demand)

    def _standing_in(self, name: str, arguments: Arguments | None) -> Tool:
        """In a listing, the two stand or fall with the tools that they lead to."""
        if name == on_demand.SEARCH or arguments is None:
            return self.tool(next(iter(self._on_demand)))._replace(name=name)
        try:
            target, own = on_demand.called(arguments)
        except on_demand.Misuse as misuse:
            return Tool(name, f"tools:{name}", refusal=str(misuse))
        if target not in self.view.all_tools or target in self.view.app_tools:
            return Tool(name, f"tools:{target[:200]}", refusal="there is no such tool")
        return self.tool(target, own)._replace(inside="arguments")

    def _search(self, arguments: Arguments) -> str:
        from gatelist.catalog.ranking import Index

        usable = self._on_demand | {
            a: d for a, d in self.definitions.items() if a in self.view.tools
        }
        self._index = self._index or Index(usable)
        found = self._index.best(*on_demand.searched_for(arguments))
        tools = [{**usable[alias], "name": alias} for alias in found]
        return json.dumps({"tools": tools}) if tools else on_demand.NOTHING_FOUND

    async def run(self, name: str, arguments: Arguments, delegate: Delegate) -> str:
        """Make an allowed call of a tool that is not native. Raises GatelistError."""
        if self.is_stand_in(name):
            if name == on_demand.SEARCH:
                return self._search(arguments)
            name, arguments = on_demand.called(arguments)
        if name == skill_tool.TOOL_NAME:
            return self._skills.load(self._skills.request(arguments))
        if name == DELEGATE:
            return await delegate(self.gate.delegate(arguments["agent"]), arguments["task"])
        offer = self.view.all_tools[name]
        await offer.server.ready()
        if offer.server.state is not State.RUNNING:
            # Why it did not start may quote a secret, which the model must not get.
            raise GatelistError(f"server '{offer.server.name}' is not running.")
        if not self.view.still_holds(offer):
            raise GatelistError(f"{offer.key} has changed since it was listed.")
        call = {"name": offer.name, "arguments": dict(arguments)}
        result = await offer.server.request("tools/call", call)
        # Before it is cut, which could split a secret.
        text = _text_of(self.gate.guard.redacted(result))
        if result.get("isError"):
            raise GatelistError(text)
        return text

    def describe(self) -> str:
        """The answer to `/tools`."""
        agent = self.gate.policy.agent
        if not self.definitions:
            return f"{agent} has no tools."
        lines = [f"Tools of {agent}:"]
        for name, definition in self.definitions.items():
            summary = " ".join(str(definition.get("description") or "").split())
            lines.append(f"- {name}: {summary.partition('. ')[0][:100]}".rstrip(": ."))
        return "\n".join(lines)

    def _definitions(self) -> dict[str, Json]:
        known = {name: tool.definition() for name, tool in TOOLS.items()}
        candidates = [_Candidate(name, alias=name) for name in TOOLS]
        for alias, offer in self.view.tools.items():
            known[alias] = repaired_tool(offer.definition)
            server = offer.server.name
            candidates.append(_Candidate(f"{server}__{offer.name}", server, offer.read_only, alias))
        # A server that has no tools still meets a `required`. No tool passes under an empty name.
        candidates += [_Candidate("", server) for server in self.view.servers]
        resolved = self.gate.policy.resolve_tools(candidates) or []
        definitions = {each.alias: known[each.alias] for each in resolved}
        if skills := self._skills.definition():
            definitions[skill_tool.TOOL_NAME] = skills
        if self._delegates:
            definitions[DELEGATE] = self._delegate_definition()
        return {name: self.view.builder.scrubbed_listing(d) for name, d in definitions.items()}

    def _identify(self, name: str, arguments: Arguments | None) -> Tool:
        if name == skill_tool.TOOL_NAME:
            return self._skill(arguments)
        if name == DELEGATE:
            return self._delegation(arguments)
        if offer := self.view.all_tools.get(name):
            return Tool(name, offer.key, offer.read_only)
        return self.gate.tool(name)

    def _skill(self, arguments: Arguments | None) -> Tool:
        name = skill_tool.TOOL_NAME
        if arguments is None:
            return Tool(name, self._skills.for_model[0].key)
        request = self._skills.request(arguments)
        if request.refusal is None:
            return Tool(name, request.key)
        decision = self.gate.guard.decide(request)
        return Tool(name, request.key).refused(decision.reason, decision.source)

    def _delegation(self, arguments: Arguments | None) -> Tool:
        if arguments is None:
            return Tool(DELEGATE, f"agents:{self._delegates[0]}")
        agent, task = arguments.get("agent"), arguments.get("task")
        if not all(each and isinstance(each, str) for each in (agent, task)):
            return Tool(DELEGATE, f"tools:{DELEGATE}", refusal="'agent' and 'task' must be text")
        tool = self.gate.listed(Tool(DELEGATE, f"agents:{agent}"))
        return tool if agent in self._delegates else tool.refused("it cannot be delegated to")

    def _possible_delegates(self) -> list[str]:
        policy = self.gate.policy
        if len(policy.via) >= MAX_DELEGATION_DEPTH:
            return []
        return [
            agent
            for agent in self.gate.project.agent_ids
            if agent not in (*policy.via, policy.agent)
            and not policy.decide(f"agents:{agent}").denied
        ]

    def _delegate_definition(self) -> Json:
        specs = [self.gate.project.agents[agent] for agent in self._delegates]
        lines = (
            f"- {agent}: {spec.description or spec.name}".rstrip(": ")
            for agent, spec in zip(self._delegates, specs, strict=True)
        )
        return {
            "description": "Hand a task to another agent, and get its answer. It sees nothing of "
            "this conversation, so say all that it needs.\n\nAgents:\n" + "\n".join(lines),
            "inputSchema": {
                "type": "object",
                "properties": {
                    "agent": {"type": "string", "enum": self._delegates},
                    "task": {"type": "string"},
                },
                "required": ["agent", "task"],
            },
        }


def _text_of(result: Json) -> str:
    """An MCP tool's result for a model that reads text."""
    content = result.get("content")
    text = "\n".join(map(_block_text, content if isinstance(content, list) else ()))
    if not text and "structuredContent" in result:
        text = json.dumps(result["structuredContent"], ensure_ascii=False)
    if len(text) > MAX_RESULT_LENGTH:
        return f"{text[:MAX_RESULT_LENGTH]}\n[cut: the result has {len(text)} characters]"
    return text


def _block_text(block: object) -> str:
    match block:
        case {"text": str(text)} | {"resource": {"text": str(text)}}:
            return text
        case {"type": "resource_link", "uri": str(uri)}:
            return uri
        case {"type": str(kind)}:
            return f"[{kind} left out]"
    return ""
