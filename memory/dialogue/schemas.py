"""The registry of slot schemas: per tenant and domain, a chain of versions."""

import asyncio
import math
import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import orjson
from cachetools import LRUCache

from memory.backends.sql.slot_schemas import SchemaRows, StoredSchema
from memory.dialogue.migration import Migration
from memory.dialogue.slot_types import MAX_DESCRIPTOR_BYTES, SlotTypes
from memory.errors import InputTooLarge, InvalidInput, NotFound, RevisionConflict
from memory.identity import checked_id

MAX_DOMAINS = 256
MAX_VERSIONS = 256

# A replica trusts its list of latest versions this long, and `register` waits as long before it
# returns. So every replica's next call sees a new version, without a query on each call.
_TRUSTED_SECONDS = 0.25
_CACHE_BYTES = 32 << 20


@dataclass(frozen=True, slots=True)
class Schema:
    domain: str
    version: int
    types: SlotTypes
    migration: Migration
    converted: Sequence[str]
    stored: StoredSchema


class Schemas:
    def __init__(self, rows: SchemaRows) -> None:
        self._rows = rows
        self._trusted_seconds = _TRUSTED_SECONDS if rows.shared else math.inf
        self._latest: dict[str, tuple[float, Mapping[str, int]]] = {}
        self._compiled: LRUCache[tuple[str, str, int], Schema] = LRUCache(
            _CACHE_BYTES, lambda schema: 50_000 + 20 * sum(map(len, schema.stored))
        )

    async def latest(self, tenant: str, domain: str, at_least: int = 1) -> Schema:
        asked, versions = self._latest.get(tenant, (0, {}))
        if versions.get(domain, 0) < at_least or time.monotonic() - asked > self._trusted_seconds:
            versions = await self._versions(tenant)
        if domain not in versions:
            raise NotFound(
                f"There is no schema for the domain {domain!r}. Register one with "
                "`memory-steward session register`."
            )
        return await self.version(tenant, domain, versions[domain])

    async def all(self, tenant: str) -> list[Schema]:
        versions = await self._versions(tenant)
        return [await self.version(tenant, name, versions[name]) for name in sorted(versions)]

    async def migrated(
        self, tenant: str, slots: Mapping[str, object], version: int, target: Schema
    ) -> dict[str, object]:
        """Slots that were written under `version`, as the target version has them."""
        for number in range(version + 1, target.version + 1):
            step = await self.version(tenant, target.domain, number)
            slots = step.migration.apply(slots, step.types, step.converted)
        return dict(sorted(slots.items()))

    async def register(
        self, tenant: str, domain: str, descriptor_set: bytes, message: str, migration: Migration
    ) -> Schema:
        checked_id("domain", domain)
        if len(orjson.dumps(migration)) > MAX_DESCRIPTOR_BYTES:
            raise InputTooLarge(f"The migration is larger than {MAX_DESCRIPTOR_BYTES:,} bytes.")
        types = SlotTypes(descriptor_set, message)
        # Once begun it must reach the cache, whether or not the caller stays.
        schema = await asyncio.shield(self._add(tenant, domain, descriptor_set, types, migration))
        if self._rows.shared:
            await asyncio.sleep(_TRUSTED_SECONDS)
        return schema

    async def _add(
        self, tenant: str, domain: str, descriptor_set: bytes, types: SlotTypes, change: Migration
    ) -> Schema:
        versions = await self._versions(tenant)
        converted: Sequence[str] = ()
        if version := versions.get(domain, 0):
            last = await self.version(tenant, domain, version)
            same_types = last.stored[:2] == (descriptor_set, types.message)
            if same_types and (change.empty or _plain(change) == _plain(last.migration)):
                return last
            converted = change.checked(last.types, types)
        elif not change.empty:
            raise InvalidInput(f"The domain {domain!r} has no earlier version to migrate from.")
        if version >= MAX_VERSIONS or len({*versions, domain}) > MAX_DOMAINS:
            raise InputTooLarge(
                f"A tenant has at most {MAX_DOMAINS} domains, of {MAX_VERSIONS} versions each."
            )
        stored = StoredSchema(descriptor_set, types.message, orjson.dumps((change, converted)))
        if not await self._rows.add(tenant, domain, version + 1, stored):
            raise RevisionConflict(f"Version {version + 1} of {domain!r} was registered meanwhile.")
        return await self.latest(tenant, domain, version + 1)

    async def _versions(self, tenant: str) -> Mapping[str, int]:
        asked = time.monotonic()
        versions = await self._rows.latest(tenant)
        if asked >= self._latest.get(tenant, (0, {}))[0]:
            self._latest[tenant] = (asked, versions)
        return versions

    async def version(self, tenant: str, domain: str, version: int) -> Schema:
        if (schema := self._compiled.get((tenant, domain, version))) is None:
            stored = await self._rows.load(tenant, domain, version)
            steps, converted = orjson.loads(stored.migration)
            types = SlotTypes(stored.descriptor_set, stored.message)
            schema = Schema(domain, version, types, Migration(**steps), converted, stored)
            self._compiled[tenant, domain, version] = schema
        return schema


def _plain(migration: Migration) -> object:
    return orjson.loads(orjson.dumps(migration))
