"""The agent loop, on pydantic-ai and its adapter. Only a turn that needs a model imports this."""

import asyncio
from collections.abc import AsyncIterable, Mapping, Sequence
from typing import Any

import pydantic_ai
from pydantic_ai import Agent, ToolDefinition, UsageLimits, messages
from pydantic_ai.exceptions import AgentRunError, ToolFailed, UserError
from pydantic_ai.messages import ModelMessage, ModelResponse, ToolCallPart
from pydantic_ai.models import Model, infer_model

from gatelist.adapters.gate import Gate, Tool, refusal_text
from gatelist.adapters.pydantic_ai import Gatelist
from gatelist.catalog.on_demand import SEARCH
from gatelist.chat import failures, history
from gatelist.chat.briefing import equip, instructions
from gatelist.chat.toolbox import Toolbox
from gatelist.chat.turn import Turn
from gatelist.guard.native import call_native
from gatelist.policy.decision import Cause, Decision, Verdict
from gatelist.policy.errors import GatelistError
from gatelist.tools.native import TOOLS

# The banner would land among our output, and it comes with a version check over the network.
pydantic_ai.BANNER_ENABLED = False


class StepLimit(Exception):
    """Ends the whole turn, whichever delegate meets it."""


async def converse(turn: Turn, toolbox: Toolbox, prompt: str) -> None:
    """Run the conversation's own agent, saving each step. Raises GatelistError."""
    earlier = history.restored(await turn.earlier())
    try:
        await _Run(turn, toolbox).answer(prompt, earlier)
    except StepLimit:
        raise GatelistError(
            f"The turn stopped at its limit of {turn.max_steps} steps. Send a message to go on."
        ) from None


def _model(gate: Gate) -> Model:
    """The agent's own, else the project's, else that of the nearest agent that delegated."""
    project, policy = gate.project, gate.policy

    def named_by(agent: str) -> list[str | None]:
        return [layer.data.get("model") for layer in project.config.profiles.lineage(agent)][::-1]

    inherited = [name for agent in reversed(policy.via) for name in named_by(agent)]
    name = next(filter(None, [*named_by(policy.agent), project.model, *inherited]), None)
    if name is None:
        raise GatelistError(
            f"No model is set for agent '{policy.agent}'. "
            f"Add one to {project.file.name}, as 'model: PROVIDER:NAME'."
        )
    if name == "test":  # pydantic-ai's stand-in, which calls every tool and makes up an answer
        raise GatelistError("'test' is not a model. Write PROVIDER:NAME.")
    try:
        return infer_model(name)
    except Exception as error:  # each provider's library has its own error for a missing key
        cause = str(error).partition(" To try Pydantic AI")[0]
        raise GatelistError(f"The model '{name}' cannot be used: {cause}") from error


def _is_cut(response: ModelResponse) -> bool:
    """A stream that breaks off gives no reason of its own, and pydantic-ai then says "stop"."""
    has_reason = "finish_reason" in (response.provider_details or {})
    return not (has_reason and response.finish_reason == "stop") and not response.tool_calls


