"""Facts about the store itself, such as which encoder made its vectors."""

from sqlalchemy import Column, Connection, String, Table, select

from memory.backends.sql.database import Database, upsert
from memory.backends.sql.schema import metadata

properties = Table(
    "properties",
    metadata,
    Column("name", String, primary_key=True),
    Column("value", String, nullable=False),
)


async def stored_property(database: Database, name: str) -> str | None:
    statement = select(properties.c.value).where(properties.c.name == name)
    value: str | None = await database.peek(lambda connection: connection.scalar(statement))
    return value


async def establish(database: Database, name: str, value: str, *, replace: bool = False) -> str:
    """Store the value unless there is one already, and return the one that now holds."""

    def work(connection: Connection) -> str:
        statement = upsert(connection, properties).values(name=name, value=value)
        connection.execute(
            statement.on_conflict_do_update(index_elements=["name"], set_={"value": value})
            if replace
            else statement.on_conflict_do_nothing()
        )
        stored = select(properties.c.value).where(properties.c.name == name)
        return str(connection.execute(stored).scalar_one())

    return await database.write(work)
