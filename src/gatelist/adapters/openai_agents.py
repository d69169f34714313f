"""For the OpenAI Agents SDK: `Runner.run(gated(agent, "reviewer"), "...")`.

An MCP server's `name` says which of the policy's servers it is.
"""

import json
import re
from copy import copy
from typing import Any, ClassVar, TypeVar, Unpack, cast

import agents
from agents import Agent, FunctionTool, Handoff, RunContextWrapper, ToolGuardrailFunctionOutput
from agents.sandbox.capabilities import Memory, Skills
from agents.sandbox.capabilities.tools import ExecCommandTool, ViewImageTool, WriteStdinTool
from agents.tool import ToolOriginType, get_function_tool_origin

from gatelist.adapters.gate import Gate, Settings, Tool, refusal_text
from gatelist.policy.errors import GatelistError

__all__ = ["gated"]

_A = TypeVar("_A", bound=Agent[Any])
_HOSTED = (
    agents.WebSearchTool,
    agents.FileSearchTool,
    agents.CodeInterpreterTool,
    agents.ImageGenerationTool,
    agents.ToolSearchTool,
)
_IN_SANDBOX = (ExecCommandTool, ViewImageTool, WriteStdinTool)
# What the SDK calls a server that was given no name.
_UNNAMED = re.compile(r"(stdio|sse|streamable_http): ")
_DELEGATE, _UNGATED = "gatelist_delegate", "gatelist_ungated"


def gated(agent: _A, profile: str | Gate, **settings: Unpack[Settings]) -> _A:
    """A copy of the agent that lists and calls its tools and handoffs through the gate."""
    gate = Gate.of(profile, "openai-agents", settings)
    plain = next(kind for kind in type(agent).__mro__ if not issubclass(kind, _Gated))
    bound = copy(agent)
    # On the class, because the SDK clones an agent from its class and its fields.
    bound.__class__ = type(plain.__name__, (_Gated, plain), {"gate": gate})
    # Now, as a capability may run its own agent even when the run has failed.
    cast(_Gated, bound).refuse_ungated_capabilities()
    cast(_Gated, bound).gate_handoffs()
    return bound


class _Gated(Agent[Any]):
    gate: ClassVar[Gate]
    notice = ""

    async def get_all_tools(self, run_context: RunContextWrapper[Any]) -> list[agents.Tool]:
        if self.mcp_config.get("include_server_in_tool_names"):
            raise GatelistError("include_server_in_tool_names hides the tools' own names.")
        self.refuse_ungated_capabilities()
        offered = await super().get_all_tools(run_context)
        running = (server.name for server in self.mcp_servers)
        tools, self.notice = self.gate.screen(map(self._identify, offered), running)
        self.gate_handoffs()
        self.hooks = _HiddenCalls(self.gate, tools, self.hooks)
        pairs = zip(offered, tools, strict=True)
        return [self._guarded(each, tool) for each, tool in pairs if not tool.refusal]

    async def get_system_prompt(self, run_context: RunContextWrapper[Any]) -> str | None:
        prompt = await super().get_system_prompt(run_context)
        return "\n\n".join(filter(None, (prompt, self.notice))) or None

    def as_tool(self, *args: Any, **kwargs: Any) -> FunctionTool:
        """A gated agent that is given this tool rebuilds it under its own layers."""

        def rebuild(gate: Gate) -> FunctionTool:
            return super(_Gated, gated(self, gate)).as_tool(*args, **kwargs)

        tool = super().as_tool(*args, **kwargs)
        vars(tool)[_DELEGATE] = (self.gate, rebuild)
        return tool

    def gate_handoffs(self) -> None:
        closed = bool(self.notice)
        self.handoffs = [_gated_handoff(self.gate, each, closed) for each in self.handoffs]

    def refuse_ungated_capabilities(self) -> None:
        limits_skills = any(layer.limits_skills for layer in self.gate.policy.layers)
        for each in getattr(self, "capabilities", ()):
            if isinstance(each, Skills) and limits_skills:
                raise GatelistError("The Skills capability would show the skills that are denied.")
            if isinstance(each, Memory) and each.generate is not None:
                raise GatelistError("Memory's own agents would run ungated. Give it generate=None.")

    def _identify(self, tool: agents.Tool) -> Tool:
        if isinstance(tool, _HOSTED):
            return self.gate.hosted_tool(tool.name)
        if not isinstance(tool, FunctionTool):
            return self.gate.withheld(tool.name, "the SDK has no way to check its calls")
        if isinstance(tool, _IN_SANDBOX):
            # Its paths are the sandbox's, which a rule on the project's cannot place.
            return self.gate.hosted_tool(tool.name)
        if _DELEGATE in vars(tool):
            return Tool(tool.name, f"agents:{vars(tool)[_DELEGATE][0].policy.agent}")
        origin = get_function_tool_origin(tool)
        if origin and origin.type is ToolOriginType.AGENT_AS_TOOL:
            return self.gate.withheld(tool.name, "its agent is not gated; use gated(...).as_tool")
        if origin and (server := origin.mcp_server_name) is not None:
            hints = tool.mcp_annotations
            read_only = bool(hints and hints.read_only_hint)
            server = "" if _UNNAMED.match(server) else server
            return self.gate.mcp_tool(tool.name, server, tool.name, read_only)
        return self.gate.tool(tool.name)

    def _guarded(self, offered: agents.Tool, tool: Tool) -> agents.Tool:
        if not isinstance(offered, FunctionTool):
            return offered
        if _DELEGATE in vars(offered):
            delegate, rebuild = vars(offered)[_DELEGATE]
            # What was set on the tool after it was made, such as `needs_approval`, still holds.
            own = {name: value for name, value in vars(offered).items() if name[0] != "_"}
            offered = rebuild(self.gate.delegate(delegate))
            vars(offered).update(own, on_invoke_tool=offered.on_invoke_tool)

        async def before(data: agents.ToolInputGuardrailData) -> ToolGuardrailFunctionOutput:
            decision = await self.gate.check(tool, _parsed(data.context.tool_arguments))
            if decision.allowed:
                return ToolGuardrailFunctionOutput.allow()
            return ToolGuardrailFunctionOutput.reject_content(refusal_text(decision))

        async def after(data: agents.ToolOutputGuardrailData) -> ToolGuardrailFunctionOutput:
            arguments = _parsed(data.context.tool_arguments)
            is_plain = isinstance(data.output, str | dict | list)
            output = data.output if is_plain else str(data.output)
            clean = await self.gate.guard.after(tool.key, arguments, output)
            if clean is output:
                return ToolGuardrailFunctionOutput.allow()
            text = clean if isinstance(clean, str) else json.dumps(clean, default=str)
            return ToolGuardrailFunctionOutput.reject_content(text)

        guarded = copy(offered)
        guarded.tool_input_guardrails = [
            *(guarded.tool_input_guardrails or ()),
            agents.ToolInputGuardrail(before, "gatelist"),
        ]
        guarded.tool_output_guardrails = [
            agents.ToolOutputGuardrail(after, "gatelist"),
            *(guarded.tool_output_guardrails or ()),
        ]
        return guarded


