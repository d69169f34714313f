"""What a client tells its hook, and what it is told back."""

import json
from collections.abc import Mapping
from typing import Any, NamedTuple

from gatelist.policy.decision import Verdict
from gatelist.policy.errors import GatelistError

Json = Mapping[str, Any]

TOOL_EVENTS = ("PreToolUse", "BeforeTool")
RESULT_EVENTS = ("PostToolUse", "PostToolUseFailure", "AfterTool")
# A line that a Claude Code skill runs as it loads. The event has the fields of a call of `Bash`.
SKILL_SHELL = "PreSkillShellCommand"
TYPED_COMMAND = "UserPromptExpansion"
TYPED_PROMPT = "UserPromptSubmit"
# What opencode gives a plugin, for one that passes it on as it is.
_OPENCODE_FIELDS = {
    "tool": "tool_name",
    "args": "tool_input",
    "sessionID": "session_id",
    "agent": "agent_type",
}


class HookReply(NamedTuple):
    verdict: Verdict
    message: str = ""
    # In place of the call's arguments or, once it has run, of its result.
    changed: Any = None

    def output(self, event: "Event") -> str:
        """For standard output, where the call is not denied."""
        if self.verdict is Verdict.ALLOW and self.changed is None:
            return ""
        if event.client == "opencode":
            return json.dumps(self.changed) + "\n"
        reply = self._on_result(event) if event.is_result else self._on_call(event)
        return json.dumps(reply) + "\n"

    def _on_call(self, event: "Event") -> Json:
        output: dict[str, Any] = {"hookEventName": event.name}
        if self.verdict is Verdict.ASK:
            output["permissionDecision"] = "ask"
            output["permissionDecisionReason"] = f"gatelist: {self.message[:2000]}"
        elif event.client == "codex":
            output["permissionDecision"] = "allow"  # which skips none of its own checks
        if self.changed is not None:
            output["tool_input" if event.client == "gemini" else "updatedInput"] = self.changed
        return {"hookSpecificOutput": output}

    def _on_result(self, event: "Event") -> Json:
        result = self.changed
        if event.client == "claude":
            name = "updatedMCPToolOutput" if event.tool.startswith("mcp__") else "updatedToolOutput"
            return {"hookSpecificOutput": {"hookEventName": event.name, name: result}}
        # These two can only hold a result back, and show the model the reason instead.
        if event.client == "gemini" and isinstance(result, dict):
            result = result.get("llmContent", result)
        text = result if isinstance(result, str) else json.dumps(result, ensure_ascii=False)
        return {"decision": "deny" if event.client == "gemini" else "block", "reason": text}


class BadEvent(GatelistError):
    """Input that cannot be understood, and so cannot be allowed."""


class Event:
    def __init__(self, client: str, fields: object) -> None:
        if not isinstance(fields, dict):
            raise BadEvent("the input is not a JSON object")
        if client == "opencode":
            renamed = {ours: fields[its] for its, ours in _OPENCODE_FIELDS.items() if its in fields}
            fields = renamed | fields
        self.client = client
        self.fields: Json = fields
        self.name = self.text("hook_event_name") or TOOL_EVENTS[0]
        if self.name not in (
            *TOOL_EVENTS,
            *RESULT_EVENTS,
            SKILL_SHELL,
            TYPED_COMMAND,
            TYPED_PROMPT,
        ):
            raise BadEvent(f"the hook does not handle the event '{self.name}'")
        self.is_result = self.name in RESULT_EVENTS
        self.conversation = self.text("session_id")
        self.cwd = self.text("cwd") or None

    def text(self, name: str) -> str:
        return text_in(self.fields, name)

    def texts(self, name: str) -> list[str]:
        return texts_in(self.fields, name)

    def part(self, name: str) -> Json:
        value = self.fields.get(name)
        if not isinstance(value, dict | None):
            raise BadEvent(f"'{name}' is not a JSON object")
        return value or {}

    @property
    def tool(self) -> str:
        return required_text(self.fields, "tool_name")

    @property
    def arguments(self) -> Json:
        if self.fields.get("tool_input") is None:
            raise BadEvent("'tool_input' is missing")
        return self.part("tool_input")


def text_in(fields: Json, name: str) -> str:
    value = fields.get(name)
    if not isinstance(value, str | None):
        raise BadEvent(f"'{name}' is not text")
    return value or ""


def required_text(fields: Json, *names: str) -> str:
    """The first of these fields that is set."""
    for name in names:
        if value := text_in(fields, name):
            return value
    raise BadEvent(f"'{names[0]}' is missing")


def texts_in(fields: Json, name: str) -> list[str]:
    value = fields.get(name)
    values = [] if value is None else [value] if isinstance(value, str) else value
    if not isinstance(values, list) or not all(isinstance(each, str) for each in values):
        raise BadEvent(f"'{name}' is not a list of text")
    return values
