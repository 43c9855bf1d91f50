"""The traces of recent calls."""

from collections.abc import Sequence
from datetime import datetime
from typing import NamedTuple

from sqlalchemy import (
    Column,
    ColumnElement,
    Connection,
    Float,
    Index,
    Integer,
    LargeBinary,
    String,
    Table,
    delete,
    func,
    insert,
    select,
)

from memory.backends.sql.database import Database
from memory.backends.sql.revisions import revisions
from memory.backends.sql.schema import Instant, Serial, metadata
from memory.erasure import Erasure

_COUNTS = ("tokens", "degraded", "won", "wasted", "budget_drops", "reused")
_SWEPT_AT_ONCE = 5_000

traces = Table(
    "traces",
    metadata,
    Column("number", Serial, primary_key=True),
    Column("request_id", String, nullable=False, index=True),
    Column("tenant", String, nullable=False),
    Column("owner", String, nullable=False, index=True),
    Column("at", Instant, nullable=False),
    Column("body", LargeBinary, nullable=False),
    Column("total_ms", Float, nullable=False),
    Column("mode", String, nullable=False),
    Column("source", String, nullable=False),
    *(Column(name, Integer, nullable=False) for name in _COUNTS),
    Index(None, "at"),
)


class Measures(NamedTuple):
    """What is summed up about a call. `won` and `wasted` count speculative branches."""

    total_ms: float
    mode: str
    source: str
    tokens: int
    degraded: int
    won: int
    wasted: int
    budget_drops: int
    reused: int


class TraceRecord(NamedTuple):
    """`owner` is the user's digest, or empty. `epoch` is their erase epoch during the call."""

    request_id: str
    tenant: str
    owner: str
    epoch: int | None
    at: datetime
    body: bytes
    measures: Measures


class TraceRows:
    def __init__(self, database: Database) -> None:
        self._database = database

    async def add(self, records: Sequence[TraceRecord]) -> None:
        """Leaves out the calls of users who have asked to be forgotten since."""

        def work(connection: Connection) -> None:
            owners = revisions.c.owner.in_({record.owner for record in records})
            # The shared lock makes a Forget wait for this write, so that it then erases it.
            held = select(revisions.c.owner, revisions.c.epoch).where(owners)
            epochs = {
                row.owner: row.epoch for row in connection.execute(held.with_for_update(read=True))
            }
            rows = [
                {"request_id": request_id, "tenant": tenant, "owner": owner, "at": at, "body": body}
                | measures._asdict()
                for request_id, tenant, owner, epoch, at, body, measures in records
                if (epoch or 0) == epochs.get(owner, 0)
            ]
            if rows:
                connection.execute(insert(traces), rows)

        await self._database.write(work)

    async def body(self, tenant: str, request_id: str) -> bytes | None:
        statement = select(traces.c.body).where(
            traces.c.request_id == request_id, traces.c.tenant == tenant
        )
        body: bytes | None = await self._database.peek(lambda c: c.scalar(statement))
        return body

    async def measures(self, tenant: str, since: datetime) -> list[Measures]:
        statement = select(*(traces.c[name] for name in Measures._fields)).where(
            traces.c.at >= since, traces.c.tenant == tenant
        )
        return await self._database.read(
            lambda connection: [*map(Measures._make, connection.execute(statement))], patient=True
        )

    async def sweep(self, before: datetime, keep: int) -> None:
        """In small transactions, so that users' own writes never wait long."""
        oldest_kept = select(func.max(traces.c.number) - keep + 1).scalar_subquery()
        for doomed in (traces.c.at < before, traces.c.number < oldest_kept):
            some = select(traces.c.number).where(doomed).limit(_SWEPT_AT_ONCE)
            while await self._delete(traces.c.number.in_(some)) == _SWEPT_AT_ONCE:
                pass

    async def forget(self, erasure: Erasure) -> None:
        await self._delete(traces.c.owner == erasure.owner.key)

    async def _delete(self, condition: ColumnElement[bool]) -> int:
        statement = delete(traces).where(condition)
        return await self._database.write(lambda connection: connection.execute(statement).rowcount)
