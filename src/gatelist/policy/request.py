"""One call, as every surface hands it to the policy."""

from typing import NamedTuple

from gatelist.policy.arguments import Arguments
from gatelist.policy.decision import Cause, Step, Verdict


class Caller(NamedTuple):
    agent: str
    via: tuple[str, ...] = ()
    channel: str | None = None
    surface: str = ""
    conversation: str | None = None


NOBODY = Caller("")


class Request(NamedTuple):
    """A surface fills in what it saw, and `RequestBuilder.build` adds what the project knows."""

    key: str
    # None asks a listing's question: what is the loosest verdict that any call could get?
    arguments: Arguments | None = None
    cwd: str | None = None  # where relative paths start
    read_only: bool | None = None  # an MCP tool's readOnlyHint, if the surface knows it
    bookkeeping: bool = False  # a client's own tool that passes allow-lists
    skill: tuple[str, str] | None = None  # the name and category of one that a server serves
    by_person: bool = False  # a typed command, and no choice of the model's
    # Why it cannot run even if every layer allows it.
    refusal: Step | None = None
    to_gateway: bool = False  # it goes on to our gateway, which must not ask again
    # Another view of a request that stands beside it. It gets a row only if it objects.
    implied: bool = False
    counted: tuple[str, ...] = ()  # the quotas in which the call has its place already
    boxed: bool = False  # the surface will run this shell line in the agent's sandbox
    caller: Caller = NOBODY

    def refused(self, reason: str, source: str = "", cause: Cause = Cause.SURFACE) -> "Request":
        """The first refusal stands."""
        if self.refusal:
            return self
        step = Step(cause.value, self.key, Verdict.DENY, reason, source, cause=cause)
        return self._replace(refusal=step)
