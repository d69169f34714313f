"""The model's messages, to and from their stored form."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import Any, Literal

from pydantic_ai.messages import (
    ModelMessage,
    ModelMessagesTypeAdapter,
    ModelRequest,
    ModelResponse,
    ToolCallPart,
    ToolReturnPart,
)

from gatelist.chat.frames import Frame
from gatelist.chat.store import TurnRecord

_CUT_OFF = "The turn was cut off during this call. It may or may not have run."


def stored(messages: Sequence[ModelMessage]) -> list[Any]:
    """Without the system prompt, which each turn makes anew from the policy as it then stands."""
    bare = [replace(m, instructions=None) if isinstance(m, ModelRequest) else m for m in messages]
    dumped: list[Any] = ModelMessagesTypeAdapter.dump_python(bare, mode="json")
    return dumped


def restored(turns: Iterable[TurnRecord]) -> list[ModelMessage]:
    return [
        each
        for frames, messages in turns
        for each in _closed(ModelMessagesTypeAdapter.validate_python(messages), frames)
    ]


def _closed(messages: list[ModelMessage], frames: Sequence[Frame]) -> list[ModelMessage]:
    """Providers refuse a history in which a call has no result."""
    answered = {
        part.tool_call_id
        for message in messages
        for part in message.parts
        if isinstance(part, ToolReturnPart)
    }
    open_calls = [
        _result_of(call, frames)
        for message in messages
        if isinstance(message, ModelResponse)
        for call in message.tool_calls
        if call.tool_call_id not in answered
    ]
    return [*messages, ModelRequest(open_calls)] if open_calls else messages


def _result_of(call: ToolCallPart, frames: Sequence[Frame]) -> ToolReturnPart:
    """The messages get a step's results all at once, and the frames one by one."""
    name, id = call.tool_name, call.tool_call_id
    for frame in frames:
        if frame["type"] == "tool_result" and frame["id"] == id and not frame["via"]:
            outcome: Literal["failed", "success"] = "failed" if frame["is_error"] else "success"
            return ToolReturnPart(name, frame["text"], id, outcome=outcome)
    return ToolReturnPart(name, _CUT_OFF, id, outcome="interrupted")
