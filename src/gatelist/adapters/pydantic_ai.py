"""For pydantic-ai: `Agent(model, tools=[...], capabilities=[Gatelist("reviewer")])`."""

from collections.abc import Awaitable, Callable, Collection, Mapping
from copy import copy
from dataclasses import dataclass, replace
from typing import Any, Self, Unpack

from pydantic_ai import RunContext, ToolDefinition
from pydantic_ai.capabilities import AbstractCapability, CapabilityOrdering
from pydantic_ai.exceptions import ToolFailed, ToolFailedError, ToolRetryError
from pydantic_ai.messages import InstructionPart, ModelResponse, ToolCallPart
from pydantic_ai.models import ModelRequestContext
from pydantic_ai.native_tools import AbstractNativeTool, MCPServerTool
from pydantic_ai.toolsets import AbstractToolset, FunctionToolset, ToolsetTool, WrapperToolset
from pydantic_core import to_jsonable_python

from gatelist.adapters.gate import Gate, Settings, Tool, refusal_text
from gatelist.policy.decision import Decision
from gatelist.policy.keys import instructions_key

__all__ = ["Gatelist"]

_ORIGIN = "gatelist_origin"
Context = RunContext[Any]


class Gatelist(AbstractCapability[Any]):
    """Hides the tools that the agent may not use, and checks each call before it runs."""

    def __init__(self, agent: str | Gate, **settings: Unpack[Settings]) -> None:
        self.gate = Gate.of(agent, "pydantic-ai", settings)
        self._running: Collection[str] = ()
        self._tools: dict[str, Tool] = {}
        self._notice = ""

    def server(self, name: str, toolset: AbstractToolset[Any]) -> AbstractToolset[Any]:
        """Say which of the policy's servers an MCP toolset is. Prefix or rename it afterwards."""
        if not self.gate.policy.may_use_server(name):
            return FunctionToolset()
        return _Server(
            toolset, name, not self.gate.listed(Tool(name, instructions_key(name))).refusal
        )

    @classmethod
    def get_serialization_name(cls) -> None:
        return None

    def get_ordering(self) -> CapabilityOrdering:
        # Last, to see the arguments as the other capabilities leave them.
        return CapabilityOrdering(position="innermost")

    async def for_run(self, ctx: Context) -> Self:
        return copy(self)

    async def prepare_tools(
        self, ctx: Context, tool_defs: list[ToolDefinition]
    ) -> list[ToolDefinition]:
        tools, self._notice = self.gate.screen(map(self._identify, tool_defs), self._running)
        self._tools = {tool.name: tool for tool in tools}
        return [each for each in tool_defs if not self._tools[each.name].refusal]

    async def before_model_request(
        self, ctx: Context, request_context: ModelRequestContext
    ) -> ModelRequestContext:
        asked = request_context.model_request_parameters
        changed = replace(asked, native_tools=list(filter(self._may_host, asked.native_tools)))
        if self._notice:
            notice = InstructionPart(self._notice, dynamic=True)
            changed.instruction_parts = [*(asked.instruction_parts or ()), notice]
        request_context.model_request_parameters = changed
        return request_context

    async def after_model_request(
        self, ctx: Context, *, request_context: ModelRequestContext, response: ModelResponse
    ) -> ModelResponse:
        """The framework turns down a call of a hidden tool before any hook could log it."""
        asked = request_context.model_request_parameters
        offered = {each.name for each in (*asked.function_tools, *asked.output_tools)}
        for call in response.tool_calls:
            if call.tool_name not in offered:
                arguments = call.args_as_dict()
                tool = self._called(call.tool_name, arguments)
                self._decided(call, self.gate.refuse(tool, arguments))
        return response

    async def after_tool_validate(
        self, ctx: Context, *, call: ToolCallPart, tool_def: ToolDefinition, args: dict[str, Any]
    ) -> dict[str, Any]:
        if tool_def.kind == "external":  # the application runs it, past every later hook
            await self._check(call, tool_def, args)
        return args

    async def before_tool_execute(
        self, ctx: Context, *, call: ToolCallPart, tool_def: ToolDefinition, args: dict[str, Any]
    ) -> dict[str, Any]:
        await self._check(call, tool_def, args)
        return args

    async def after_tool_execute(
        self,
        ctx: Context,
        *,
        call: ToolCallPart,
        tool_def: ToolDefinition,
        args: dict[str, Any],
        result: Any,
    ) -> Any:
        return await self._finish(call, _as_json(tool_def, args), result)

    async def wrap_tool_execute(
        self,
        ctx: Context,
        *,
        call: ToolCallPart,
        tool_def: ToolDefinition,
        args: dict[str, Any],
        handler: Callable[[dict[str, Any]], Awaitable[Any]],
    ) -> Any:
        try:
            return await handler(args)
        except (ToolFailedError, ToolRetryError) as error:
            part = error.tool_failed if isinstance(error, ToolFailedError) else error.tool_retry
            part.content = await self._finish(call, _as_json(tool_def, args), part.content)
            raise

    async def _check(self, call: ToolCallPart, tool_def: ToolDefinition, args: Any) -> None:
        arguments = _as_json(tool_def, args)
        # Another capability may have added the tool after the list was screened.
        added = self._identify(tool_def)
        self._tools.setdefault(added.name, added.refused(self._notice) if self._notice else added)
        decision = await self.gate.check(self._called(call.tool_name, arguments), arguments)
        self._decided(call, decision)
        if not decision.allowed:
            raise ToolFailed(refusal_text(decision))

    async def _finish(self, call: ToolCallPart, arguments: Any, result: Any) -> Any:
        """A result that holds a secret is given as its JSON, with the mask."""
        request, guard = self._called(call.tool_name, arguments).request(arguments), self.gate.guard
        key, arguments = request.key, request.arguments
        if not (guard.has_after_hooks(key) or guard.builder.redactor):
            return result
        plain = to_jsonable_python(result, fallback=str, bytes_mode="base64")
        clean = await guard.after(key, arguments, plain)
        return result if clean is plain else clean

    def _identify(self, tool_def: ToolDefinition) -> Tool:
        metadata = tool_def.metadata or {}
        # MCPToolset gives each of its tools these two entries.
        if _ORIGIN not in metadata and not {"meta", "annotations"} <= metadata.keys():
            return self.gate.tool(tool_def.name)
        server, own_name = metadata.get(_ORIGIN, ("", ""))
        read_only = bool(tool_def.annotations and tool_def.annotations.read_only)
        return self.gate.mcp_tool(tool_def.name, server, own_name, read_only)

    def _called(self, name: str, arguments: Mapping[str, Any]) -> Tool:
        return self._tools.get(name) or self.gate.tool(name)

    def _decided(self, call: ToolCallPart, decision: Decision) -> None:
        """Hears of each call's final decision."""

    def _may_host(self, native: AbstractNativeTool) -> bool:
        if isinstance(native, MCPServerTool):
            tool = self.gate.withheld(native.kind, "the provider would call the server unseen")
        else:
            tool = self.gate.listed(self.gate.hosted_tool(native.kind))
        return not (tool.refusal or self._notice)


@dataclass
class _Server(WrapperToolset[Any]):
    server: str
    gives_instructions: bool

    async def get_tools(self, ctx: Context) -> dict[str, ToolsetTool[Any]]:
        tools = await super().get_tools(ctx)
        return {name: self._marked(name, tool) for name, tool in tools.items()}

    async def get_instructions(self, ctx: Context) -> Any:
        return await super().get_instructions(ctx) if self.gives_instructions else None

    def _marked(self, name: str, tool: ToolsetTool[Any]) -> ToolsetTool[Any]:
        metadata = {**(tool.tool_def.metadata or {}), _ORIGIN: (self.server, name)}
        return replace(tool, tool_def=replace(tool.tool_def, metadata=metadata))


def _as_json(tool_def: ToolDefinition, args: Any) -> Any:
    """The validated arguments, defaults included, in the shape that the model was shown."""
    plain = to_jsonable_python(args, fallback=str)
    if isinstance(plain, dict) and len(plain) == 1:
        ((name, value),) = plain.items()
        # A function whose one parameter is a model shows that model's fields as its own.
        if not isinstance(args[name], dict) and isinstance(value, dict):
            return plain if name in tool_def.parameters_json_schema.get("properties", ()) else value
    return plain
