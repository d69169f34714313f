"""Takes one call through the pipeline's stages, blocking or on an event loop.

asyncio is imported late, because the coding-agent hook has no use for it.
"""

from collections.abc import Callable
from functools import cache
from typing import TYPE_CHECKING, Any, TypeVar

from gatelist.guard.actions import LATER, Action, AskPerson, Cancelled, Steps, WriteRow
from gatelist.policy.decision import Decision
from gatelist.state.asks import Answer, Ask, Asker, Deadline

if TYPE_CHECKING:
    from concurrent.futures import Executor

_T = TypeVar("_T")
# With no deadline it may not wait, and gives LATER instead.
Perform = Callable[[Action, Deadline | None], object]

# For each agent, started on demand. Asks that wait hold one each; `MAX_WAITING` leaves the rest.
_MAX_THREADS = 256


class Passage:
    """It goes at once as far as it can without waiting. At the end, it has a `decision`.

    With no asker, an ask goes to whoever is watching the project.
    """

    __slots__ = ("_action", "_agent", "_perform", "_steps", "decision")

    def __init__(self, steps: Steps[Decision], perform: Perform, agent: str = "") -> None:
        self._agent = agent
        self.decision: Decision | None = None
        self._steps = steps
        self._perform = perform
        self._resume(None)

    def wait(
        self, asker: Callable[[Ask], Answer | None] | None = None, deadline: Deadline | None = None
    ) -> Decision:
        """The blocking driver. Hooks and watchers have until the deadline."""
        while self.decision is None:
            try:
                if asker and (ask := self._question):
                    result: object = asker(ask)
                else:
                    result = self._perform(self._action, deadline or _NO_DEADLINE)
            except Exception as error:  # noqa: BLE001
                self._resume(None, error)
            else:
                self._resume(result)
        return self.decision

    async def settled(self, asker: Asker | None = None) -> Decision:
        """The asynchronous driver. Cancelling it refuses the call, and logs that."""
        deadline = Deadline()
        while self.decision is None:
            try:
                if asker and (ask := self._question):
                    result: object = await asker(ask)
                else:
                    result = await in_thread(
                        self._perform, self._action, deadline, agent=self._agent
                    )
            except Exception as error:  # noqa: BLE001
                self._resume(None, error)
            except BaseException:
                deadline.expire()
                # A row that is on its way cannot be called back.
                if not isinstance(self._action, WriteRow):
                    self._resume(None, Cancelled())
                    self.detach()
                raise
            else:
                self._resume(result)
        return self.decision

    def detach(self) -> None:
        """For a refusal, whose caller need not wait while a database takes the row."""
        if self.decision is None:
            _threads(self._agent).submit(self.wait)

    @property
    def _question(self) -> Ask | None:
        """What is for the surface's own asker."""
        action = self._action
        return action.ask if isinstance(action, AskPerson) and not action.of_watchers else None

    def _resume(self, result: Any, error: Exception | None = None) -> None:
        """Up to the next action that may wait."""
        try:
            while True:
                action = self._steps.throw(error) if error else self._steps.send(result)
                try:
                    result, error = self._perform(action, None), None
                except Exception as failure:  # noqa: BLE001
                    result, error = None, failure
                if result is LATER:
                    self._action = action
                    return
        except StopIteration as end:
            self.decision = end.value


_NO_DEADLINE = Deadline()


async def in_thread(function: Callable[..., _T], *arguments: object, agent: str = "") -> _T:
    import asyncio

    return await asyncio.get_running_loop().run_in_executor(_threads(agent), function, *arguments)


@cache
def _threads(agent: str) -> "Executor":
    """Apart for each, so that one agent's slow hooks or many asks hold up no other."""
    from concurrent.futures import ThreadPoolExecutor

    return ThreadPoolExecutor(_MAX_THREADS, "gatelist-guard")
