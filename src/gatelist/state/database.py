"""The stored state's tables: SQLite in the state folder, or the database of GATELIST_DATABASE_URL.

An operation is one statement or one short transaction, so a killed process leaves nothing half
done. Rows name no project: whoever has the same URL has the same state.
"""

import hashlib
import os
import sqlite3
import threading
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from functools import lru_cache, partial
from pathlib import Path
from typing import Any

import sqlalchemy as sa
from sqlalchemy.exc import ArgumentError, SQLAlchemyError
from sqlalchemy.schema import CreateColumn

from gatelist.policy.errors import GatelistError
from gatelist.state import DATABASE_FILE

# New tables and columns that may be null leave it as it is: the earlier releases never name them,
# so their processes can work beside ours. Any other change must raise it, which shuts those out.
SCHEMA_VERSION = 1
_LOCK_TIMEOUT = 10  # seconds, for SQLite

_CREATION_LOCK = int.from_bytes(b"gatelist")

_metadata = sa.MetaData()
_schema = sa.Table("gatelist_schema", _metadata, sa.Column("version", sa.Integer, primary_key=True))
asks = sa.Table(
    "gatelist_asks",
    _metadata,
    sa.Column("id", sa.Text, primary_key=True),
    sa.Column("created", sa.Double, nullable=False),
    sa.Column("expires", sa.Double, nullable=False),
    sa.Column("question", sa.Text, nullable=False),
    sa.Column("answer", sa.Text),
    sa.Column("rules", sa.Text),
)
watchers = sa.Table(
    "gatelist_watchers",
    _metadata,
    sa.Column("id", sa.Text, primary_key=True),
    sa.Column("expires", sa.Double, nullable=False),
)
# Standing approvals and grants. `subject` is a digest of what is approved.
approvals = sa.Table(
    "gatelist_approvals",
    _metadata,
    sa.Column("id", sa.Text, primary_key=True),
    sa.Column("subject", sa.Text, nullable=False, index=True),
    sa.Column("agents", sa.Text, nullable=False),
    sa.Column("approver", sa.Text, nullable=False),
    sa.Column("expires", sa.Double, nullable=False),
    sa.Column("rule", sa.Text),
    sa.Column("conversation", sa.Text),
)
counts = sa.Table(
    "gatelist_counts",
    _metadata,
    sa.Column("id", sa.BigInteger().with_variant(sa.Integer, "sqlite"), primary_key=True),
    sa.Column("counter", sa.Text, nullable=False),
    sa.Column("stamp", sa.Double, nullable=False),
    sa.Column("expires", sa.Double, nullable=False, index=True),
    sa.Index("ix_gatelist_counts_counter", "counter", "stamp"),
)
stops = sa.Table(
    "gatelist_stops",
    _metadata,
    sa.Column("agent", sa.Text, primary_key=True),
    sa.Column("stopped_by", sa.Text, nullable=False),
    sa.Column("stopped_at", sa.Double, nullable=False),
)
tokens = sa.Table(
    "gatelist_tokens",
    _metadata,
    sa.Column("digest", sa.Text, primary_key=True),
    sa.Column("id", sa.Text, nullable=False, unique=True),
    sa.Column("agent", sa.Text, nullable=False),
    sa.Column("channel", sa.Text),
    sa.Column("label", sa.Text, nullable=False),
    sa.Column("created", sa.Double, nullable=False),
    sa.Column("expires", sa.Double),
)
# What the HTTP gateway remembers between a stateless client's request and its retry.
retries = sa.Table(
    "gatelist_retries",
    _metadata,
    sa.Column("digest", sa.Text, primary_key=True),
    sa.Column("state", sa.LargeBinary, nullable=False),
    sa.Column("expires", sa.Double, nullable=False, index=True),
)
audit = sa.Table(
    "gatelist_audit",
    _metadata,
    sa.Column("id", sa.BigInteger().with_variant(sa.Integer, "sqlite"), primary_key=True),
    sa.Column("logged", sa.DateTime(timezone=True), server_default=sa.func.now()),
    sa.Column("entry", sa.Text, nullable=False),
)

conversations = sa.Table(
    "gatelist_conversations",
    _metadata,
    sa.Column("id", sa.Text, primary_key=True),
    sa.Column("agent", sa.Text, nullable=False),
    sa.Column("channel", sa.Text),
    sa.Column("title", sa.Text, nullable=False),
    sa.Column("updated", sa.Double, nullable=False),
)
turns = sa.Table(
    "gatelist_turns",
    _metadata,
    sa.Column("id", sa.BigInteger().with_variant(sa.Integer, "sqlite"), primary_key=True),
    sa.Column("conversation", sa.Text, nullable=False, index=True),
    sa.Column("record", sa.Text, nullable=False),
)


class DatabaseError(GatelistError):
    """The stored state cannot be reached. The message holds no password and no statement."""


