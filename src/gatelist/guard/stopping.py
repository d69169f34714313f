"""Stopping an agent: a person's side of it, and a running call's."""

from collections.abc import Coroutine, Sequence
from pathlib import Path
from typing import Any, TypeVar

from gatelist.guard.drivers import in_thread
from gatelist.policy.errors import GatelistError
from gatelist.state.asks import Answer
from gatelist.state.stops import POLL_INTERVAL, Stop, Stops, open_stops

_T = TypeVar("_T")


class Stopped(GatelistError):
    """A running call was cancelled, because a person stopped its agent."""


def stop_agent(state_dir: Path, agent: str, by: str) -> Stop:
    """Its waiting asks are denied too. It may block."""
    from gatelist.state.approvals import Approvals

    stop = open_stops(state_dir).stop(agent, by)
    approvals = Approvals(state_dir)
    for ask in approvals.waiting():
        if stop.covers([*ask.via, ask.agent]):
            approvals.answer(ask.id, Answer(False, approver=f"{by}, who stopped the agent"))
    return stop


async def stop_on(stops: Stops, agents: Sequence[str]) -> Stop | None:
    """For a call that is running. A store that cannot be reached does not end it."""
    try:
        found = stops.known()
        found = await in_thread(stops.current) if found is None else found
    except (GatelistError, OSError):
        return None
    return next((stop for stop in found if stop.covers(agents)), None)


async def unless_stopped(stops: Stops, agents: Sequence[str], call: Coroutine[Any, Any, _T]) -> _T:
    """Raises Stopped, once the call has been cancelled."""
    import asyncio

    running = asyncio.create_task(call)
    try:
        while not (await asyncio.wait([running], timeout=POLL_INTERVAL))[0]:
            if stop := await stop_on(stops, agents):
                raise Stopped(cancelled_by(stop))
        return running.result()
    finally:
        if running.cancel():
            await asyncio.wait([running])


def cancelled_by(stop: Stop) -> str:
    return f"The call was cancelled. {stop.reason}"
