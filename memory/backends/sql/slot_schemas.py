"""The versions of each tenant's slot schemas. A version never changes once it is stored."""

from typing import NamedTuple

from sqlalchemy import Column, Connection, Integer, LargeBinary, String, Table, func, select

from memory.backends.sql.database import Database, upsert
from memory.backends.sql.schema import metadata

slot_schemas = Table(
    "slot_schemas",
    metadata,
    Column("tenant", String, primary_key=True),
    Column("domain", String, primary_key=True),
    Column("version", Integer, primary_key=True, autoincrement=False),
    Column("descriptor_set", LargeBinary, nullable=False),
    Column("message", String, nullable=False),
    Column("migration", LargeBinary, nullable=False),
)


class StoredSchema(NamedTuple):
    descriptor_set: bytes
    message: str
    migration: bytes


class SchemaRows:
    def __init__(self, database: Database) -> None:
        self._database = database
        self.shared = database.shared

    async def latest(self, tenant: str) -> dict[str, int]:
        """The highest version of each domain."""
        statement = (
            select(slot_schemas.c.domain, func.max(slot_schemas.c.version))
            .where(slot_schemas.c.tenant == tenant)
            .group_by(slot_schemas.c.domain)
        )
        rows = await self._database.peek(lambda connection: connection.execute(statement).all())
        return {row[0]: row[1] for row in rows}

    async def load(self, tenant: str, domain: str, version: int) -> StoredSchema:
        columns = select(*slot_schemas.c[StoredSchema._fields])
        statement = columns.filter_by(tenant=tenant, domain=domain, version=version)
        row = await self._database.peek(lambda connection: connection.execute(statement).one())
        return StoredSchema(*row)

    async def add(self, tenant: str, domain: str, version: int, schema: StoredSchema) -> bool:
        """False if that version is taken."""

        def work(connection: Connection) -> bool:
            statement = upsert(connection, slot_schemas).on_conflict_do_nothing()
            row = {"tenant": tenant, "domain": domain, "version": version, **schema._asdict()}
            added = connection.execute(statement.returning(slot_schemas.c.version), row)
            return added.first() is not None

        return await self._database.write(work)
