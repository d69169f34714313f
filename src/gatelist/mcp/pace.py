"""One event loop serves every server, so each gets only a share of it for what it sends unasked.

Past its share a server is not read for a while. Nothing is lost, and only its own calls wait.
"""

import asyncio
from collections.abc import Callable
from math import inf
from time import monotonic, thread_time

# Of our time: while other servers are being called, and while none is.
SHARE_AMONG_OTHERS = 0.02
SHARE_ALONE = 0.5
# How much of an unused share is saved up, and for how long a call counts, in seconds.
_MEMORY = 1.0
# Each request earns this much of a rest, so that a busy server may still log and report progress.
_EARNED = 0.005
_SHORTEST_REST = 0.02
# What reading a message costs, before its handling can be timed.
_COST_OF_MESSAGE = 5e-6
_COST_OF_BYTE = 2e-9


class _Traffic:
    """When the last request went to any server, and the last one to another than that."""

    server = 0
    latest = earlier = -inf


class Pace:
    """`on_change` hears when `resting` has changed."""

    def __init__(self, on_change: Callable[[], None]) -> None:
        self.resting = False
        self._on_change = on_change
        self._even_at = 0.0

    def requested(self) -> None:
        if _Traffic.server != id(self):
            _Traffic.server, _Traffic.earlier = id(self), _Traffic.latest
        _Traffic.latest = monotonic()
        self._even_at -= _EARNED

    def charge(self, size: int, began: float) -> None:
        """For a message of `size` bytes, whose handling `began` by the thread's clock."""
        cost = thread_time() - began + _COST_OF_MESSAGE + size * _COST_OF_BYTE
        now = monotonic()
        others_called = _Traffic.earlier if _Traffic.server == id(self) else _Traffic.latest
        share = SHARE_AMONG_OTHERS if now - others_called < _MEMORY else SHARE_ALONE
        self._even_at = max(self._even_at, now - _MEMORY) + cost / share
        if self._even_at - now > _SHORTEST_REST and not self.resting:
            self._rest(True)
            asyncio.get_running_loop().call_later(self._even_at - now, self._rest, False)

    def _rest(self, resting: bool) -> None:
        self.resting = resting
        self._on_change()
