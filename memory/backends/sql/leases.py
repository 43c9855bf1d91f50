"""Leases, by which one replica at a time runs a background job."""

import secrets
from datetime import timedelta

from sqlalchemy import Column, Connection, String, Table, delete

from memory.backends.sql.database import Database, upsert
from memory.backends.sql.schema import Instant, metadata
from memory.clock import Clock

leases = Table(
    "leases",
    metadata,
    Column("name", String, primary_key=True),
    Column("holder", String, nullable=False),
    Column("expires_at", Instant, nullable=False),
)


class Leases:
    """An embedded server is alone on its data folder, so it holds every lease without asking."""

    def __init__(self, database: Database, clock: Clock, holder: str | None = None) -> None:
        self._database = database
        self._clock = clock
        self._holder = holder or secrets.token_hex(8)

    async def acquire(self, name: str, seconds: float) -> bool:
        """Take or renew a lease. It lapses by itself if this replica dies."""
        now = self._clock()
        claim = {"holder": self._holder, "expires_at": now + timedelta(seconds=seconds)}

        def work(connection: Connection) -> bool:
            free = (leases.c.holder == self._holder) | (leases.c.expires_at <= now)
            statement = upsert(connection, leases).values(name=name, **claim)
            statement = statement.on_conflict_do_update(
                index_elements=["name"], set_=claim, where=free
            )
            return connection.execute(statement.returning(leases.c.name)).first() is not None

        return not self._database.shared or await self._database.write(work)

    async def release(self, name: str | None = None) -> None:
        """Give up one lease, or all of this replica's."""
        statement = delete(leases).where(leases.c.holder == self._holder)
        if name is not None:
            statement = statement.where(leases.c.name == name)
        if self._database.shared:
            await self._database.write(lambda connection: connection.execute(statement))
