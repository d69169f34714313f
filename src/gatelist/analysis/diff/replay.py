"""The logged calls whose verdict a change would alter."""

import json
from collections import Counter
from collections.abc import Iterable
from functools import cache
from typing import Any, NamedTuple

from gatelist.analysis.diff.stage import Stage
from gatelist.analysis.diff.versions import Version
from gatelist.analysis.proof.names import BOOKKEEPING_TOOLS
from gatelist.policy.decision import Verdict
from gatelist.policy.errors import ConfigError
from gatelist.policy.policy import Policy
from gatelist.policy.request import Request
from gatelist.state.audit import Row


class Replayed(NamedTuple):
    agent: str
    key: str
    arguments: dict[str, Any]
    old: Verdict
    new: Verdict
    count: int  # type: ignore[assignment]


def replayed(old: Version, new: Version, rows: Iterable[Row]) -> list[Replayed]:
    """The most frequent first. An agent that a version lacks is refused everything there."""
    stage = Stage(old, new)

    @cache
    def policy_of(
        is_new: bool, agent: str, channel: str | None, via: tuple[str, ...]
    ) -> Policy | None:
        try:
            return stage.policy(new if is_new else old, agent, channel, via)
        except ConfigError:
            return None

    calls = Counter(
        (
            row["agent"],
            row["channel"],
            (*row["via"],),
            row["key"],
            json.dumps(row["arguments"]),
            row["cwd"],
            row["read_only"],
        )
        for row in rows
    )
    changed: Counter[tuple[str, str, str, Verdict, Verdict]] = Counter()
    for (agent, channel, via, key, arguments, cwd, read_only), count in calls.items():
        bookkeeping = key.removeprefix("tools:") in BOOKKEEPING_TOOLS
        request = Request(key, json.loads(arguments), cwd, read_only, bookkeeping)
        policies = (policy_of(is_new, agent, channel, via) for is_new in (False, True))
        was, now = (each.answer(request).verdict if each else Verdict.DENY for each in policies)
        if was is not now:
            changed[agent, key, arguments, was, now] += count
    return [
        Replayed(agent, key, json.loads(arguments), was, now, count)
        for (agent, key, arguments, was, now), count in changed.most_common()
    ]
