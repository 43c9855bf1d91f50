"""API keys. Only a key's hash is kept."""

from dataclasses import asdict, dataclass
from datetime import datetime

from sqlalchemy import Column, String, Table, delete, insert, select

from memory.backends.sql.database import Database
from memory.backends.sql.schema import Instant, metadata

api_keys = Table(
    "api_keys",
    metadata,
    Column("hash", String, primary_key=True),
    Column("tenant", String, nullable=False),
    Column("role", String, nullable=False),
    Column("name", String, nullable=False),
    Column("created_at", Instant, nullable=False),
)


@dataclass(frozen=True, slots=True)
class KeyRecord:
    hash: str
    tenant: str
    role: str
    name: str
    created_at: datetime


class KeyRows:
    def __init__(self, database: Database) -> None:
        self._database = database

    async def add(self, key: KeyRecord) -> None:
        await self._database.write(lambda c: c.execute(insert(api_keys).values(asdict(key))))

    async def remove(self, hashed: str) -> None:
        statement = delete(api_keys).where(api_keys.c.hash == hashed)
        await self._database.write(lambda connection: connection.execute(statement))

    async def read(self, hashed: str | None = None) -> list[KeyRecord]:
        """All of them, oldest first, or the one with that hash."""
        statement = select(api_keys).order_by(api_keys.c.created_at)
        if hashed:
            statement = statement.where(api_keys.c.hash == hashed)
        return await self._database.peek(lambda c: [KeyRecord(*r) for r in c.execute(statement)])
