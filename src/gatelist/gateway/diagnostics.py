"""The gateway's own messages, and its servers', on standard error."""

import logging
import os
import select
from collections.abc import Callable
from contextlib import suppress

_STDERR = 2


class _Stderr(logging.Handler):
    """Drops what standard error has no room for. Waiting for its reader would stall every call."""

    def __init__(self, printable: Callable[[str], str]) -> None:
        super().__init__()
        self._printable = printable

    def emit(self, record: logging.LogRecord) -> None:
        line = f"gatelist: {self._printable(self.format(record))}\n".encode(errors="replace")
        with suppress(OSError):
            while line and select.select([], [_STDERR], [], 0)[1]:
                line = line[os.write(_STDERR, line[: select.PIPE_BUF]) :]


def log_to_stderr(printable: Callable[[str], str]) -> None:
    """`printable` makes other people's text safe for a terminal."""
    logger = logging.getLogger("gatelist")
    logger.addHandler(_Stderr(printable))
    logger.setLevel(logging.INFO)
    logger.propagate = False
