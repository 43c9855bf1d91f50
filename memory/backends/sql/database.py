"""Transactions on SQLite or PostgreSQL, run in threads, with their errors turned into ours."""

import asyncio
import os
import socket
import sqlite3
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path
from typing import Any

from sqlalchemy import URL, Connection, Engine, Table, create_engine, event, exc, make_url
from sqlalchemy.dialects import postgresql, sqlite

from memory.backends.breaker import Breaker
from memory.errors import InvalidFile, StorageFull, Unavailable

type Work[T] = Callable[[Connection], T]

_THREADS = 4
_POSTGRES_DISK_FULL = "53100"
# A replica that freezes in mid-write must not keep a user locked on all the others.
_BOUNDED = "BEGIN; SET LOCAL idle_in_transaction_session_timeout = '10s'"
_UNFLUSHED = f"{_BOUNDED}; SET LOCAL synchronous_commit = off"


def upsert(connection: Connection, table: Table) -> postgresql.Insert | sqlite.Insert:
    """An INSERT that takes `on_conflict_do_update` and `on_conflict_do_nothing`."""
    return sqlite.insert(table) if connection.dialect.name == "sqlite" else postgresql.insert(table)


def sqlite_url(path: Path) -> str:
    return URL.create("sqlite", database=str(path)).render_as_string()


class Database:
    """`shared` is true where other replicas write too, so that nothing read stays true for long.

    A shared database that takes over `deadline` seconds is `Unavailable`, unless the work is
    `patient`. A cancelled write either never starts or runs to its end.
    """

    def __init__(self, url: str | URL, deadline: float = 2.0) -> None:
        parsed = _parsed(url)
        self.shared = parsed.get_backend_name() != "sqlite"
        self.engine = _postgres_engine(parsed) if self.shared else _sqlite_engine(parsed)
        self._breaker = Breaker("PostgreSQL", deadline, self._probe)
        self._in_use: set[Any] = set()
        self._readers = ThreadPoolExecutor(_THREADS, "records-reader")
        # SQLite takes one writer at a time, and a queue is fairer than its busy loop.
        self._writers = ThreadPoolExecutor(_THREADS if self.shared else 1, "records-writer")

    async def peek[T](self, work: Work[T]) -> T:
        """Run one SELECT, without the round trips of a transaction."""
        return await self._run(self._readers, lambda: self._transact(work, None))

    async def read[T](self, work: Work[T], *, patient: bool = False) -> T:
        """Run `work` on one consistent snapshot."""
        begin = "BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY" if self.shared else "BEGIN"
        return await self._run(self._readers, lambda: self._transact(work, begin), patient)

    async def write[T](
        self,
        work: Work[T],
        *,
        committed: Callable[[T], object] | None = None,
        patient: bool = False,
        durable: bool = True,
    ) -> T:
        """Run `work` in one transaction, which is on disk when this returns.

        `committed` runs on the event loop after the commit, even if the caller has gone. Caches
        that mirror the records are updated there. Unless it is `durable`, PostgreSQL does not wait
        for the disk.
        """
        loop = asyncio.get_running_loop()
        begin = "BEGIN IMMEDIATE"
        if self.shared:
            begin = "BEGIN" if patient else _BOUNDED if durable else _UNFLUSHED

        def commit() -> T:
            result = self._transact(work, begin)
            if committed:
                loop.call_soon_threadsafe(committed, result)
            return result

        return await self._run(self._writers, commit, patient)

    async def scrub(self, *, rewrite: bool) -> None:
        """Take deleted text out of SQLite's files.

        Deleted rows are zeroed, so emptying the log mostly does it. Only `rewrite` also reaches
        the stale copies that moving rows between pages can leave.
        """

        def work(connection: Connection) -> None:
            if rewrite:
                connection.exec_driver_sql("VACUUM")
            if connection.exec_driver_sql("PRAGMA wal_checkpoint(TRUNCATE)").scalar():
                raise Unavailable("A long read keeps erased text in the log. Try again.")

        if not self.shared:
            await self._run(self._writers, lambda: self._transact(work, None))

    async def copy_to(self, file: Path) -> None:
        """Write a snapshot of SQLite's records, while other processes go on using them."""
        await self.peek(
            lambda connection: connection.exec_driver_sql("VACUUM INTO ?", (str(file),))
        )

    async def verify(self) -> None:
        """Read SQLite's whole file, and say so if it is damaged."""
        if not self.shared:
            found = await self.peek(lambda c: c.exec_driver_sql("PRAGMA quick_check(1)").scalar())
            if found != "ok":
                raise Unavailable(f"The records are damaged ({found}). Restore a backup.")

    def close(self) -> None:
        self._breaker.close()
        self._readers.shutdown(wait=not self.shared, cancel_futures=True)
        self._writers.shutdown(wait=not self.shared, cancel_futures=self.shared)
        # A thread that is stuck on a server that does not answer would stop the process exiting.
        for driver in tuple(self._in_use) if self.shared else ():
            with (
                suppress(OSError, driver.Error),
                socket.socket(fileno=os.dup(driver.fileno())) as s,
            ):
                s.shutdown(socket.SHUT_RDWR)
        self.engine.dispose()

    async def _run[T](
        self, pool: ThreadPoolExecutor, job: Callable[[], T], patient: bool = False
    ) -> T:
        start = partial(asyncio.get_running_loop().run_in_executor, pool, job)
        return await (self._breaker.call(start) if self.shared and not patient else start())

    async def _probe(self) -> None:
        job = partial(self._transact, lambda sql: sql.exec_driver_sql("SELECT 1").all(), None)
        await self._run(self._readers, job, patient=True)

    def _transact[T](self, work: Work[T], begin: str | None) -> T:
        begun = False

        def attempt() -> T:
            nonlocal begun
            with self._connection() as connection:
                if begin is None:
                    return work(connection)
                # The drivers are in autocommit; theirs is a real COMMIT or ROLLBACK once we BEGIN.
                connection.exec_driver_sql(begin)
                begun = True
                result = work(connection)
                connection.commit()
                return result

        with _translated_errors():
            try:
                return attempt()
            except exc.DBAPIError as error:
                if begun or not error.connection_invalidated:
                    raise
            # The pooled connection was from before a restart of PostgreSQL.
            return attempt()

    @contextmanager
    def _connection(self) -> Iterator[Connection]:
        with self.engine.connect() as connection:
            self._in_use.add(driver := connection.connection.dbapi_connection)
            try:
                yield connection
            finally:
                self._in_use.discard(driver)


