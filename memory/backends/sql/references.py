"""Each product's record, and the audit log of its deployments."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import asdict
from functools import cache

from pydantic import TypeAdapter
from sqlalchemy import BigInteger, Column, Connection, Index, LargeBinary, String, Table, select

from memory.backends.sql.database import Database, upsert
from memory.backends.sql.schema import Instant, Serial, UserText, metadata
from memory.references.records import Action, Event, ProductRecord

# Rows are never deleted, so a replica that knows a revision needs only the rows above it.
reference_products = Table(
    "reference_products",
    metadata,
    Column("tenant", String, primary_key=True),
    Column("name", String, primary_key=True),
    Column("revision", BigInteger, nullable=False, index=True),
    Column("record", LargeBinary, nullable=False),
)

# One row. Its lock makes revisions commit in order, which a sequence would not.
reference_revision = Table(
    "reference_revision",
    metadata,
    Column("id", BigInteger, primary_key=True, autoincrement=False),
    Column("revision", BigInteger, nullable=False),
)

reference_events = Table(
    "reference_events",
    metadata,
    Column("id", Serial, primary_key=True),
    Column("tenant", String, nullable=False),
    Column("at", Instant, nullable=False),
    *(
        Column(name, String, nullable=False)
        for name in ("action", "product", "version", "collection", "commit")
    ),
    Column("detail", UserText, nullable=False),
    Index(None, "tenant", "id"),
)

# From a tenant's products by name, to those that change and the events to log.
Change = Callable[[Mapping[str, ProductRecord]], tuple[Sequence[ProductRecord], Sequence[Event]]]


@cache
def _codec() -> TypeAdapter[ProductRecord]:
    return TypeAdapter(ProductRecord)


class ReferenceRows:
    def __init__(self, database: Database) -> None:
        self._database = database
        self.shared = database.shared

    async def since(self, revision: int) -> list[tuple[int, ProductRecord]]:
        """The products of every tenant that changed after that revision, oldest change first."""
        columns = reference_products.c
        query = select(columns.revision, columns.record).where(columns.revision > revision)
        rows = await self._database.peek(
            lambda connection: connection.execute(query.order_by(columns.revision)).all()
        )
        return [(number, _codec().validate_json(record)) for number, record in rows]

    async def change(self, tenant: str, change: Change) -> Sequence[Event]:
        """Apply `change` to the latest records, alone and all or nothing."""
        query = select(reference_products.c.record).where(reference_products.c.tenant == tenant)

        def work(connection: Connection) -> Sequence[Event]:
            revision = _advance(connection)
            stored = map(_codec().validate_json, connection.scalars(query))
            products, events = change({product.name: product for product in stored})
            for product in products:
                values = {"revision": revision, "record": _codec().dump_json(product)}
                connection.execute(
                    upsert(connection, reference_products)
                    .values(tenant=tenant, name=product.name, **values)
                    .on_conflict_do_update(index_elements=["tenant", "name"], set_=values)
                )
            for event in events:
                connection.execute(reference_events.insert(), {"tenant": tenant, **asdict(event)})
            return events

        return await self._database.write(work)

    async def events(
        self, tenant: str, product: str | None, limit: int, before: int | None = None
    ) -> list[tuple[int, Event]]:
        """Newest first, each with the number by which to ask for older ones."""
        columns = reference_events.c
        query = select(reference_events).where(columns.tenant == tenant)
        if product is not None:
            query = query.where(columns.product == product)
        if before is not None:
            query = query.where(columns.id < before)
        query = query.order_by(columns.id.desc()).limit(limit)
        rows = await self._database.peek(lambda connection: connection.execute(query).all())
        return [(number, Event(at, Action(action), *rest)) for number, _, at, action, *rest in rows]


def _advance(connection: Connection) -> int:
    counter = reference_revision.c.revision
    statement = upsert(connection, reference_revision).values(id=1, revision=1)
    statement = statement.on_conflict_do_update(
        index_elements=["id"], set_={"revision": counter + 1}
    )
    return int(connection.execute(statement.returning(counter)).scalar_one())
