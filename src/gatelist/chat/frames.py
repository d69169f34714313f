"""What a turn says as it goes. The WebSocket sends these frames, and the terminal draws them."""

from collections.abc import Callable
from typing import Any

Frame = dict[str, Any]
Emit = Callable[[Frame], None]

CANCELLED = {"type": "cancelled"}
DONE = {"type": "done"}


def system(text: str) -> Frame:
    return {"type": "message", "role": "system", "text": text}


def error(text: str) -> Frame:
    return {"type": "error", "text": text}
