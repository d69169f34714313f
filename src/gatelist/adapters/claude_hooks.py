"""The callbacks that the Claude Agent SDK's adapter installs. They read events as the hook does."""

import asyncio
import json
import os
from collections.abc import Mapping, Sequence
from copy import copy
from pathlib import Path
from typing import Any

from claude_agent_sdk import ClaudeAgentOptions, HookMatcher

from gatelist.adapters.gate import Gate, refusal_text
from gatelist.catalog.requests import RequestBuilder
from gatelist.clients.hook.event import SKILL_SHELL, TYPED_COMMAND, Event, HookReply
from gatelist.clients.hook.identity import Choice, Identity
from gatelist.clients.hook.judge import calls_of, judge, report
from gatelist.config.documents import read_text
from gatelist.guard.drivers import in_thread
from gatelist.guard.guard import Guard, withheld
from gatelist.policy.decision import Decision, Verdict
from gatelist.policy.errors import GatelistError
from gatelist.policy.request import Request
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
    """`offered` are the definitions of the `running` servers' tools, by key."""

    def __init__(self, gate: Gate, offered: Mapping[str, Any], running: Sequence[str]) -> None:
        self._gate = gate
        self._offered = offered
        self._running = running

    def added_to(self, hooks: Mapping[Any, list[HookMatcher]]) -> dict[Any, list[HookMatcher]]:
        before = HookMatcher(hooks=[self._before], timeout=TIMEOUT, on_failure="block")
        after = HookMatcher(hooks=[self._after])
        ours = dict.fromkeys(("PreToolUse", SKILL_SHELL, TYPED_COMMAND), before)
        ours |= dict.fromkeys(("PostToolUse", "PostToolUseFailure"), after)
        return {**hooks, **{event: [*hooks.get(event, ()), ours[event]] for event in ours}}

    async def _before(self, fields: Any, call_id: str | None, context: Any) -> Any:
        try:
            refusal = await in_thread(self._refusal, fields, asyncio.get_running_loop())
        except Exception as error:  # noqa: BLE001 - the SDK would run the call
            unread = Request(f"tools:{fields.get('tool_name')}")
            refusal = self._gate.guard.refuse(
                unread.refused(f"the call cannot be checked: {error}")
            )
        # An allow says nothing, so that Claude Code's own permissions still apply.
        return {} if refusal is None else {"decision": "block", "reason": refusal_text(refusal)}

    async def _after(self, fields: Any, call_id: str | None, context: Any) -> Any:
        try:
            event = Event("claude", fields)
            guards = self._guards(self._identity(event))
            changed = await in_thread(lambda: report(event, calls_of(event, guards)))
        except Exception as error:  # noqa: BLE001 - the SDK would show the model the result
            return {"continue_": False, "stopReason": withheld(error)}
        return json.loads(HookReply(Verdict.ALLOW, changed=changed).output(event) or "{}")

    def _refusal(self, fields: Any, loop: asyncio.AbstractEventLoop) -> Decision | None:
        def ask(question: Ask) -> Answer:
            return asyncio.run_coroutine_threadsafe(self._gate.ask(question), loop).result(TIMEOUT)

        event, asker = Event("claude", fields), ask if self._gate.has_asker else None
        identity = self._identity(event)
        calls = calls_of(event, self._guards(identity))
        decisions = judge(calls, identity, lambda each: each.wait(asker))
        return next((decision for _, decision in decisions if not decision.allowed), None)

    def _identity(self, event: Event) -> Identity:
        return Identity(self._gate.project, event, Choice(agent=self._gate.policy.agent))

    def _guards(self, identity: Identity) -> list[Guard]:
        guards = []
        for policy in identity.policies:
            gate = self._gate
            for delegate in (*policy.via, policy.agent)[1:]:
                gate = gate.delegate(delegate)
            guards.append(copy(gate.guard))
            guards[-1].builder = RequestBuilder(
                gate.project, gate.policy, offered=self._offered, running=self._running
            )
        return guards
