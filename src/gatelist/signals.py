"""Turns the signals that end a process into an orderly stop."""

import asyncio
import signal
from collections.abc import Callable

_SIGNALS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)


def on_signal(stop: Callable[[], object]) -> None:
    """Until the calling task ends.

    A loop that closes with handlers drops its wake-up pipe first, and a signal that comes just then
    prints a traceback.
    """
    loop, task = asyncio.get_running_loop(), asyncio.current_task()
    assert task is not None

    def release(_: object) -> None:
        for number in _SIGNALS:
            loop.remove_signal_handler(number)

    for number in _SIGNALS:
        loop.add_signal_handler(number, stop)
    task.add_done_callback(release)
