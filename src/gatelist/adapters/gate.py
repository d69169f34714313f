"""The gate for a loop of your own. Each framework's adapter is a thin layer over it."""

import asyncio
import inspect
import logging
import os
from collections.abc import Awaitable, Callable, Iterable, Mapping, Sequence
from typing import Any, NamedTuple, TypedDict, Unpack

from gatelist.adapters.hosted import native_tools_like
from gatelist.catalog.requests import RequestBuilder
from gatelist.guard.guard import Guard
from gatelist.policy.decision import Cause, Decision
from gatelist.policy.errors import ConfigError, GatelistError
from gatelist.policy.keys import is_mcp_tool_name, mcp_tool_key, parse_key
from gatelist.policy.policy import Policy
from gatelist.policy.request import Request
from gatelist.policy.resolve import tool_key
from gatelist.project import Project
from gatelist.reloading import Reloader
from gatelist.state.asks import Answer, Ask

__all__ = ["Answer", "Ask", "Gate", "Settings", "Tool", "refusal_text"]

_log = logging.getLogger("gatelist")


class Settings(TypedDict, total=False):
    """The keyword arguments of `Gate` and of every adapter."""

    # A path is followed as it changes, and a `Project` is not. By default, the nearest policy.
    project: Project | Reloader | str | os.PathLike[str] | None
    channel: str | None
    via: Sequence[str]  # the agents that delegated to this one, outermost first
    keys: Mapping[str, str]  # {"run_shell": "tools:bash", "log": "mcp:git/git_log"}
    cwd: str | os.PathLike[str] | None  # where relative paths start; by default, the process's
    asker: Callable[[Ask], Answer | Awaitable[Answer | None]] | None
    conversation: str | None  # what an approval "for this conversation" holds for


class Tool(NamedTuple):
    """A framework's tool as the policy knows it. One with a `refusal` is hidden and never runs."""

    name: str
    key: str
    read_only: bool = False
    refusal: str = ""
    source: str = ""
    cwd: str | None = None  # where its relative paths start, if not where the gate's do
    inside: str = ""  # the argument that holds the call's own, for a tool that calls another

    @property
    def server(self) -> str:
        return self.key.removeprefix("mcp:").partition("/")[0] if self.key[:4] == "mcp:" else ""

    def refused(self, reason: str, source: str = "") -> "Tool":
        return self if self.refusal else self._replace(refusal=reason, source=source)

    def request(self, arguments: object) -> Request:
        if self.inside and isinstance(arguments, Mapping):
            arguments = arguments.get(self.inside) or {}
        known = arguments if isinstance(arguments, Mapping) else {}
        request = Request(self.key, known, self.cwd, self.read_only)
        if self.refusal:
            return request.refused(self.refusal, self.source)
        if known is not arguments:
            return request.refused("its arguments are not a JSON object", cause=Cause.MISTAKE)
        return request


