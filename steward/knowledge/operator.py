"""The ingestion operator: syncs a manifest, rolls back, prunes, and clears up."""

import asyncio
import logging
import re
from collections import defaultdict
from collections.abc import Mapping, Sequence
from contextlib import suppress
from datetime import timedelta
from pathlib import Path

from memory.errors import InvalidFile, NotPossible, StewardError, Unavailable, UnknownProduct
from memory.references.records import Event, ProductRecord, Stage
from steward.knowledge import transitions
from steward.knowledge.build_process import build_process
from steward.knowledge.builder import Builder, Tools
from steward.knowledge.documents.manifest import Entry
from steward.knowledge.documents.settings import SourceSettings
from steward.knowledge.reports import Progress, Report, Step
from steward.knowledge.rollout import Rollout, SyncRequest, Works
from steward.knowledge.sync_lock import SyncLock
from steward.knowledge.transitions import Changed, Listing

# Longer than any call that began before the prune, on any replica, can last.
PRUNED_GRACE = timedelta(seconds=60)
MAX_BUILD_PROCESSES = 2

logger = logging.getLogger(__name__)


class Operator:
    def __init__(
        self, works: Works, tools: Tools, sources: SourceSettings, lock: SyncLock, scratch: Path
    ) -> None:
        self._works = works
        self._library = works.library
        self._catalog = works.library.catalog
        self._tools = tools
        self._sources = sources
        self._lock = lock
        self._scratch = scratch
        self._processes = asyncio.Semaphore(MAX_BUILD_PROCESSES)

    async def sync(self, request: SyncRequest, report: Report) -> None:
        """Products succeed or fail apart. The first failure is raised when all have been tried."""
        tenant = request.tenant
        if request.dry_run:
            errors = await self._roll_out(request, report)
        else:
            async with self._lock.held(tenant, lambda: report(Progress(Step.WAITING))):
                await self._clear_remains(tenant)
                errors = await self._roll_out(request, report)
                await self._align_aliases(tenant)
                await self._clear_remains(tenant)
        if errors:
            raise errors[0]

    async def roll_back(self, tenant: str, name: str, version: str) -> Event:
        product = await self.product(tenant, name)
        target = transitions.rollback_target(product, version)
        if not await self._library.is_usable(target):
            raise NotPossible(
                f"The collection of {product.name} {target.version} is missing or damaged. Sync a "
                "manifest that lists that version."
            )
        now = self._works.clock()
        [event] = await self._catalog.change(
            tenant, lambda products: transitions.roll_back(products[product.name], version, now)
        )
        await self._align_aliases(tenant)
        return event

    async def prune(self, tenant: str, name: str, keep: int) -> Sequence[Event]:
        """With no name, of every product."""
        name, now = name and (await self.product(tenant, name)).name, self._works.clock()

        def change(products: Mapping[str, ProductRecord]) -> Changed:
            return transitions.prune([products[name]] if name else products.values(), keep, now)

        return await self._catalog.change(tenant, change)

    async def remove(self, tenant: str, name: str) -> Sequence[Event]:
        name, now = (await self.product(tenant, name)).name, self._works.clock()
        events = await self._catalog.change(
            tenant, lambda products: transitions.remove(products[name], now)
        )
        await self._align_aliases(tenant)
        return events

    async def product(self, tenant: str, name: str) -> ProductRecord:
        """The product that goes by this name, as the records have it now."""
        await self._catalog.refresh()
        offered = [record for record in self._catalog.records(tenant).values() if record.ready]
        for record in offered:
            if _folded(name) in map(_folded, record.names):
                return record
        known = ", ".join(record.name for record in offered) or "none yet"
        raise UnknownProduct(f"There are no docs for {name[:64]!r}. The products are: {known}.")

    async def tidy(self) -> None:
        """Finish what a crash, a cancelled sync or a prune has left to do."""
        if tenants := self._catalog.tenants:
            await self._align_aliases(*tenants)
        for tenant in tenants:
            if self._remains(tenant):
                with suppress(_Busy):
                    async with self._lock.held(tenant, _give_up):
                        await self._clear_remains(tenant)

    async def _roll_out(self, request: SyncRequest, report: Report) -> list[StewardError]:
        access = self._sources.access(request.tenant, request.keyed)
        async with self._processes, build_process(self._tools, self._scratch, report) as process:
            manifest = await process.call(Builder.open, request.manifest, request.ref, access)
            await self._catalog.refresh()
            listings = _listings(manifest.entries)
            _check_names(listings, self._catalog.records(request.tenant))
            errors = []
            for listing in listings:
                rollout = Rollout(self._works, request, process, listing, manifest.commit)
                errors += await rollout.run(report)
            return errors

    def _remains(self, tenant: str) -> list[tuple[str, str]]:
        """Products and collections that nobody reads, unless a sync is under way."""
        pruned_before = self._works.clock() - PRUNED_GRACE
        return [
            (product.name, edition.collection)
            for product in self._catalog.records(tenant).values()
            for edition in product.editions
            if edition.stage is Stage.SHADOW
            or (edition.stage is Stage.PRUNED and edition.since <= pruned_before)
        ]

    async def _clear_remains(self, tenant: str) -> None:
        await self._catalog.refresh()
        for name, collection in self._remains(tenant):
            await self._library.discard(tenant, name, collection)

    async def _align_aliases(self, *tenants: str) -> None:
        """Turns go by the records, so an alias that cannot be moved now can wait for `tidy`."""
        store = self._library.store
        try:
            aliases = await store.aliases()
            await self._catalog.refresh()
        except Unavailable as error:
            logger.warning("Cannot read the aliases: %s", error)
            return
        for product in (p for tenant in tenants for p in self._catalog.records(tenant).values()):
            if aliases.get(product.alias) != product.live:
                try:
                    await store.set_alias(product.alias, product.live)
                except Unavailable as error:
                    logger.warning("Cannot move the alias %s: %s", product.alias, error)


class _Busy(Exception):
    """A sync is under way, and will clear up itself."""


def _give_up() -> None:
    raise _Busy


def _listings(entries: Sequence[Entry]) -> list[Listing]:
    products: dict[str, list[Entry]] = defaultdict(list)
    for entry in entries:
        products[entry.product].append(entry)
    return [Listing(tuple(listed)) for listed in products.values()]


def _check_names(listings: Sequence[Listing], products: Mapping[str, ProductRecord]) -> None:
    """One name, one product, across all of a tenant's manifests."""
    listed = {listing.name for listing in listings}
    others = (product for product in products.values() if product.name not in listed)
    taken = {_folded(name): other.name for other in others if other.ready for name in other.names}
    for listing in listings:
        for name in listing.names:
            if holder := taken.get(_folded(name)):
                field = "product" if name == listing.name else "aliases"
                raise InvalidFile(
                    f"The manifest's entry for {listing.name}: {field}: {name!r} already names the "
                    f"product {holder!r}. Use that product, or remove it with `knowledge prune`."
                )


def _folded(name: str) -> str:
    return re.sub(r"[\s_-]", "", name.lower())