class _Run(Gatelist):
    """One agent's part of a turn. The adapter checks each call, and the toolbox gives its key."""

    def __init__(self, turn: Turn, toolbox: Toolbox) -> None:
        super().__init__(toolbox.gate)
        self._turn = turn
        self._toolbox = toolbox
        self._running = list(toolbox.view.servers)
        self._decisions: dict[str, Decision] = {}
        self._unfinished_text: list[str] = []
        self._streams = True

    async def answer(self, prompt: str, earlier: Sequence[ModelMessage] = ()) -> str:
        model = await asyncio.to_thread(_model, self.gate)  # it imports the provider's library
        agent = Agent(
            model,
            instructions=await instructions(self._turn, self._toolbox),
            name=self.gate.policy.agent,
            tools=[self._tool(*each) for each in self._toolbox.definitions.items()],
            capabilities=[self],
            # The limit on steps is the only one: a refused call is no reason to end the turn.
            retries={"tools": self._turn.max_steps},
        )
        limits = UsageLimits(request_limit=None)
        try:
            async with (
                agent,
                agent.iter(prompt, message_history=earlier, usage_limits=limits) as run,
            ):
                try:
                    async for node in run:
                        await self._step(node, run)
                finally:
                    self._finish_text(cut=True)
                    self._keep(run.new_messages())
        except (AgentRunError, UserError) as error:
            raise GatelistError(failures.describe(model.model_name, error)) from error
        return run.result.output if run.result else ""

    async def _step(self, node: Any, run: pydantic_ai.AgentRun[Any, str]) -> None:
        if Agent.is_model_request_node(node):
            # The node holds the last calls' results, which the history does not have yet.
            self._keep([*run.new_messages(), node.request])
            if self._turn.steps_left <= 0:
                run.ctx.state.message_history.append(node.request)
                raise StepLimit
            self._turn.steps_left -= 1
            await self._turn.save()
            if not self._streams:
                return
        elif Agent.is_call_tools_node(node):
            self._keep(run.new_messages())
            await self._turn.save()
            if not self._streams and (text := node.model_response.text):
                self._say(text)
                self._finish_text(cut=_is_cut(node.model_response))
            # Some servers stream no text, and send it whole at the end, where pydantic-ai does not
            # look. It asks again after an empty answer, and that request is not streamed.
            self._streams = self._streams and bool(node.model_response.parts)
        else:
            return
        async with node.stream(run.ctx) as events:
            await self._relay(events)
        self._finish_text(cut=Agent.is_model_request_node(node) and _is_cut(events.response))

    def _keep(self, new: Sequence[ModelMessage]) -> None:
        if not self.gate.policy.via:
            self._turn.messages = history.stored(new)

    async def _relay(self, events: AsyncIterable[object]) -> None:
        async for event in events:
            match event:
                case (
                    messages.PartStartEvent(part=messages.TextPart(content=text))
                    | messages.PartDeltaEvent(delta=messages.TextPartDelta(content_delta=text))
                ) if text:
                    self._say(text)
                case messages.FunctionToolCallEvent(part=call):
                    arguments = call.args_as_dict()
                    self._emit(
                        "tool_call", id=call.tool_call_id, name=call.tool_name, arguments=arguments
                    )
                    await self._turn.save()
                case messages.FunctionToolResultEvent(part=messages.ToolReturnPart() as result):
                    self._emit_result(result)
                    await self._turn.save()

    def _say(self, text: str) -> None:
        self._unfinished_text.append(text)
        self._emit("delta", text=text)

    def _finish_text(self, *, cut: bool) -> None:
        if self._unfinished_text:
            text = "".join(self._unfinished_text)
            self._emit("message", role="assistant", text=text, **({"cut": True} if cut else {}))
            self._unfinished_text.clear()

    def _emit_result(self, result: messages.ToolReturnPart) -> None:
        decision = self._decisions.pop(result.tool_call_id, None)
        if decision is None:  # the framework could not read the call, so no check saw it
            tool = self._toolbox.tool(result.tool_name, {})
            decision = self.gate.refuse(tool, None, "its arguments are not a JSON object")
        self._emit(
            "tool_result",
            id=result.tool_call_id,
            name=result.tool_name,
            key=decision.key,
            verdict=decision.verdict.value,
            reason=decision.reason,
            source=decision.source,
            text=str(result.content) if decision.allowed else refusal_text(decision),
            is_error=result.outcome != "success",
            approved=decision.allowed and any(s.cause is Cause.APPROVAL for s in decision.trail),
        )

    def _emit(self, kind: str, **fields: object) -> None:
        policy = self.gate.policy
        self._turn.emit({"type": kind, **fields, "agent": policy.agent, "via": list(policy.via)})

    def _tool(self, name: str, definition: Mapping[str, Any]) -> pydantic_ai.Tool[Any]:
        async def call(ctx: pydantic_ai.RunContext[Any], /, **arguments: Any) -> str:
            if name in TOOLS:
                return await self._call_native(ctx.tool_call_id or "", name, arguments)
            try:
                return await self.gate.guard.run(self._toolbox.run(name, arguments, self._delegate))
            except GatelistError as error:
                raise ToolFailed(str(error)) from error

        schema = definition.get("inputSchema") or {"type": "object", "properties": {}}
        # One at a time: a call is judged on the files as the call before it left them.
        return pydantic_ai.Tool.from_schema(
            call, name, definition.get("description"), schema, takes_ctx=True, sequential=True
        )

    async def _call_native(self, call_id: str, name: str, arguments: Mapping[str, Any]) -> str:
        result = await call_native(self.gate.guard, name, arguments, asker=self._turn.asker)
        self._decisions[call_id] = result.decision
        if result.is_error:
            raise ToolFailed(result.text if result.decision else refusal_text(result.decision))
        return result.text

    async def _delegate(self, gate: Gate, task: str) -> str:
        return await _Run(self._turn, await equip(self._turn, gate)).answer(task)

    def _identify(self, tool_def: ToolDefinition) -> Tool:
        return self._toolbox.tool(tool_def.name)

    def _called(self, name: str, arguments: Mapping[str, Any]) -> Tool:
        return self._toolbox.tool(name, arguments)

    def _decided(self, call: ToolCallPart, decision: Decision) -> None:
        self._decisions[call.tool_call_id] = decision

    def _is_search(self, call: ToolCallPart) -> bool:
        return call.tool_name == SEARCH and self._toolbox.is_stand_in(SEARCH)

    # A native tool goes through the guard by itself, as it must again at each redirect.

    async def _check(self, call: ToolCallPart, tool_def: ToolDefinition, args: Any) -> None:
        if self._is_search(call):
            listed = Decision(f"tools:{SEARCH}", Verdict.ALLOW, "a search is a listing", "")
            self._decisions[call.tool_call_id] = listed
            return
        is_native = call.tool_name in TOOLS and isinstance(args, dict)
        if not is_native or self._called(call.tool_name, args).refusal:
            await super()._check(call, tool_def, args)

    async def _finish(self, call: ToolCallPart, arguments: Any, result: Any) -> Any:
        if call.tool_name in TOOLS or self._is_search(call):
            return result
        return await super()._finish(call, arguments, result)
