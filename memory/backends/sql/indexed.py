"""What the tables of turns and of facts share: an index can follow either by its revision."""

from collections.abc import Iterator, Sequence
from typing import Any

from sqlalchemy import (
    BigInteger,
    Column,
    Connection,
    Index,
    LargeBinary,
    String,
    Table,
    UniqueConstraint,
    delete,
    func,
    select,
    update,
)

from memory.backends.sql.schema import Serial, metadata
from memory.identity import Owner
from memory.personal.features import Features

_IDS_AT_ONCE = 500


def indexed_table(name: str, *columns: Column[Any]) -> Table:
    return Table(
        name,
        metadata,
        Column("serial", Serial, primary_key=True),
        Column("owner", String, nullable=False),
        Column("id", String, nullable=False),
        Column("revision", BigInteger, nullable=False),
        Column("vector", LargeBinary, nullable=False),
        Column("signature", BigInteger, nullable=False),
        Column("terms", LargeBinary, nullable=False),
        *columns,
        UniqueConstraint("owner", "id"),
        Index(None, "owner", "revision"),
        sqlite_autoincrement=True,
    )


def batches[T](ids: Sequence[T]) -> Iterator[Sequence[T]]:
    return (ids[start : start + _IDS_AT_ONCE] for start in range(0, len(ids), _IDS_AT_ONCE))


def feature_values(features: Features) -> dict[str, object]:
    return {"vector": features.vector, "terms": features.terms, "signature": features.signature}


class IndexedRows:
    """One owner's rows, inside one transaction."""

    table: Table

    def __init__(self, connection: Connection, owner: Owner) -> None:
        self._connection = connection
        self._owner = owner
        self._mine = self.table.c.owner == owner.key

    def count(self) -> int:
        return self._connection.execute(select(func.count()).where(self._mine)).scalar_one()

    def clear(self) -> int:
        return self._connection.execute(delete(self.table).where(self._mine)).rowcount

    def set_features(self, id: str, features: Features, revision: int) -> None:
        statement = update(self.table).where(self._mine, self.table.c.id == id)
        self._connection.execute(statement.values(revision=revision, **feature_values(features)))

    def _delete(self, ids: Sequence[str]) -> None:
        for batch in batches(ids):
            self._connection.execute(
                delete(self.table).where(self._mine, self.table.c.id.in_(batch))
            )
