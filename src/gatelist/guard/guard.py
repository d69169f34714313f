"""Takes a call from the policy's decision to a final, logged one.

The steps are: decide, run the `before_tool` hooks, settle an ask, write the audit row. Each can
only refuse, except for a person's approval of an ask. The steps block, and the asynchronous
methods run them in threads, so that the coding-agent hook shares them without importing asyncio.
A fault in any step becomes a deny.
"""

import os
from collections.abc import Awaitable, Callable
from functools import cache
from typing import TYPE_CHECKING, TypeVar

from gatelist.policy.decision import Decision, Verdict
from gatelist.policy.errors import GatelistError
from gatelist.policy.request import Arguments, Caller, Request, Settled
from gatelist.state.asks import Answer, Ask, Asker, Deadline, Unanswered, asking_rules
from gatelist.state.audit import open_log
from gatelist.state.audit.rows import RowEncoder

if TYPE_CHECKING:
    from concurrent.futures import Executor

    from gatelist.guard.settling import Settler
    from gatelist.policy.policy import Policy
    from gatelist.project import Project

Cwd = str | os.PathLike[str] | None
Skill = tuple[str, str] | None  # the name and category of a skill that a server serves
Observer = Callable[[Caller, Decision], None]  # hears each logged decision, on any thread
_T = TypeVar("_T")

# Threads start on demand. Asks that wait hold one each, and `MAX_WAITING` leaves the rest free.
_MAX_THREADS = 256
_CLIENT_PROMPT = "the client's prompt"


