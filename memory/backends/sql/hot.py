"""Hot state in PostgreSQL, for replicas that have no Redis. Its writes wait for no disk."""

from collections.abc import Sequence
from datetime import timedelta

from sqlalchemy import (
    BigInteger,
    Column,
    Connection,
    Executable,
    LargeBinary,
    String,
    Table,
    case,
    delete,
    select,
)
from sqlalchemy.dialects.postgresql import insert

from memory.backends.sql.database import Database
from memory.backends.sql.schema import Instant, UserText, metadata
from memory.clock import Clock
from memory.erasure import Erasure
from memory.identity import Owner

hot_values = Table(
    "hot_values",
    metadata,
    Column("owner", String, primary_key=True),
    Column("name", UserText, primary_key=True),
    Column("value", LargeBinary, nullable=False),
    Column("expires_at", Instant, nullable=False, index=True),
)

hot_counters = Table(
    "hot_counters",
    metadata,
    Column("name", String, primary_key=True),
    Column("total", BigInteger, nullable=False),
    Column("expires_at", Instant, nullable=False),
)


class SqlHotStore:
    def __init__(self, database: Database, clock: Clock) -> None:
        self._database = database
        self._clock = clock

    async def get(self, owner: Owner, names: Sequence[str]) -> list[bytes | None]:
        statement = select(*hot_values.c["name", "value"]).where(
            hot_values.c.owner == owner.key,
            hot_values.c.name.in_(names),
            hot_values.c.expires_at > self._clock(),
        )
        rows = await self._database.peek(lambda connection: connection.execute(statement).all())
        found = {row.name: row.value for row in rows}
        return [found.get(name) for name in names]

    async def put(self, owner: Owner, name: str, value: bytes, seconds: float) -> None:
        entry = {"value": value, "expires_at": self._clock() + timedelta(seconds=seconds)}
        statement = insert(hot_values).values(owner=owner.key, name=name, **entry)
        await self._write(statement.on_conflict_do_update(hot_values.primary_key, set_=entry))

    async def delete(self, owner: Owner, name: str) -> None:
        await self._write(delete(hot_values).filter_by(owner=owner.key, name=name))

    async def count(self, key: str, seconds: float, amount: int = 1) -> int:
        now = self._clock()
        old = hot_counters.c
        fresh = insert(hot_counters).values(
            name=key, total=amount, expires_at=now + timedelta(seconds=seconds)
        )
        running = old.expires_at > now
        counted = {
            "total": case((running, old.total + amount), else_=amount),
            "expires_at": case((running, old.expires_at), else_=fresh.excluded.expires_at),
        }
        statement = fresh.on_conflict_do_update(hot_counters.primary_key, set_=counted)

        def work(connection: Connection) -> int:
            return int(connection.execute(statement.returning(old.total)).scalar_one())

        return await self._database.write(work, durable=False)

    async def forget(self, erasure: Erasure) -> None:
        await self._write(delete(hot_values).filter_by(owner=erasure.owner.key), durable=True)

    async def sweep(self) -> None:
        for table in (hot_values, hot_counters):
            await self._write(delete(table).where(table.c.expires_at <= self._clock()))

    async def _write(self, statement: Executable, *, durable: bool = False) -> None:
        await self._database.write(lambda sql: sql.execute(statement).close(), durable=durable)
