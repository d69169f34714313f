"""For LangChain: `create_agent(model, tools, middleware=[Gatelist("reviewer")])`.

Put it last in the list, so that it sees what the other middleware leave.
"""

from collections.abc import Awaitable, Callable, Iterable, Iterator
from typing import Any, TypeVar, Unpack

from langchain.agents.middleware import AgentMiddleware, ModelRequest, ToolCallRequest
from langchain_core.messages import SystemMessage, ToolMessage
from langchain_core.tools import BaseTool

from gatelist.adapters.gate import Gate, Settings, Tool, refusal_text
from gatelist.policy.decision import Decision
from gatelist.policy.errors import GatelistError

__all__ = ["Gatelist"]

_ORIGIN = "gatelist_origin"
_MCP_MODULES = ("langchain.mcp", "langchain_mcp_adapters")
_Result = TypeVar("_Result")


class Gatelist(AgentMiddleware[Any, Any]):
    """Hides the tools that the agent may not use, and blocks them: LangChain would run one."""

    def __init__(self, agent: str | Gate, **settings: Unpack[Settings]) -> None:
        self.gate = Gate.of(agent, "langchain", settings)
        self._running: set[str] = set()

    def server(self, name: str, tools: Iterable[BaseTool], prefix: str = "") -> list[BaseTool]:
        """Say which of the policy's servers the tools are from.

        `prefix` is what a client for several servers has put before each tool's own name.
        """

        def marked(tool: BaseTool) -> BaseTool:
            origin = (name, tool.name.removeprefix(prefix))
            return tool.model_copy(update={"metadata": {**(tool.metadata or {}), _ORIGIN: origin}})

        # The tools of a server `git_hub` start with `git_` too.
        known = self.gate.project.servers_of(self.gate.policy.agent)
        prefixes = (prefix.replace(name, server, 1) for server in known)
        longer = tuple(each for each in prefixes if each != prefix and each.startswith(prefix))
        return [
            marked(tool)
            for tool in tools
            if tool.name.startswith(prefix) and not tool.name.startswith(longer)
        ]

    def wrap_model_call(
        self, request: ModelRequest[Any], handler: Callable[[ModelRequest[Any]], _Result]
    ) -> _Result:
        return handler(self._screened(request))

    async def awrap_model_call(
        self, request: ModelRequest[Any], handler: Callable[[ModelRequest[Any]], Awaitable[_Result]]
    ) -> _Result:
        return await handler(self._screened(request))

    def wrap_tool_call(
        self, request: ToolCallRequest, handler: Callable[[ToolCallRequest], _Result]
    ) -> _Result | ToolMessage:
        tool, arguments = self._called(request), request.tool_call["args"]
        decision = self.gate.check_blocking(tool, arguments)
        if not decision.allowed:
            return _refusal(request, decision)
        result = handler(request)
        return _with_content(
            result, self.gate.guard.after_blocking(tool.key, arguments, _content(result))
        )

    async def awrap_tool_call(
        self, request: ToolCallRequest, handler: Callable[[ToolCallRequest], Awaitable[_Result]]
    ) -> _Result | ToolMessage:
        tool, arguments = self._called(request), request.tool_call["args"]
        decision = await self.gate.check(tool, arguments)
        if not decision.allowed:
            return _refusal(request, decision)
        result = await handler(request)
        return _with_content(
            result, await self.gate.guard.after(tool.key, arguments, _content(result))
        )

    def _screened(self, request: ModelRequest[Any]) -> ModelRequest[Any]:
        for bound in map(self.gate.listed, map(self._identify, _bound_to_model(request))):
            if bound.refusal:
                raise GatelistError(
                    f"The tool '{bound.name}' is bound to the model, where it cannot be withheld"
                    f" ({bound.refusal}). Give it to the agent instead."
                )
        tools, notice = self.gate.screen(map(self._identify, request.tools))
        self._running = {tool.server for tool in tools if tool.server}
        kept = [each for each, tool in zip(request.tools, tools, strict=True) if not tool.refusal]
        if not notice:
            return request.override(tools=kept)
        before = request.system_message.content_blocks if request.system_message else []
        told = SystemMessage(content_blocks=[*before, {"type": "text", "text": notice}])
        return request.override(tools=kept, system_message=told)

    def _called(self, request: ToolCallRequest) -> Tool:
        if request.tool is None:
            tool = self.gate.listed(self.gate.tool(request.tool_call["name"]))
            return tool.refused("there is no such tool")
        (tool,), _ = self.gate.screen([self._identify(request.tool)], self._running)
        return tool

    def _identify(self, tool: BaseTool | dict[str, Any]) -> Tool:
        if isinstance(tool, dict):
            return self._hosted(tool)
        metadata = tool.metadata or {}
        # A server that gives no name and no hints leaves no metadata on its tools.
        made_by = getattr(getattr(tool, "coroutine", None), "__module__", "")
        if not ({_ORIGIN, "mcp"} & metadata.keys() or made_by.startswith(_MCP_MODULES)):
            return self.gate.tool(tool.name)
        server, own_name = metadata.get(_ORIGIN, ("", ""))
        hints = metadata.get("mcp", {}).get("tool", {}).get("annotations", {})
        return self.gate.mcp_tool(tool.name, server, own_name, hints.get("read_only_hint") is True)

    def _hosted(self, spec: dict[str, Any]) -> Tool:
        name = spec.get("function", {}).get("name") or spec.get("name") or spec.get("type")
        if spec.get("type") in ("mcp", "mcp_toolset") or "mcp_servers" in spec:
            return self.gate.withheld(name or "mcp", "the provider would call the server unseen")
        # Google's form has a key for each tool.
        tools = [
            self.gate.listed(self.gate.hosted_tool(each)) for each in ([name] if name else spec)
        ]
        return max(tools or [self.gate.hosted_tool("")], key=lambda tool: bool(tool.refusal))


def _bound_to_model(request: ModelRequest[Any]) -> Iterator[dict[str, Any]]:
    """The provider's tools that reach it beside the request's own list."""
    bound = getattr(request.model, "kwargs", {})
    model = getattr(request.model, "bound", request.model)
    for settings in (bound, getattr(model, "model_kwargs", None) or {}, request.model_settings):
        listed = (each for each in settings.get("tools") or () if isinstance(each, dict))
        yield from (each for each in listed if each.get("type") != "function")
        if settings.get("web_search_options") is not None:
            yield {"type": "web_search"}
        if settings.get("mcp_servers") or getattr(model, "mcp_servers", None):
            yield {"type": "mcp"}


def _messages(result: object) -> list[Any]:
    """A tool gives a message, or commands that add some. Those may hold plain dicts."""
    if isinstance(result, list | tuple):
        return [message for each in result for message in _messages(each)]
    if isinstance(update := getattr(result, "update", None), dict):
        return _messages(update.get("messages"))
    has_content = "content" in result if isinstance(result, dict) else hasattr(result, "content")
    return [result] * has_content


def _content(result: object) -> Any:
    contents = [m["content"] if isinstance(m, dict) else m.content for m in _messages(result)]
    return contents[0] if len(contents) == 1 else contents or None


def _with_content(result: _Result, content: Any) -> _Result:
    messages = _messages(result)
    for message, own in zip(
        messages, [content] if len(messages) == 1 else content or (), strict=True
    ):
        if isinstance(message, dict):
            message["content"] = own
        else:
            message.content = own
    return result


def _refusal(request: ToolCallRequest, decision: Decision) -> ToolMessage:
    call = request.tool_call
    text = refusal_text(decision)
    return ToolMessage(text, tool_call_id=call["id"], name=call["name"], status="error")
