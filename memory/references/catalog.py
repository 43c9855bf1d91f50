"""Which reference docs a tenant has."""

import asyncio
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from memory.backends.sql.references import Change, ReferenceRows
from memory.references.records import Event, ProductRecord
from memory.verdict import Edition


@dataclass(frozen=True, slots=True, eq=False)
class Product:
    """`names` are all the ways that users write it. `retained` includes `live`, newest first."""

    name: str
    names: tuple[str, ...]
    live: Edition | None
    retained: tuple[Edition, ...]
    default: bool = False


class Catalog:
    """The records of every product, mirrored in memory so that a turn needs no query."""

    def __init__(self, rows: ReferenceRows) -> None:
        self.rows = rows
        self._revision = 0
        self._records: dict[str, dict[str, ProductRecord]] = {}
        self._products: dict[str, tuple[Product, ...]] = {}

    @property
    def tenants(self) -> list[str]:
        return list(self._records)

    def records(self, tenant: str) -> Mapping[str, ProductRecord]:
        """A snapshot, in order of name."""
        return self._records.get(tenant, {})

    def products(self, tenant: str) -> tuple[Product, ...]:
        """The same object until something changes."""
        return self._products.get(tenant, ())

    async def refresh(self) -> None:
        changed = await self.rows.since(self._revision)
        # A refresh that began later may have ended first.
        news = [(revision, record) for revision, record in changed if revision > self._revision]
        for revision, record in news:
            records = {**self.records(record.tenant), record.name: record}
            self._records[record.tenant] = dict(sorted(records.items()))
            self._revision = revision
        for tenant in {record.tenant for _, record in news}:
            offered = (record for record in self.records(tenant).values() if record.ready)
            self._products[tenant] = tuple(map(_product, offered))

    async def change(self, tenant: str, change: Change) -> Sequence[Event]:
        async def commit() -> Sequence[Event]:
            events = await self.rows.change(tenant, change)
            await self.refresh()
            return events

        # The mirror must follow a commit even if the caller has gone.
        return await asyncio.shield(commit())


def _product(record: ProductRecord) -> Product:
    live = record.find(record.live)
    retained = tuple(map(record.edition, record.retained))
    edition = record.edition(live) if live else None
    return Product(record.name, record.names, edition, retained, record.default)
