"""Calls a native tool through the gate."""

import logging
import os
from collections.abc import Callable, Mapping
from functools import partial
from typing import Any, NamedTuple

from gatelist.guard.boxing import is_to_be_boxed
from gatelist.guard.guard import Guard, withheld
from gatelist.guard.stopping import Stopped
from gatelist.inventory.disk import Disk
from gatelist.policy.arguments import path_arguments
from gatelist.policy.box import Approved
from gatelist.policy.decision import Cause, Decision
from gatelist.policy.errors import GatelistError, suggest
from gatelist.policy.paths import absolute
from gatelist.policy.request import Request
from gatelist.state.asks import Asker
from gatelist.tools.native import TOOLS, ToolError
from gatelist.tools.native.run import run_tool
from gatelist.tools.native.workspace import ToolLimits, Workspace

DEFAULT_LIMITS = ToolLimits()


class NativeResult(NamedTuple):
    """After a refusal, of the call or of a redirect, `decision` is that refusal."""

    text: str
    is_error: bool
    decision: Decision


async def call_native(
    guard: Guard,
    name: str,
    arguments: Mapping[str, Any],
    *,
    cwd: str | None = None,
    asker: Asker | None = None,
    limits: ToolLimits = DEFAULT_LIMITS,
) -> NativeResult:
    """Check the call, run it, and run the `after_tool` hooks. A failure is a result."""
    key = f"tools:{name}"
    try:
        arguments = _completed(name, arguments)
    except ToolError as error:
        return _refused(
            guard.refuse(Request(key, arguments).refused(str(error), cause=Cause.MISTAKE))
        )
    folder = os.path.join(guard.project.root, cwd) if cwd else str(guard.project.root)
    request = Request(key, arguments, folder, boxed=name == "bash")
    decision = await guard.check(request, asker=asker)
    if not decision.allowed:
        return _refused(decision)
    gate = _Gate(guard, decision, arguments, folder, asker)
    workspace = Workspace(folder, gate.locate, gate.may_show, gate.check_redirect, limits)
    try:
        if request.boxed and is_to_be_boxed(guard.policy, arguments["command"]):
            workspace = workspace._replace(box=_box(guard, request, decision))
        text, is_error = await guard.run(run_tool(name, arguments, workspace)), False
    except (ToolError, Stopped) as error:
        text, is_error = str(error), True
    except Exception as error:
        logging.getLogger(__name__).exception("%s failed", key)
        text, is_error = f"{name} failed: {error!r}", True
    try:
        result: dict[str, Any] = {"text": text, "is_error": is_error}
        text = (await guard.after(key, arguments, result, folder))["text"]
    except GatelistError as error:
        text, is_error = withheld(error), True
    return NativeResult(text, is_error, gate.decision)


def _box(guard: Guard, request: Request, decision: Decision) -> Callable[..., Any]:
    from gatelist.sandbox.entry import boxed_command

    return partial(
        boxed_command,
        guard.project,
        guard.policy,
        conversation=guard.caller.conversation,
        approved=Approved.by([decision]),
        insists=guard.needs_a_box(request),
    )


def _completed(name: str, arguments: Mapping[str, Any]) -> dict[str, Any]:
    """The default path is written out, or no rule on paths would see it."""
    if name not in TOOLS:
        raise ToolError(f"there is no native tool '{name}'. {suggest(name, TOOLS)}")
    TOOLS[name].check(arguments)
    if "path" in TOOLS[name].schema["properties"] and not arguments.get("path"):
        return {**arguments, "path": "."}
    return dict(arguments)


def _refused(decision: Decision) -> NativeResult:
    return NativeResult(f"{decision.key} is denied: {decision.reason}", True, decision)


class _Gate:
    """Answers what a tool asks while it runs an allowed call."""

    def __init__(
        self,
        guard: Guard,
        decision: Decision,
        arguments: Mapping[str, Any],
        cwd: str,
        asker: Asker | None,
    ) -> None:
        self.decision = decision
        self._guard = guard
        self._arguments = arguments
        self._cwd = cwd
        self._asker = asker

    def locate(self, path: str) -> str:
        return absolute(path_arguments({"path": path})[0], self._cwd, Disk())

    def may_show(self, path: str) -> bool:
        if not self._guard.decide(Request("tools:read", {"path": path})).allowed:
            return False
        own = self._guard.decide(Request(self.decision.key, {**self._arguments, "path": path}))
        # An approval of this search covers the rules that asked for it, and no others.
        return not own.is_stricter_than(self.decision)

    async def check_redirect(self, url: str) -> None:
        self.decision = await self._guard.check(
            Request(self.decision.key, {"url": url}, self._cwd), asker=self._asker
        )
        if not self.decision.allowed:
            raise ToolError(f"The redirect to {url} is denied: {self.decision.reason}")
