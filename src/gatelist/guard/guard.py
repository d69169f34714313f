"""The gate for one caller. It builds each request, and does the I/O that the pipeline asks for."""

import os
from collections.abc import Callable, Coroutine, Sequence
from functools import cached_property
from typing import TYPE_CHECKING, Any, TypeVar

from gatelist.catalog.requests import RequestBuilder
from gatelist.guard import actions, pipeline
from gatelist.guard.actions import LATER
from gatelist.guard.drivers import Passage, in_thread
from gatelist.policy.arguments import Arguments
from gatelist.policy.decision import Decision, Verdict
from gatelist.policy.errors import GatelistError
from gatelist.policy.policy import Policy
from gatelist.policy.request import Caller, Request
from gatelist.project import Project
from gatelist.state import DATABASE_FILE
from gatelist.state.asks import Asker, Deadline
from gatelist.state.audit import open_log
from gatelist.state.audit.rows import RowEncoder
from gatelist.state.stops import open_stops

if TYPE_CHECKING:
    from gatelist.guard.counting import Counting
    from gatelist.guard.settling import Settler

_T = TypeVar("_T")
Observer = Callable[[Caller, Decision], None]  # hears each logged decision, on any thread


class Guard:
    """With no `conversation`, limits for one count for the `holder`, or else for this process.
    `is_revoked` says, after a wait, whether the holder has lost its right to call.

    `latest` gives the project as it is now, and may block; without it the project is a snapshot.
    `cwd` is where relative paths start for a request that does not say. `gateway_agent` is the
    agent that the gateway behind a client's hook runs as, where that is known.
    """

    def __init__(
        self,
        builder: RequestBuilder,
        surface: str,
        conversation: str | None = None,
        *,
        latest: Callable[[], Project] | None = None,
        cwd: str | None = None,
        gateway_agent: str | None = None,
        holder: str = "",
        is_revoked: Callable[[str], bool] | None = None,
    ) -> None:
        policy = builder.policy
        # A surface that learns more of its servers puts another builder here.
        self.builder = builder
        self.caller = Caller(policy.agent, policy.via, policy.channel, surface, conversation)
        self.observer: Observer | None = None
        self._latest = latest
        self._cwd = cwd
        self._gateway_agent = gateway_agent
        self._holder, self._is_revoked = holder, is_revoked
        self._stops = open_stops(builder.project.state_dir)
        self._agents = (*policy.via, policy.agent)
        self._log = open_log(builder.project.state_dir)
        self._rows = RowEncoder(self.caller)

    @property
    def project(self) -> Project:
        return self.builder.project

    @property
    def policy(self) -> Policy:
        return self.builder.policy

    def refresh(self) -> RequestBuilder:
        """Follow a saved change. It may block."""
        if self._latest and (project := self._latest()) is not self.project:
            self.builder = self.builder.under(project)
        return self.builder

    def decide(self, request: Request) -> Decision:
        """The pipeline's first stage alone: nobody is asked, and nothing is logged."""
        builder = self.builder
        return builder.policy.answer(self._build(builder, request))

    def begin(self, requests: Sequence[Request], client_prompts: int = False) -> Passage:
        """Start one call, which needs all of the requests, on its way."""
        builder = self.builder
        # To the policy, None would be a listing's question, which gets the loosest verdict.
        calls = [
            each._replace(arguments={}) if each.arguments is None else each for each in requests
        ]
        built = [self._build(builder, each) for each in calls]
        steps = pipeline.stages(builder.policy, built, client_prompts)
        return Passage(steps, self._perform, self.caller.agent)

    async def check(self, *requests: Request, asker: Asker | None = None) -> Decision:
        """Allow or deny. An ask goes to `asker`, else to whoever is watching."""
        if self._latest:
            await in_thread(self.refresh)
        return await self.begin(requests).settled(asker)

    def refuse(self, refused: Request) -> Decision:
        """Log a request that has its refusal. It does not wait for a database."""
        passage = self.begin([refused])
        passage.detach()
        return passage.decision or self.decide(refused)

    def needs_a_box(self, request: Request) -> bool:
        """Whether its verdict counts on the sandbox, so that it may not run without one."""
        return self._build(self.builder, request).boxed

    def counted(self, request: Request) -> Request:
        """The request, for a call that has taken its places in the limits already."""
        return request._replace(counted=(*request.counted, *(q.name for q in self.policy.quotas)))

    async def run(self, call: Coroutine[Any, Any, _T]) -> _T:
        """Make an allowed call. Raises Stopped if a person stops the agent meanwhile."""
        from gatelist.guard.stopping import unless_stopped

        return await unless_stopped(self._stops, self._agents, call)

    def redacted(self, value: _T) -> _T:
        """Text or JSON-like data without the secrets. Raises GatelistError."""
        redactor = self.builder.redactor
        return value if redactor is None else redactor.scrubbed(value)

    def has_after_hooks(self, key: str) -> bool:
        return bool(self.policy.hooks("after_tool", key))

    async def after(
        self, key: str, arguments: Arguments | None, result: _T, cwd: str | None = None
    ) -> _T:
        """The last stages: redact, then the `after_tool` hooks. Gives what the model may see."""
        if self.has_after_hooks(key):
            return await in_thread(
                self.after_blocking, key, arguments, result, cwd, agent=self.caller.agent
            )
        return self.redacted(result)

    def after_blocking(
        self, key: str, arguments: Arguments | None, result: _T, cwd: str | None = None
    ) -> _T:
        """The call has happened, so a hook's failure is only reported."""
        result = self.redacted(result)
        for hook in self.policy.hooks("after_tool", key):
            from gatelist.guard.hooks import run_hook

            request = self._build(self.builder, Request(key, arguments or {}, cwd))
            event = _event("after_tool", request, result=result)
            opinion = run_hook(hook, event, self.project.hook_folder(hook), Deadline())
            if opinion.verdict is not Verdict.ALLOW:
                _warn(f"{hook.source}: after_tool: {opinion.reason}")
        return result

    def _build(self, builder: RequestBuilder, request: Request) -> Request:
        if request.cwd is None and self._cwd:
            request = request._replace(cwd=os.path.abspath(self._cwd))
        request = builder.build(request, self.caller)
        if request.key != "tools:bash":
            return request
        if not any("sandbox" in layer.data for layer in builder.policy.layers):
            return request._replace(boxed=False)
        from gatelist.guard.boxing import placed

        return placed(request, builder)

    def _perform(self, action: actions.Action, deadline: Deadline | None) -> object:
        """With no deadline it may not wait."""
        match action:
            case actions.FindStop():
                stops = self._stops.current() if deadline else self._stops.known()
                if not stops:
                    return LATER if stops is None else None
                return next((stop for stop in stops if stop.covers(self._agents)), None)
            case actions.WriteRow() if deadline or not self._log.blocks:
                self._write(action)
                return None
            case actions.FindCounted():
                return self._counting.counted_already(action.request)
            case actions.Reserve():
                return self._counting.reserve(action.quotas, bool(deadline)) or LATER
            case actions.FindApproval() | actions.FindWatcher() if self._has_no_database:
                return None
        return self._perform_slowly(action, deadline) if deadline else LATER

    def _perform_slowly(self, action: actions.Action, deadline: Deadline) -> object:
        match action:
            case actions.GiveBack(quotas, stamp):
                self._counting.give_back(quotas, stamp)
            case actions.HandOver(request, quotas):
                self._counting.hand_over(request, quotas)
            case actions.RunHook(hook, request, verdict):
                from gatelist.guard.hooks import run_hook

                event = _event("before_tool", request, verdict=verdict)
                return run_hook(hook, event, self.project.hook_folder(hook), deadline)
            case actions.FindApproval(request, rules):
                return self._settler().earlier(request, rules)
            case actions.FindWatcher():
                return self._settler().watched()
            case actions.AskPerson(request, ask):
                return self._settler().ask_watchers(request, ask, deadline)
            case actions.KeepApproval(rules, approver, seconds):
                self._settler().keep(rules, approver, seconds)
            case actions.DecideAgain(request):
                if self._is_revoked and self._is_revoked(self._holder):
                    request = request.refused("The token was revoked while the call waited.")
                return self.refresh().decide(request)
            case actions.LeaveGrant(request, approver):
                self._grant(request, approver)
        return None

    def _grant(self, request: Request, approver: str) -> None:
        try:
            self._settler().grant(request, approver, self._gateway_agent)
        except GatelistError as error:
            _warn(f"The gateway will ask again: {error}")

    def _write(self, row: actions.WriteRow) -> None:
        try:
            self._log.append(self._rows.encode(*row))
        except Exception as error:
            _warn(f"The call cannot be written to the audit log: {error}")
            raise
        if self.observer:
            self.observer(self.caller, row.decision)

    @property
    def _has_no_database(self) -> bool:
        """Then nobody has approved or watches, and the hook need not import SQLAlchemy."""
        return not (self._log.blocks or (self.project.state_dir / DATABASE_FILE).exists())

    @cached_property
    def _counting(self) -> "Counting":
        from gatelist.guard.counting import Counting

        return Counting(self.project.state_dir, self.caller, self._holder)

    def _settler(self) -> "Settler":
        from gatelist.guard.settling import Settler  # which imports SQLAlchemy

        return Settler(self.project, self.caller)


def withheld(error: Exception) -> str:
    """What the model gets in place of a result that could not be redacted."""
    return f"The call ran, but its result is withheld, as it could not be checked: {error}"


def _event(event: str, request: Request, **more: object) -> dict[str, object]:
    call = {"key": request.key, "arguments": dict(request.arguments or {}), "cwd": request.cwd}
    return {"event": event, **request.caller._asdict(), **call, **more}


def _warn(message: str) -> None:
    import logging

    logging.getLogger(__name__).warning("%s", message)