def _gated_handoff(gate: Gate, target: Agent[Any] | Handoff[Any], closed: bool) -> Handoff[Any]:
    """The agent that takes over runs as its own profile, under the layers of this one."""
    target = vars(target).get(_UNGATED, target)
    plain: Handoff[Any] = target if isinstance(target, Handoff) else agents.handoff(target)
    profile = target.gate.policy.agent if isinstance(target, _Gated) else plain.agent_name
    if (key := gate.tool(plain.tool_name).key).startswith("agents:"):
        profile = key.removeprefix("agents:")
    tool = Tool(plain.tool_name, f"agents:{profile}")
    if profile not in gate.project.agent_ids:
        tool = gate.withheld(plain.tool_name, f"the policy has no agent '{profile}'")

    async def hand_off(context: RunContextWrapper[Any], arguments: str) -> Agent[Any]:
        decision = await gate.check(tool, _parsed(arguments))
        if not decision.allowed:
            raise GatelistError(refusal_text(decision))
        agent = await plain.on_invoke_handoff(context, arguments)
        return gated(agent, gate.delegate(agent.gate if isinstance(agent, _Gated) else profile))

    guarded = copy(plain)
    guarded.on_invoke_handoff = hand_off
    if closed or gate.listed(tool).refusal:
        guarded.is_enabled = False
    vars(guarded)[_UNGATED] = target
    return guarded


class _HiddenCalls(agents.AgentHooks[Any]):
    """Logs a call of a hidden tool, which the SDK turns down before any guardrail."""

    def __init__(self, gate: Gate, tools: list[Tool], own: agents.AgentHooks[Any] | None) -> None:
        self._gate = gate
        self._hidden = {tool.name: tool for tool in tools if tool.refusal}
        self._own: Any = own._own if isinstance(own, _HiddenCalls) else own or agents.AgentHooks()
        for name in dir(self._own):
            if name.startswith("on_") and name != "on_llm_end":
                setattr(self, name, getattr(self._own, name))

    async def on_llm_end(self, context: Any, agent: Any, response: agents.ModelResponse) -> None:
        for item in response.output:
            if item.type == "function_call" and item.name in self._hidden:
                self._gate.refuse(self._hidden[item.name], _parsed(item.arguments))
        await self._own.on_llm_end(context, agent, response)


def _parsed(arguments: str | None) -> Any:
    try:
        return json.loads(arguments or "{}")
    except ValueError:
        return None
