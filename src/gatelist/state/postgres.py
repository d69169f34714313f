"""Connections to PostgreSQL that never wait long, whether it is down, frozen or behind a pooler.

The time limit is kept on our side: a frozen server keeps none, and PgBouncer refuses to pass one.
"""

import threading
from collections.abc import Callable
from contextlib import suppress
from time import monotonic
from typing import Any, TypeVar

import psycopg
import sqlalchemy as sa
from psycopg.abc import PQGen
from psycopg.errors import ConnectionTimeout

# Seconds for a connection or an answer. With the two below, a call is refused within five.
TIMEOUT = 3
_CANCEL_TIMEOUT = 0.25
_RECOVERY_WAIT = 0.25

_SILENT = f"it did not answer within {TIMEOUT} s"

_Result = TypeVar("_Result")


def engine(url: sa.URL) -> sa.Engine:
    made = sa.create_engine(
        url,
        isolation_level="AUTOCOMMIT",
        pool_pre_ping=True,
        pool_size=10,
        max_overflow=0,
        pool_timeout=TIMEOUT,
    )
    connector = _Connector(made.dialect.create_connect_args(url)[1], made.dispose)
    sa.event.listen(made, "do_connect", lambda *_: connector.connect())
    return made


class _BoundedConnection(psycopg.Connection[Any]):
    on_silence: Callable[[], None] = staticmethod(lambda: None)

    def wait(self, gen: PQGen[_Result], *args: Any, **options: Any) -> _Result:
        try:
            return super().wait(_until(monotonic() + TIMEOUT, gen), *args, **options)
        except TimeoutError:
            self.on_silence()
            # Or a statement that waits for a lock would still commit, after its call's refusal.
            if psycopg.capabilities.has_cancel_safe():
                with suppress(psycopg.Error):
                    self.cancel_safe(timeout=_CANCEL_TIMEOUT)
            self.close()
            raise ConnectionTimeout(_SILENT) from None


def _until(deadline: float, steps: PQGen[_Result]) -> PQGen[_Result]:
    """psycopg takes a step ten times a second, even when the socket has nothing for it."""
    try:
        wanted = next(steps)
        while (ready := (yield wanted)) or monotonic() < deadline:
            wanted = steps.send(ready)
    except StopIteration as end:
        result: _Result = end.value
        return result
    raise TimeoutError


class _Connector:
    """After a silence one thread waits for the server, so that calls do not queue to wait too."""

    def __init__(self, options: Any, drop_idle: Callable[[], None]) -> None:
        # A pooler may send each statement to another backend, which would not know a prepared one.
        self._options = {"connect_timeout": TIMEOUT, **options, "prepare_threshold": None}
        self._drop_idle = drop_idle
        self._probing = threading.Lock()
        self._waiting = threading.Lock()

    def connect(self) -> _BoundedConnection:
        if self._probing.locked() and not self._recovers():
            raise ConnectionTimeout(_SILENT)
        try:
            connection = _BoundedConnection.connect(**self._options)
        except ConnectionTimeout:
            self._fell_silent()
            raise
        connection.on_silence = self._fell_silent
        return connection

    def _recovers(self) -> bool:
        """One caller at a time gives the probe a moment, in case the server has just woken."""
        if not self._waiting.acquire(blocking=False):
            return False
        if recovered := self._probing.acquire(timeout=_RECOVERY_WAIT):
            self._probing.release()
        self._waiting.release()
        return recovered

    def _fell_silent(self) -> None:
        if self._probing.acquire(blocking=False):
            self._drop_idle()
            threading.Thread(target=self._probe, name="gatelist database", daemon=True).start()

    def _probe(self) -> None:
        """Until the server says anything at all. A pooler greets by itself, so it is asked."""
        silent = True
        while silent:
            try:
                with _BoundedConnection.connect(**self._options, autocommit=True) as connection:
                    connection.execute("SELECT 1")
                silent = False
            except psycopg.Error as error:
                silent = isinstance(error, ConnectionTimeout)
        self._probing.release()
