"""What the pipeline asks its driver to do."""

from collections.abc import Generator, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple, TypeVar

from gatelist.policy.decision import Decision, Verdict
from gatelist.policy.errors import GatelistError
from gatelist.policy.request import Request
from gatelist.policy.surroundings import Hook
from gatelist.state.asks import Ask

if TYPE_CHECKING:
    from gatelist.policy.limits import Quota


class FindStop(NamedTuple):
    """Gives the stop that covers the caller, or None."""


class FindCounted(NamedTuple):
    """Gives the names of the quotas in which an earlier surface has counted this call."""

    request: Request


class Reserve(NamedTuple):
    """Gives a `Reservation`."""

    quotas: "Sequence[Quota]"


class GiveBack(NamedTuple):
    quotas: "Sequence[Quota]"
    stamp: float


class HandOver(NamedTuple):
    """So that the gateway does not count a call that the hook has counted."""

    request: Request
    quotas: "Sequence[Quota]"


class RunHook(NamedTuple):
    """Gives the hook's verdict and reason."""

    hook: Hook
    request: Request
    verdict: Verdict


class FindApproval(NamedTuple):
    """Gives who has approved this ask already, and how; or None."""

    request: Request
    rules: frozenset[str]


class FindWatcher(NamedTuple):
    """Gives whether `gatelist approve` or the console is watching."""


class AskPerson(NamedTuple):
    """Gives an `Answer`, or None if the question goes back to the caller instead.

    It goes to the surface's asker. With none, or with `of_watchers`, it goes to the watchers.
    """

    request: Request
    ask: Ask
    of_watchers: bool = False


class KeepApproval(NamedTuple):
    """For `seconds`, or with 0 for the rest of the conversation."""

    rules: frozenset[str]
    approver: str
    seconds: float


class DecideAgain(NamedTuple):
    """Gives the decision under the policy that is in force now."""

    request: Request


class WriteRow(NamedTuple):
    request: Request
    decision: Decision
    approver: str | None


class LeaveGrant(NamedTuple):
    """So that the gateway does not ask about a call that the hook has asked about."""

    request: Request
    approver: str


Action = (
    FindStop | FindCounted | Reserve | GiveBack | HandOver | RunHook | FindApproval | FindWatcher
    | AskPerson | KeepApproval | DecideAgain | WriteRow | LeaveGrant
)  # fmt: skip
_T = TypeVar("_T")
Steps = Generator[Action, Any, _T]

# The result of an action that would have to wait, where the driver may not.
LATER = object()


class Cancelled(GatelistError):
    """What a driver throws in when the caller has given up."""
