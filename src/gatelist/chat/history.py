"""The model's messages, to and from their stored form."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import Any

from pydantic_ai.messages import (
    ModelMessage,
    ModelMessagesTypeAdapter,
    ModelRequest,
    ModelResponse,
    ToolReturnPart,
)

_CUT_OFF = "The turn was cut off during this call. It may or may not have run."


def stored(messages: Sequence[ModelMessage]) -> list[Any]:
    """Without the system prompt, which each turn makes anew from the policy as it then stands."""
    bare = [replace(m, instructions=None) if isinstance(m, ModelRequest) else m for m in messages]
    dumped: list[Any] = ModelMessagesTypeAdapter.dump_python(bare, mode="json")
    return dumped


def restored(turns: Iterable[list[Any]]) -> list[ModelMessage]:
    return [
        each for turn in turns for each in _closed(ModelMessagesTypeAdapter.validate_python(turn))
    ]


def _closed(messages: list[ModelMessage]) -> list[ModelMessage]:
    """Providers refuse a history in which a call has no result."""
    answered = {
        part.tool_call_id
        for message in messages
        for part in message.parts
        if isinstance(part, ToolReturnPart)
    }
    open_calls = [
        ToolReturnPart(call.tool_name, _CUT_OFF, call.tool_call_id, outcome="interrupted")
        for message in messages
        if isinstance(message, ModelResponse)
        for call in message.tool_calls
        if call.tool_call_id not in answered
    ]
    return [*messages, ModelRequest(open_calls)] if open_calls else messages
