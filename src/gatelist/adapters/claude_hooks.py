"""The callbacks that the Claude Agent SDK's adapter installs. They read events as the hook does."""

import asyncio
import os
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

from claude_agent_sdk import ClaudeAgentOptions, HookMatcher

from gatelist.adapters.gate import Gate, Tool, refusal_text
from gatelist.clients.hook.event import TYPED_COMMAND, Event, Refusal, Subject
from gatelist.clients.hook.identity import Choice, Identity
from gatelist.clients.hook.subjects import subjects_of
from gatelist.config.documents import read_text
from gatelist.policy.decision import Decision
from gatelist.policy.errors import GatelistError
from gatelist.state.asks import Answer, Ask

__all__: list[str] = []

# A person may take long over an ask. Past this, Claude Code blocks the call.
TIMEOUT = 3600
_BARE = "CLAUDE_CODE_SIMPLE"


def require_hooks(options: ClaudeAgentOptions) -> None:
    """In its bare mode Claude Code skips the callbacks, and says nothing."""
    settings = [
        text if text.lstrip().startswith("{") else read_text(Path(options.cwd or "", text), text)
        for text in map(str, filter(None, (options.settings, options.extra_args.get("settings"))))
    ]
    is_set = {**os.environ, **options.env}.get(_BARE, "") not in ("", "0", "false")
    if "bare" in options.extra_args or is_set or _BARE in "".join(settings):
        raise GatelistError(f"With --bare or {_BARE}, Claude Code would run its calls unchecked.")


class Hooks:
    """`served` are the MCP tools that are known. With a `notice`, every call is refused."""

    def __init__(self, gate: Gate, served: Iterable[Tool], notice: str) -> None:
        self._gate = gate
        self._readers = {tool.key for tool in served if tool.read_only}
        self._notice = notice

    def added_to(self, hooks: Mapping[Any, list[HookMatcher]]) -> dict[Any, list[HookMatcher]]:
        before = HookMatcher(hooks=[self._before], timeout=TIMEOUT, on_failure="block")
        after = HookMatcher(hooks=[self._after])
        ours = {"PreToolUse": before, TYPED_COMMAND: before, "PostToolUse": after}
        return {**hooks, **{event: [*hooks.get(event, ()), ours[event]] for event in ours}}

    async def _before(self, fields: Any, call_id: str | None, context: Any) -> Any:
        try:
            refusal = await asyncio.to_thread(self._refusal, fields, asyncio.get_running_loop())
        except Refusal as error:
            refusal = self._gate.guard.refuse(error.key, str(error), source=error.source)
        except Exception as error:  # noqa: BLE001 - the SDK would run the call
            key = f"tools:{fields.get('tool_name')}"
            refusal = self._gate.guard.refuse(key, f"the call cannot be checked: {error}")
        # An allow says nothing, so that Claude Code's own permissions still apply.
        return {} if refusal is None else {"decision": "block", "reason": refusal_text(refusal)}

    async def _after(self, fields: Any, call_id: str | None, context: Any) -> Any:
        _, questions = self._read({**fields, "hook_event_name": "PreToolUse"})
        for gate, subject in questions:
            if not subject.implied:
                await gate.guard.after(subject.key, subject.arguments, fields.get("tool_response"))
        return {}

    def _read(self, fields: Any) -> tuple[Identity, list[tuple[Gate, Subject]]]:
        project, event = self._gate.project, Event("claude", fields)
        identity = Identity(project, event, Choice(agent=self._gate.policy.agent))
        questions = []
        for policy in identity.policies:
            gate = self._gate
            for delegate in (*policy.via, policy.agent)[1:]:
                gate = gate.delegate(delegate)
            questions += [
                (
                    gate,
                    subject._replace(read_only=subject.read_only or subject.key in self._readers),
                )
                for subject in subjects_of(event, project, gate.policy)
            ]
        return identity, questions

    def _refusal(self, fields: Any, loop: asyncio.AbstractEventLoop) -> Decision | None:
        identity, questions = self._read(fields)
        if self._notice and questions:
            raise Refusal(questions[0][1].key, self._notice)
        # Nobody is asked about one part of a call while another part is denied.
        refused = [question for question in questions if _decide(*question).denied]
        for gate, subject in refused[:1] or questions:
            is_hooked = gate.policy.hooks("before_tool", subject.key)
            if subject.implied and not is_hooked and _decide(gate, subject).allowed:
                continue
            if not (decision := _check(gate, subject, loop)).allowed:
                return decision
        for _, subject in questions:
            if subject.key.startswith("agents:"):
                identity.remember_delegation(subject.key.removeprefix("agents:"))
        return None


def _decide(gate: Gate, subject: Subject) -> Decision:
    key, arguments, cwd, read_only, bookkeeping, *_ = subject
    return gate.policy.decide(key, arguments, cwd, read_only=read_only, bookkeeping=bookkeeping)


def _check(gate: Gate, subject: Subject, loop: asyncio.AbstractEventLoop) -> Decision:
    def ask(question: Ask) -> Answer:
        return asyncio.run_coroutine_threadsafe(gate.ask(question), loop).result(TIMEOUT)

    return gate.guard.check_blocking(
        subject.key,
        subject.arguments,
        cwd=subject.cwd,
        read_only=subject.read_only,
        bookkeeping=subject.bookkeeping,
        asker=ask if gate.has_asker else None,
        to_gateway=subject.to_gateway,
    )
