"""The gate for one caller. It builds each request, and does the I/O that the pipeline asks for."""

import os
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING

from gatelist.catalog.requests import RequestBuilder
from gatelist.guard import pipeline
from gatelist.guard.drivers import Passage, in_thread
from gatelist.policy.arguments import Arguments
from gatelist.policy.decision import Decision, Verdict
from gatelist.policy.errors import GatelistError
from gatelist.policy.policy import Policy
from gatelist.policy.request import Caller, Request
from gatelist.project import Project
from gatelist.state.asks import Asker, Deadline
from gatelist.state.audit import open_log
from gatelist.state.audit.rows import RowEncoder

if TYPE_CHECKING:
    from gatelist.guard.settling import Settler

Observer = Callable[[Caller, Decision], None]  # hears each logged decision, on any thread


class Guard:
    """Only a `conversation` can have standing approvals.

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
    ) -> None:
        policy = builder.policy
        # A surface that learns more of its servers puts another builder here.
        self.builder = builder
        self.caller = Caller(policy.agent, policy.via, policy.channel, surface, conversation)
        self.observer: Observer | None = None
        self._latest = latest
        self._cwd = cwd
        self._gateway_agent = gateway_agent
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

    def begin(self, requests: Sequence[Request], client_prompts: bool = False) -> Passage:
        """Start one call, which needs all of the requests, on its way."""
        builder = self.builder
        # To the policy, None would be a listing's question, which gets the loosest verdict.
        calls = [
            each._replace(arguments={}) if each.arguments is None else each for each in requests
        ]
        built = [self._build(builder, each) for each in calls]
        steps = pipeline.stages(builder.policy, built, client_prompts)
        return Passage(steps, self._perform, self._log.blocks)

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

    def has_after_hooks(self, key: str) -> bool:
        return bool(self.policy.hooks("after_tool", key))

    async def after(
        self, key: str, arguments: Arguments | None, result: object, cwd: str | None = None
    ) -> None:
        if self.has_after_hooks(key):
            await in_thread(self.after_blocking, key, arguments, result, cwd)

    def after_blocking(
        self, key: str, arguments: Arguments | None, result: object, cwd: str | None = None
    ) -> None:
        """Run the `after_tool` hooks. The call has happened, so a failure is only reported."""
        for hook in self.policy.hooks("after_tool", key):
            from gatelist.guard.hooks import run_hook

            request = self._build(self.builder, Request(key, arguments or {}, cwd))
            event = _event("after_tool", request, result=result)
            opinion = run_hook(hook, event, self.project.hook_folder(hook), Deadline())
            if opinion.verdict is not Verdict.ALLOW:
                _warn(f"{hook.source}: after_tool: {opinion.reason}")

    def _build(self, builder: RequestBuilder, request: Request) -> Request:
        if request.cwd is None and self._cwd:
            request = request._replace(cwd=os.path.abspath(self._cwd))
        return builder.build(request, self.caller)

    def _perform(self, action: pipeline.Action, deadline: Deadline) -> object:
        match action:
            case pipeline.WriteRow():
                self._write(action)
            case pipeline.RunHook(hook, request, verdict):
                from gatelist.guard.hooks import run_hook

                event = _event("before_tool", request, verdict=verdict)
                return run_hook(hook, event, self.project.hook_folder(hook), deadline)
            case pipeline.FindApproval(request, rules):
                return self._settler().earlier(request, rules)
            case pipeline.AskPerson(request, ask):
                return self._settler().ask_watchers(request, ask, deadline)
            case pipeline.KeepApproval(rules, approver):
                self._settler().keep(rules, approver)
            case pipeline.DecideAgain(request):
                return self.refresh().decide(request)
            case pipeline.LeaveGrant(request, approver):
                try:
                    self._settler().grant(request, approver, self._gateway_agent)
                except GatelistError as error:
                    _warn(f"The gateway will ask again: {error}")
        return None

    def _write(self, row: pipeline.WriteRow) -> None:
        try:
            self._log.append(self._rows.encode(*row))
        except Exception as error:
            _warn(f"The call cannot be written to the audit log: {error}")
            raise
        if self.observer:
            self.observer(self.caller, row.decision)

    def _settler(self) -> "Settler":
        from gatelist.guard.settling import Settler  # which imports SQLAlchemy

        return Settler(self.project, self.caller)


def _event(event: str, request: Request, **more: object) -> dict[str, object]:
    call = {"key": request.key, "arguments": dict(request.arguments or {}), "cwd": request.cwd}
    return {"event": event, **request.caller._asdict(), **call, **more}


def _warn(message: str) -> None:
    import logging

    logging.getLogger(__name__).warning("%s", message)