class Gate:
    """One agent's policy. Raises ConfigError."""

    def __init__(self, agent: str, surface: str = "library", **settings: Unpack[Settings]) -> None:
        # A misspelt `channel` would otherwise drop a layer.
        if unknown := settings.keys() - Settings.__optional_keys__:
            raise TypeError(f"unexpected keyword argument '{min(unknown)}'")
        given = settings.get("project")
        source = given if isinstance(given, Project | Reloader) else Reloader(given)
        project = source if isinstance(source, Project) else source.project
        policy = project.policy(agent, settings.get("channel"), settings.get("via", ()))
        self.guard = Guard(
            RequestBuilder(project, policy),
            surface,
            settings.get("conversation"),
            latest=None if isinstance(source, Project) else source.latest,
            cwd=os.fspath(settings.get("cwd") or "."),
        )
        self.has_asker = settings.get("asker") is not None
        self._settings: Settings = {**settings, "project": source}
        self._keys = {name: parse_key(key).key for name, key in settings.get("keys", {}).items()}

    @property
    def project(self) -> Project:
        return self.guard.refresh().project

    @property
    def policy(self) -> Policy:
        return self.guard.refresh().policy

    @staticmethod
    def of(agent: "str | Gate", surface: str, settings: Settings) -> "Gate":
        """An adapter's first argument is an agent's id, or a gate that has its settings."""
        if isinstance(agent, str):
            return Gate(agent, surface, **settings)
        if settings:
            raise TypeError("give the settings to the Gate, not beside it")
        return agent

    def delegate(self, agent: "str | Gate") -> "Gate":
        """The gate of an agent that this one hands work to. A given gate keeps its own `keys`."""
        settings = self._settings.copy()
        if isinstance(agent, Gate):
            own = agent.policy
            other_file = agent.project.file != self.project.file
            if other_file or own.via or own.channel not in (None, self.policy.channel):
                raise ConfigError(f"'{own.agent}' takes its project, channel and via from above.")
            settings.update(agent._settings)
            agent = own.agent
        settings["project"], settings["channel"] = self._settings["project"], self.policy.channel
        settings["via"] = (*self.policy.via, self.policy.agent)
        return Gate(agent, self.guard.caller.surface, **settings)

    def tool(self, name: str) -> Tool:
        """`tools:NAME`, or `mcp:SERVER/TOOL` for a name `SERVER__TOOL`, unless `keys` has it."""
        if key := self._keys.get(name) or tool_key(name):
            return Tool(name, key, bool(self.guard.builder.build(Request(key)).read_only))
        return Tool(name, f"tools:{name}").refused("its name cannot be a key")

    def mcp_tool(self, name: str, server: str, own_name: str, read_only: bool = False) -> Tool:
        """`own_name` is the server's name for it. With no `server`, only `keys` can place it."""
        if name in self._keys:
            return Tool(name, self._keys[name], read_only)
        if server and "/" not in server and is_mcp_tool_name(own_name):
            return Tool(name, mcp_tool_key(server, own_name), read_only)
        # As `tools:NAME` it would slip past every `mcp` list.
        return self.withheld(name, "it is an MCP tool, and gatelist was not told of which server")

    def hosted_tool(self, name: str) -> Tool:
        """One that the provider runs. No call of it can be checked, so no check may apply."""
        tool, policy = self.tool(name), self.policy
        alike = [] if name in self._keys else [f"tools:{ours}" for ours in native_tools_like(name)]
        for key in (tool.key, *alike):
            rules = (rule for layer in policy.layers for rule in layer.rules_on(key))
            if any(rule.restricts for rule in rules) or policy.hooks("before_tool", key):
                return self.withheld(name, "the provider runs it, so rules and hooks cannot apply")
        # Allow-lists take the tool's own name, and `disabled` takes ours too.
        refusals = (policy.decide(key, bookkeeping=True) for key in alike)
        refusal = next((each for each in refusals if each.denied), None)
        return tool if refusal is None else tool.refused(refusal.reason, refusal.source)

    def withheld(self, name: str, reason: str) -> Tool:
        """A tool that cannot be judged. The policy cannot say why it is gone, so the log does."""
        _log.warning("The tool '%s' is withheld from %s: %s.", name, self.policy.agent, reason)
        return Tool(name, f"tools:{name}").refused(reason)

    def listed(self, tool: Tool) -> Tool:
        """The tool, with its refusal if no call of it could pass."""
        return _listed(self.guard.refresh(), tool)

    def screen(self, tools: Iterable[Tool], running: Iterable[str] = ()) -> tuple[list[Tool], str]:
        """Each tool as `listed`, and what to tell the model if a required server is missing.

        A server runs if it has a tool here or is in `running`. Raises GatelistError where the
        profile says `on_missing: refuse`.
        """
        tools = list(tools)
        servers = {tool.server for tool in tools if tool.server}
        builder = RequestBuilder(self.project, self.policy, running={*servers, *running})
        screened = [_listed(builder, tool) for tool in tools]
        if not builder.missing:
            return screened, ""
        patterns = ", ".join(f"'{pattern}'" for pattern in builder.missing)
        reason = f"agent '{self.policy.agent}' is missing its required MCP servers: {patterns}"
        _log.warning("%s", reason)
        if self.policy.on_missing == "refuse":
            raise GatelistError(f"Refused: {reason}.")
        return (
            screened,
            f"There are no tools, because {reason}. Say so, and do not make up results.",
        )

    async def check(self, tool: Tool, arguments: object) -> Decision:
        """Allow or deny, after hooks and any ask. It is logged, and it never raises."""
        asker = self.ask if self.has_asker else None
        return await self.guard.check(tool.request(arguments), asker=asker)

    def check_blocking(self, tool: Tool, arguments: object) -> Decision:
        """`check`, for a thread that runs no event loop."""
        self.guard.refresh()
        passage = self.guard.begin([tool.request(arguments)])
        return passage.wait((lambda ask: asyncio.run(self.ask(ask))) if self.has_asker else None)

    def refuse(
        self, tool: Tool, arguments: object, reason: str = "there is no such tool"
    ) -> Decision:
        """Log a call that will not run. The tool's own refusal goes before `reason`."""
        request = tool.request(arguments if isinstance(arguments, Mapping) else {})
        return self.guard.refuse(request.refused(reason, cause=Cause.MISTAKE))

    async def ask(self, ask: Ask) -> Answer:
        """Put a question to the `asker`. One that blocks gets a thread."""
        asker: Any = self._settings["asker"]
        if inspect.iscoroutinefunction(asker):
            answer = asker(ask)
        else:
            answer = await asyncio.to_thread(asker, ask)
        settled: Answer = await answer if inspect.isawaitable(answer) else answer
        return settled


def _listed(builder: RequestBuilder, tool: Tool) -> Tool:
    decision = builder.decide(Request(tool.key, None, None, tool.read_only))
    return tool.refused(decision.reason, decision.source) if decision.denied else tool


def refusal_text(decision: Decision) -> str:
    """What a model is told in place of the tool's result."""
    return f"Refused by policy: {decision.key}: {decision.reason}"