class Database:
    """Connects and creates its tables on first use. Safe to share between threads."""

    def __init__(self, url: sa.URL) -> None:
        self._file = Path(url.database or "") if url.get_backend_name() == "sqlite" else None
        self._engine = _sqlite_engine(self._file) if self._file else _postgres_engine(url)
        self._preparing = threading.Lock()
        self._prepared = False

    def now(self) -> sa.ColumnElement[float]:
        """Seconds since the epoch by the database's clock, on which all machines agree."""
        if self._file:
            # Read when the statement runs, as one may be built once and run again and again.
            return sa.bindparam(None, type_=sa.Double, unique=True, callable_=time.time)
        return sa.cast(sa.extract("epoch", sa.func.clock_timestamp()), sa.Double)

    def run(self, statement: sa.Executable, **values: object) -> Sequence[Any]:
        """Commit one statement, and give the rows that it returns."""
        with self._connection() as connection:
            return _rows(connection, statement, values)

    @contextmanager
    def alone(self, names: Iterable[str]) -> Iterator[Callable[[sa.Executable], Sequence[Any]]]:
        """A transaction, beside which none runs that has one of these names. Gives its `run`."""
        with self._connection() as connection, self._locked(connection, sorted(map(_lock, names))):
            yield partial(_rows, connection)

    @contextmanager
    def _locked(self, connection: sa.Connection, locks: Sequence[int]) -> Iterator[None]:
        try:
            connection.exec_driver_sql("BEGIN IMMEDIATE" if self._file else "BEGIN")
            for lock in () if self._file else locks:
                connection.execute(sa.select(sa.func.pg_advisory_xact_lock(lock)))
            yield
            connection.exec_driver_sql("COMMIT")
        except BaseException:
            connection.invalidate()  # closing it rolls back, with no wait for a frozen server
            raise

    @contextmanager
    def _connection(self) -> Iterator[sa.Connection]:
        try:
            if not self._prepared:
                self._prepare()
            with self._engine.connect() as connection:
                yield connection
        except (SQLAlchemyError, OSError) as error:
            self._prepared = False
            cause = str(getattr(error, "orig", None) or error).partition("\n")[0]
            raise DatabaseError(f"{self._name} cannot be used: {cause}") from error

    @property
    def _name(self) -> str:
        return str(self._file or "The database of GATELIST_DATABASE_URL")

    def _prepare(self) -> None:
        if self._file:
            self._file.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        with self._preparing:
            if self._file and not self._file.exists():
                # Only when missing: closing any descriptor of a file drops SQLite's locks on it.
                os.close(os.open(self._file, os.O_CREAT | os.O_RDWR, 0o600))
        with self._engine.connect() as connection:
            has_schema = sa.inspect(connection).has_table(_schema.name)
            version = connection.scalar(_schema.select()) if has_schema else None
            if version is None or (version == SCHEMA_VERSION and _missing_columns(connection)):
                version = self._complete_tables(connection)
        if version > SCHEMA_VERSION:
            raise DatabaseError(
                f"{self._name} has schema version {version}, and this gatelist knows"
                f" {SCHEMA_VERSION}. Upgrade gatelist."
            )
        self._prepared = True

    def _complete_tables(self, connection: sa.Connection) -> int:
        """Under a lock, because replicas start together."""
        with self._locked(connection, [_CREATION_LOCK]):
            _metadata.create_all(connection)
            for column in _missing_columns(connection):
                added = CreateColumn(column).compile(connection)
                connection.exec_driver_sql(f"ALTER TABLE {column.table.name} ADD COLUMN {added}")
            version: int | None = connection.scalar(_schema.select())
            if version is None:
                connection.execute(_schema.insert().values(version=SCHEMA_VERSION))
        return version or SCHEMA_VERSION


def _missing_columns(connection: sa.Connection) -> list[sa.Column[Any]]:
    found = sa.inspect(connection).get_multi_columns(filter_names=list(_metadata.tables))
    present = {(table, each["name"]) for (_, table), columns in found.items() for each in columns}
    wanted = (column for table in _metadata.tables.values() for column in table.columns)
    return [column for column in wanted if (column.table.name, column.name) not in present]


def _rows(connection: sa.Connection, statement: sa.Executable, values: Any = None) -> Sequence[Any]:
    result = connection.execute(statement, values)
    return result.all() if result.returns_rows else ()


def _lock(name: str) -> int:
    return int.from_bytes(hashlib.sha256(name.encode()).digest()[:8], signed=True)


def open_database(state_dir: Path) -> Database:
    url = os.environ.get("GATELIST_DATABASE_URL")
    if not url:
        return _database(sa.URL.create("sqlite", database=str(state_dir / DATABASE_FILE)))
    try:
        parsed = sa.make_url(url)
    except (ArgumentError, ValueError):
        parsed = sa.URL.create("unknown")
    if parsed.get_backend_name() in ("postgres", "postgresql"):
        return _database(parsed.set(drivername="postgresql+psycopg"))
    if parsed.get_backend_name() == "sqlite" and parsed.database not in (None, "", ":memory:"):
        return _database(parsed)
    raise DatabaseError(
        "GATELIST_DATABASE_URL must be postgresql://USER:PASSWORD@HOST/NAME or sqlite:///FILE."
    )


_database = lru_cache(maxsize=16)(Database)


def _sqlite_engine(file: Path) -> sa.Engine:
    location = f"{file.absolute().as_uri()}?mode=rw"

    def connect() -> sqlite3.Connection:
        connection = sqlite3.connect(location, uri=True, timeout=_LOCK_TIMEOUT)
        # A waiting ask holds full arguments, which must not outlive it in a free page.
        connection.execute("PRAGMA secure_delete = ON")
        return connection

    # A pooled connection would go on honouring the tokens of a file that has been deleted.
    return sa.create_engine(
        "sqlite://", creator=connect, poolclass=sa.NullPool, isolation_level="AUTOCOMMIT"
    )


def _postgres_engine(url: sa.URL) -> sa.Engine:
    from gatelist.state import postgres

    return postgres.engine(url)
