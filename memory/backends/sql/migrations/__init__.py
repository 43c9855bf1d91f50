"""Brings the records up to this release's schema, one replica at a time."""

from pathlib import Path

from sqlalchemy import Connection, inspect

from memory.backends.sql.database import Database
from memory.errors import NotPossible

# Named here so that an up-to-date server starts without importing Alembic. A test keeps it true.
HEAD = "0001"
FOLDER = Path(__file__).parent

_POSTGRES_LOCK = 0x4D454D53


async def migrate(database: Database) -> None:
    def work(connection: Connection) -> None:
        if database.shared:
            connection.exec_driver_sql(f"SELECT pg_advisory_xact_lock({_POSTGRES_LOCK})")
        if check_version(connection) != HEAD:
            _upgrade(connection)

    await database.write(work, patient=True)


def check_version(connection: Connection) -> str | None:
    """The records' schema, or None if they are new. A later release's is refused."""
    if not inspect(connection).has_table("alembic_version"):
        return None
    version = connection.exec_driver_sql("SELECT version_num FROM alembic_version").scalar()
    if version is not None and version > HEAD:
        raise NotPossible(
            f"The records have schema {version}, from a newer release than this one ({HEAD}). "
            "Upgrade Memory Steward."
        )
    return version


def _upgrade(connection: Connection) -> None:
    from alembic import command
    from alembic.config import Config

    config = Config(attributes={"connection": connection})
    config.set_main_option("script_location", str(FOLDER).replace("%", "%%"))
    command.upgrade(config, HEAD)
