"""One caller's places in its limits."""

import os
from collections.abc import Sequence
from pathlib import Path

from gatelist.policy.decision import Verdict
from gatelist.policy.limits import PERIODS, Quota
from gatelist.policy.request import Caller, Request
from gatelist.state.counter_stores import open_counters
from gatelist.state.counters import Counter, Reservation
from gatelist.state.handovers import Handovers

_THIS_PROCESS = os.urandom(8).hex()


class Counting:
    """`holder` stands in for the conversation of a caller that has none, such as a token."""

    def __init__(self, state_dir: Path, caller: Caller, holder: str = "") -> None:
        self._counters = open_counters(state_dir)
        self._handovers = Handovers(state_dir)
        self._is_gateway = caller.surface == "gateway"
        self._conversation = caller.conversation or holder or f"{_THIS_PROCESS} {os.getpid()}"

    def counted_already(self, request: Request) -> Sequence[str]:
        """The quotas in which the hook in front of this gateway has counted the call."""
        return [*self._handovers.take(request)] if self._is_gateway else ()

    def hand_over(self, request: Request, quotas: Sequence[Quota]) -> None:
        self._handovers.leave(request, [quota.name for quota in quotas])

    def reserve(self, quotas: Sequence[Quota], may_wait: bool) -> Reservation | None:
        return self._counters.reserve(list(map(self._counter, quotas)), may_wait)

    def give_back(self, quotas: Sequence[Quota], stamp: float) -> None:
        self._counters.give_back(list(map(self._counter, quotas)), stamp)

    def used(self, quota: Quota) -> int:
        return self._counters.used(self._counter(quota))

    def _counter(self, quota: Quota) -> Counter:
        limit, name = quota.limit, quota.name
        if limit.per == "conversation":
            name = f"{name} {self._conversation}"
        return Counter(name, limit.calls, PERIODS[limit.per], limit.rule.action is Verdict.ASK)
