"""What a diff finds."""

from collections.abc import Iterable, Sequence
from typing import Any, Literal, NamedTuple

from gatelist.analysis.diff.changes import NotedChange
from gatelist.analysis.diff.replay import Replayed
from gatelist.analysis.proof.widenings import Widening

Result = Literal["same", "narrower", "unknown", "wider"]
RESULTS: tuple[Result, ...] = ("same", "narrower", "unknown", "wider")


def worst(results: Iterable[Result]) -> Result:
    return max(results, key=RESULTS.index, default="same")


class Viewpoint(NamedTuple):
    agent: str
    channel: str | None = None
    via: tuple[str, ...] = ()

    def __str__(self) -> str:
        chain = " > ".join((*self.via, self.agent))
        return chain if self.channel is None else f"{chain} on {self.channel}"


class AgentResult(NamedTuple):
    """For one agent on one channel. What holds on no channel as well is listed only there."""

    scope: Viewpoint
    result: Result
    widenings: tuple[Widening, ...] = ()
    changes: tuple[NotedChange, ...] = ()
    doubts: tuple[str, ...] = ()


class Report(NamedTuple):
    result: Result
    answers: list[AgentResult]
    project_changes: list[NotedChange]
    commands: Sequence[NotedChange] = ()  # that a first policy would run
    digest: str | None = None  # by which a widening is accepted
    accepted: bool = False
    replayed: Sequence[Replayed] | None = None

    @property
    def changes(self) -> dict[NotedChange, list[Viewpoint]]:
        """Each change once, with whom it affects."""
        affected: dict[NotedChange, list[Viewpoint]] = {
            change: [] for change in self.project_changes
        }
        for answer in self.answers:
            for change in answer.changes:
                affected.setdefault(change, []).append(answer.scope)
        return affected

    def to_dict(self) -> dict[str, Any]:
        witnesses = [
            _witness(answer.scope, widening)
            for answer in self.answers
            for widening in answer.widenings
        ]
        replayed = self.replayed
        return {
            "result": self.result,
            "digest": self.digest,
            "accepted": self.accepted,
            "commands": [each._asdict() for each in self.commands],
            **({} if replayed is None else {"replayed": [each._asdict() for each in replayed]}),
            "witnesses": [each for each in witnesses if not each["traits"]],
            "witnesses_with_traits": [each for each in witnesses if each["traits"]],
            "changes": [
                {**change._asdict(), "agents": list(dict.fromkeys(each.agent for each in scopes))}
                for change, scopes in self.changes.items()
            ],
            "unknown": [
                {**answer.scope._asdict(), "reason": doubt}
                for answer in self.answers
                for doubt in answer.doubts
            ],
            "agents": [
                {**answer.scope._asdict(), "result": answer.result} for answer in self.answers
            ],
        }


def _witness(scope: Viewpoint, widening: Widening) -> dict[str, Any]:
    item = widening.item
    return {
        "agent": scope.agent,
        "key": item.key,
        "arguments": widening.arguments,
        "old": widening.old.verdict,
        "new": widening.new.verdict,
        "channel": scope.channel,
        "via": scope.via,
        "traits": item.traits,
        "installed": widening.installed,
        "old_reason": widening.old.reason,
        "old_source": widening.old.source,
        "new_reason": widening.new.reason,
        "new_source": widening.new.source,
    }