class Guard:
    """The gate for one agent on one surface. Only a `conversation` can have standing approvals."""

    def __init__(
        self,
        project: "Project",
        policy: "Policy",
        surface: str = "gateway",
        conversation: str | None = None,
    ) -> None:
        self.project = project
        self.policy = policy
        self.caller = Caller(policy.agent, tuple(policy.via), policy.channel, surface, conversation)
        self.observer: Observer | None = None
        self._log = open_log(project.state_dir)
        self._rows = RowEncoder(self.caller)

    def check_now(
        self,
        key: str,
        arguments: Arguments,
        *,
        cwd: Cwd = None,
        read_only: bool = False,
        skill: Skill = None,
    ) -> Decision | None:
        """Settled and logged without waiting; or None, with nothing done, if it needs `check`."""
        if self._log.blocks:
            return None
        call = _call(key, arguments, cwd, read_only)
        decision = self.policy.decide(
            key, call.arguments, call.cwd, read_only=read_only, skill=skill
        )
        if decision.denied or (decision.allowed and not self.policy.hooks("before_tool", key)):
            return self._record(call, decision)
        return None

    async def check(
        self,
        key: str,
        arguments: Arguments,
        *,
        cwd: Cwd = None,
        read_only: bool = False,
        skill: Skill = None,
        asker: Asker | None = None,
    ) -> Decision:
        """Allow or deny. An ask goes to `asker`, else to whoever is watching."""

        async def settle(call: Request, decision: Decision, deadline: Deadline) -> Settled:
            if asker is None:
                return await _in_thread(self._settler().from_watchers, call, decision, deadline)
            answer = await asker(self.ask_for(decision, call.arguments))
            return await _in_thread(self._settler().from_answer, decision, answer)

        return await self._check(_call(key, arguments, cwd, read_only), skill, settle)

    async def check_or_ask(
        self,
        key: str,
        arguments: Arguments,
        *,
        cwd: Cwd = None,
        read_only: bool = False,
        skill: Skill = None,
        answer: Answer | None = None,
    ) -> Decision:
        """For a surface that cannot wait: an ask comes back, and the retry brings its `answer`.

        The surface must make sure that the answer was given to this very call.
        """

        async def settle(call: Request, decision: Decision, deadline: Deadline) -> Settled:
            if answer is None:
                return Settled(decision)
            return await _in_thread(self._settler().from_answer, decision, answer)

        return await self._check(_call(key, arguments, cwd, read_only), skill, settle)

    def check_blocking(
        self,
        key: str,
        arguments: Arguments,
        *,
        cwd: Cwd = None,
        read_only: bool = False,
        bookkeeping: bool = False,
        timeout: float | None = None,
        asker: Callable[[Ask], Answer] | None = None,
        client_prompts: bool = False,
        to_gateway: bool = False,
        gateway_agent: str | None = None,
    ) -> Decision:
        """`check` without an event loop. Hooks and waiting together get `timeout` seconds.

        With `client_prompts` an ask is logged and comes back, for the client's own prompt.
        `to_gateway` says that the call goes on to our gateway, which must then not ask again;
        `gateway_agent` is the agent that it runs as, where that is known.
        """
        call = _call(key, arguments, cwd, read_only)
        deadline = Deadline(timeout)
        decision = self.policy.decide(
            key, call.arguments, call.cwd, read_only=read_only, bookkeeping=bookkeeping
        )
        try:
            outcome = Settled(self._run_before_hooks(call, decision, deadline))
            if outcome.asks and client_prompts:
                outcome = outcome._replace(approver=_CLIENT_PROMPT)
            elif outcome.asks:
                outcome = self._settle_blocking(call, outcome.decision, deadline, asker)
        except Exception as error:  # noqa: BLE001
            outcome = _failed(decision, error)
        decision = self._record(call, *outcome)
        if to_gateway and outcome.approver and not decision.denied:
            try:
                self._settler().grant(call, outcome.approver, gateway_agent)
            except GatelistError as error:
                _warn(f"The gateway will ask again: {error}")
        return decision

    def refuse(
        self, key: str, reason: str, arguments: Arguments | None = None, source: str = ""
    ) -> Decision:
        """Log a refusal that the surface made itself. It does not wait for a database."""
        decision = Decision(key, Verdict.DENY, reason, source)
        self._record_soon(_call(key, arguments, None, False), decision)
        return decision

    def refuse_blocking(self, key: str, reason: str, source: str = "") -> Decision:
        """`refuse` for a process that is about to end, and so must wait for its row."""
        return self._record(
            _call(key, None, None, False), Decision(key, Verdict.DENY, reason, source)
        )

    def ask_for(self, decision: Decision, arguments: Arguments) -> Ask:
        can_stand = bool(self.caller.conversation and asking_rules(decision))
        return Ask(self.policy.agent, decision.key, arguments, decision, can_stand, self.caller.via)

    def has_after_hooks(self, key: str) -> bool:
        return bool(self.policy.hooks("after_tool", key))

    async def after(self, key: str, arguments: Arguments, result: object) -> None:
        if self.has_after_hooks(key):
            await _in_thread(self.after_blocking, key, arguments, result)

    def after_blocking(self, key: str, arguments: Arguments, result: object) -> None:
        """Run the `after_tool` hooks. The call has happened, so a failure is only reported."""
        for hook in self.policy.hooks("after_tool", key):
            from gatelist.guard.hooks import run_hook

            event = self._event("after_tool", _call(key, arguments, None, False), result=result)
            opinion = run_hook(hook, event, self.project.root, Deadline())
            if opinion.verdict is not Verdict.ALLOW:
                _warn(f"{hook.source}: after_tool: {opinion.reason}")

    async def _check(
        self,
        call: Request,
        skill: Skill,
        settle: Callable[[Request, Decision, Deadline], Awaitable[Settled]],
    ) -> Decision:
        decision = self.policy.decide(
            call.key, call.arguments, call.cwd, read_only=call.read_only, skill=skill
        )
        outcome = Settled(decision)
        deadline = Deadline()
        try:
            if not decision.denied and self.policy.hooks("before_tool", call.key):
                outcome = Settled(
                    await _in_thread(self._run_before_hooks, call, decision, deadline)
                )
            if outcome.asks:
                # Made in a thread too: the first one imports SQLAlchemy.
                settler = await _in_thread(self._settler)
                outcome = await _in_thread(settler.from_earlier, call, outcome.decision)
            if outcome.asks:
                outcome = await settle(call, outcome.decision, deadline)
        except Exception as error:  # noqa: BLE001
            outcome = _failed(outcome.decision, error)
        except BaseException:
            deadline.expire()
            reason = "The call was cancelled before it was settled."
            self._record_soon(call, decision.overruled("guard", Verdict.DENY, reason))
            raise
        if self._log.blocks:
            return await _in_thread(self._record, call, *outcome)
        return self._record(call, *outcome)

    def _run_before_hooks(self, call: Request, decision: Decision, deadline: Deadline) -> Decision:
        for hook in () if decision.denied else self.policy.hooks("before_tool", call.key):
            from gatelist.guard.hooks import run_hook

            event = self._event("before_tool", call, verdict=decision.verdict)
            verdict, reason = run_hook(hook, event, self.project.root, deadline)
            if verdict is not Verdict.ALLOW:
                decision = decision.overruled(hook.layer, verdict, reason, hook.source)
            if decision.denied:
                break
        return decision

    def _event(self, event: str, call: Request, **more: object) -> dict[str, object]:
        return {
            "event": event,
            **self.caller._asdict(),
            "key": call.key,
            "arguments": dict(call.arguments),
            "cwd": call.cwd or str(self.project.root),
            **more,
        }

    def _settle_blocking(
        self,
        call: Request,
        decision: Decision,
        deadline: Deadline,
        asker: Callable[[Ask], Answer] | None,
    ) -> Settled:
        outcome = self._settler().from_earlier(call, decision)
        if not outcome.asks:
            return outcome
        if asker is None:
            return self._settler().from_watchers(call, decision, deadline)
        return self._settler().from_answer(decision, asker(self.ask_for(decision, call.arguments)))

    def _settler(self) -> "Settler":
        from gatelist.guard.settling import Settler

        return Settler(self.project, self.caller)

    def _record(self, call: Request, decision: Decision, approver: str | None = None) -> Decision:
        try:
            row = self._rows.encode(call, decision, approver)
            self._log.append(row)
        except Exception as error:  # noqa: BLE001
            reason = f"The call cannot be written to the audit log: {error}"
            _warn(reason)
            decision = decision.overruled("audit", Verdict.DENY, reason)
        if self.observer:
            self.observer(self.caller, decision)
        return decision

    def _record_soon(self, call: Request, refusal: Decision) -> None:
        if self._log.blocks:
            _threads().submit(self._record, call, refusal)
        else:
            self._record(call, refusal)


def _call(key: str, arguments: Arguments | None, cwd: Cwd, read_only: bool) -> Request:
    # To `decide`, None would be a listing's question, which gets the loosest verdict.
    arguments = {} if arguments is None else arguments
    return Request(key, arguments, None if cwd is None else os.fspath(cwd), read_only)


def _failed(decision: Decision, error: Exception) -> Settled:
    cause = error if isinstance(error, GatelistError) else repr(error)
    reason = f"The call could not be checked: {cause}"
    if isinstance(error, Unanswered):
        reason = f"Denied, as {error} ({decision.reason})"
    return Settled(decision.overruled("guard", Verdict.DENY, reason))


def _warn(message: str) -> None:
    import logging

    logging.getLogger(__name__).warning("%s", message)


@cache
def _threads() -> "Executor":
    from concurrent.futures import ThreadPoolExecutor

    return ThreadPoolExecutor(_MAX_THREADS, "gatelist-guard")


async def _in_thread(function: Callable[..., _T], *arguments: object) -> _T:
    import asyncio

    return await asyncio.get_running_loop().run_in_executor(_threads(), function, *arguments)