@contextmanager
def _translated_errors() -> Iterator[None]:
    try:
        yield
    except exc.DBAPIError as error:
        cause = error.orig
        if (
            getattr(cause, "sqlite_errorcode", None) == sqlite3.SQLITE_FULL
            or getattr(cause, "sqlstate", None) == _POSTGRES_DISK_FULL
        ):
            raise StorageFull(
                "The disk that holds the records is full. Nothing was written: free some space "
                "and try again."
            ) from error
        # A bare DatabaseError is a damaged file; its other subclasses are faults in our SQL.
        if type(error) in (exc.OperationalError, exc.InterfaceError, exc.DatabaseError):
            summary = str(cause).partition("\n")[0]
            raise Unavailable(f"The records cannot be used: {summary}") from error
        raise


def _parsed(url: str | URL) -> URL:
    try:
        parsed = make_url(url)
        if parsed.get_backend_name() in ("sqlite", "postgresql", "postgres"):
            return parsed
    except exc.ArgumentError, ValueError:
        pass
    raise InvalidFile("database_url must look like postgresql://user:password@host/database.")


def _engine(url: URL, **driver_options: object) -> Engine:
    # Parameters are users' text, which must stay out of error messages and logs.
    return create_engine(
        url, connect_args=driver_options, hide_parameters=True, pool_size=2 * _THREADS
    )


def _sqlite_engine(url: URL) -> Engine:
    engine = _engine(url, isolation_level=None, timeout=30)

    @event.listens_for(engine, "connect")
    def configure(connection: sqlite3.Connection, _: Any) -> None:
        for pragma in ("journal_mode=WAL", "synchronous=FULL", "secure_delete=ON"):
            connection.execute(f"PRAGMA {pragma}")

    return engine


def _postgres_engine(url: URL) -> Engine:
    return _engine(
        url.set(drivername="postgresql+psycopg"),
        autocommit=True,
        connect_timeout=2,
        # Without these, a host that vanishes holds a thread for the kernel's quarter of an hour.
        keepalives_idle=5,
        tcp_user_timeout=10_000,
    )
