"""What a turn says as it goes. The WebSocket sends these frames, and the terminal draws them."""

from collections.abc import Callable
from typing import Any, Literal

Frame = dict[str, Any]
Emit = Callable[[Frame], None]

CANCELLED = {"type": "cancelled"}
DONE = {"type": "done"}


def system(text: str) -> Frame:
    return {"type": "message", "role": "system", "text": text}


UNFINISHED = system("[warning] This turn did not finish. It was cut off, or still runs elsewhere.")


def fault(of: Literal["policy", "server"], cause: str, lead: str = "") -> Frame:
    """A warning that ends with a cause that may quote a secret. The console masks it by `of`."""
    return {**system(f"[warning] {lead}{cause}"), "fault": {"of": of, "cause": cause}}


def error(text: str) -> Frame:
    return {"type": "error", "text": text}
