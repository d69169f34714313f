"""For commands that watch the stored state, and should outlast its database's restart."""

import time
from collections.abc import Callable
from typing import TypeVar

from gatelist.cli.terminal.output import warn
from gatelist.policy.errors import GatelistError

_RETRY_DELAY = 0.5

_Result = TypeVar("_Result")


def patiently(read: Callable[[], _Result]) -> _Result:
    """Try until it works, and say once why it does not."""
    failed = False
    while True:
        try:
            result = read()
        except GatelistError as error:
            if not failed:
                warn(f"{error}. Trying again.")
            failed = True
            time.sleep(_RETRY_DELAY)
        else:
            if failed:
                warn("The database is back.")
            return result
