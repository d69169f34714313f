"""How often an agent may make a kind of call. The counting is `state/counters.py`'s."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from gatelist.policy.arguments import Unreadable
from gatelist.policy.call import Call
from gatelist.policy.decision import Cause, Step, Verdict
from gatelist.policy.profile import Profile
from gatelist.policy.rules import Rule

PERIODS = {"minute": 60.0, "hour": 3600.0, "day": 86400.0, "conversation": float("inf")}


class Limit:
    def __init__(
        self, written: Mapping[str, Any], layer: str, source: str, roots: Sequence[str]
    ) -> None:
        # As a restriction, so that a call is counted under any spelling that a deny would catch.
        self.rule = Rule({"action": "deny", **written}, source, roots)
        self.calls: int = written["calls"]
        self.per: str = written["per"]
        self.layer = layer
        self._reason: str = written.get("reason", "")

    def __str__(self) -> str:
        return f"{self.calls} call{'s' * (self.calls > 1)} per {self.per} on {self.rule}"

    def covers(self, call: Call) -> bool:
        """In doubt it does."""
        rule = self.rule
        try:
            return any(
                rule.holds(call, subject)
                or rule.could_hold(call, subject)
                or bool(call.unreadable and rule.holds_for_host_and_args(call, subject))
                for subject in call.subjects(by_path=bool(rule.paths), by_host=bool(rule.hosts))
            )
        except Unreadable:
            return True

    def reached(self, agent: str, key: str, when: str) -> Step:
        """`when` says when there is a place again."""
        parts = (self._reason, f"{agent} has reached its limit of {self}.", f"Try again {when}.")
        asks = self.rule.action is Verdict.ASK
        reason = " ".join(filter(None, parts[:2] if asks else parts))
        rule_id = f"{self.layer}: the limit of {self}" if asks else ""
        return Step(
            self.layer, key, self.rule.action, reason, self.rule.source, rule_id, Cause.LIMIT
        )


def limits_of(layer: Profile) -> list[Limit]:
    return [
        Limit(written, layer.label, layer.locate("limits", index), layer.roots)
        for index, written in enumerate(layer.data.get("limits", ()))
    ]


class Quota(NamedTuple):
    """One agent's share of a limit."""

    agent: str
    limit: Limit
    # Without the number of calls, so that changing it keeps the count.
    name: str
    observed: bool  # calls are counted, and one too many is only noted

    @classmethod
    def of(cls, agent: str, limit: Limit, observed: bool) -> "Quota":
        return cls(agent, limit, f"{agent}: {limit.layer}: {limit.rule} per {limit.per}", observed)
