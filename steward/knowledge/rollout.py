"""One product's way from the manifest to the callers: read, shadow, check, switch."""

from collections.abc import Mapping, MutableMapping
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any

from memory.clock import Clock
from memory.encoding import EncoderPool
from memory.errors import CheckFailed, StewardError
from memory.identity import digest
from memory.references.library import Library
from memory.references.records import Action, EditionRecord, Event, ProductRecord
from steward.knowledge import checks, transitions
from steward.knowledge.build_process import BuildProcess
from steward.knowledge.builder import Builder
from steward.knowledge.documents.manifest import Entry
from steward.knowledge.reports import Outcome, Report, Result
from steward.knowledge.settings import Thresholds
from steward.knowledge.transitions import Changed, Listing

_ORIGIN = {"source_url", "ref", "path", "include", "exclude", "scope"}
_HELD = "A rollback holds until this product's entries in the manifest change, or a --force."


@dataclass(frozen=True, slots=True)
class SyncRequest:
    """`keyed` says that the caller may reach only the places that the settings allow."""

    tenant: str
    keyed: bool
    manifest: str
    ref: str = ""
    force: bool = False
    dry_run: bool = False


@dataclass(frozen=True, slots=True)
class Works:
    """What every sync uses. `refusals` spares a watch from encoding the same bad docs again."""

    library: Library
    encoders: EncoderPool
    clock: Clock
    thresholds: Thresholds
    refusals: MutableMapping[str, str]


class Rollout:
    def __init__(
        self,
        works: Works,
        request: SyncRequest,
        process: BuildProcess,
        listing: Listing,
        commit: str,
    ) -> None:
        self._works = works
        self._library = works.library
        self._request = request
        self._process = process
        self._listing = listing
        self._commit = commit
        self._limits = checks.WAIVED if request.force else works.thresholds
        self._blank = ProductRecord(request.tenant, listing.name)
        self._outcomes: dict[Entry, Outcome] = {}

    async def run(self, report: Report) -> list[StewardError]:
        """Returns why entries were refused. If the active one is, the product stays as it was."""
        entries = sorted(self._listing.entries, key=lambda entry: entry.status != "active")
        errors: list[StewardError] = []
        staged: dict[Entry, EditionRecord] = {}
        for entry in entries:
            if self._is_held(self._product):
                break
            try:
                staged[entry] = await self._stage(entry)
            except StewardError as error:
                errors.append(
                    type(error)(f"{entry.product} {entry.version}: {error}", **error.details)
                )
                await self._refuse(entry, error)
                if entry.status == "active":
                    break
        if staged and not self._request.dry_run:
            await self._switch(staged)
        if self._is_held(self._product):
            entry = entries[0]
            self._outcomes = {
                entry: Outcome(entry.product, entry.version, Result.HELD, detail=_HELD)
            }
        for outcome in self._outcomes.values():
            report(outcome)
        return errors

    @property
    def _product(self) -> ProductRecord:
        return self._among(self._library.catalog.records(self._request.tenant))

    def _among(self, products: Mapping[str, ProductRecord]) -> ProductRecord:
        return products.get(self._listing.name, self._blank)

    def _is_held(self, product: ProductRecord) -> bool:
        return self._listing.is_held(product) and not self._request.force

    async def _stage(self, entry: Entry) -> EditionRecord:
        """The entry's docs as a whole, checked collection that nobody is offered yet."""
        product, active = self._product, entry.status == "active"
        origin = digest(entry.model_dump_json(include=_ORIGIN))
        result = Result.ACTIVATED if active else Result.ARCHIVED
        self._outcomes[entry] = Outcome(entry.product, entry.version, result)

        # The folder that an archived version came from may hold the next version by now.
        edition = next((e for e in product.retained if e.version == entry.version), None)
        frozen = edition and not active and edition.origin == origin
        if not (edition and frozen and await self._library.is_usable(edition)):
            edition = replace(await self._read(entry), origin=origin)

        offered = edition.collection in {retained.collection for retained in product.retained}
        if offered and (edition.collection == product.live) == active:
            self._note(entry, result=Result.UNCHANGED)
        self._note(entry, collection=edition.collection, pages=edition.pages, chunks=edition.chunks)
        if not self._request.dry_run:
            await self._probe(entry, edition)
        return edition

    async def _read(self, entry: Entry) -> EditionRecord:
        survey = await self._process.call(Builder.read, self._request.tenant, entry)
        self._note(entry, pages=survey.pages, chunks=survey.chunks, skipped=survey.skipped)
        product, encoder = self._product, self._library.encoder
        collection = product.collection_for(entry.version, survey.content, encoder)
        edition = product.find(collection) or EditionRecord(
            entry.version,
            collection,
            survey.content,
            encoder,
            since=self._works.clock(),
            commit=survey.commit or self._commit,
            pages=survey.pages,
            chunks=survey.chunks,
        )
        # Going back to what has been live needs no comparison with what is.
        live = product.find(product.live) if entry.status == "active" else None
        live = None if edition.was_live else live
        checks.check_chunks(survey, live, self._limits)
        if not await self._library.is_usable(edition):
            return await self._build(entry, edition, live)
        checks.check_vectors(edition, live, self._limits)
        return edition

    async def _build(
        self, entry: Entry, edition: EditionRecord, live: EditionRecord | None
    ) -> EditionRecord:
        if refusal := self._works.refusals.get(self._attempt(entry, edition)):
            raise CheckFailed(refusal)
        self._note(entry, encoded=await self._process.call(Builder.borrow, self._lenders(entry)))
        if self._request.dry_run:
            return edition
        edition = replace(edition, centre=await self._process.call(Builder.encode))
        try:
            checks.check_vectors(edition, live, self._limits)
            await self._write(edition)
            await self._probe(entry, edition)
        except CheckFailed as error:
            self._works.refusals[self._attempt(entry, edition)] = str(error)
            raise
        return edition

    def _attempt(self, entry: Entry, edition: EditionRecord) -> str:
        against = f"{self._product.live} {self._request.force}"
        return digest(edition.collection, entry.model_dump_json(), against)

    def _lenders(self, entry: Entry) -> list[str]:
        """The editions likeliest to have the same chunks: this version's, and the live one."""
        product = self._product
        usable = [e for e in product.retained if e.encoder == self._library.encoder]
        close = [e for e in usable if e.version == entry.version or e.collection == product.live]
        close.sort(key=lambda edition: edition.version != entry.version)
        return [edition.collection for edition in close or usable[:1]]

    async def _write(self, edition: EditionRecord) -> None:
        def announce(products: Mapping[str, ProductRecord]) -> Changed:
            product = self._among(products)
            return [] if product.find(edition.collection) else [product.updated(edition)], []

        await self._library.catalog.change(self._request.tenant, announce)
        await self._library.store.drop(edition.collection)
        await self._process.call(Builder.write, edition.collection)

    async def _probe(self, entry: Entry, edition: EditionRecord) -> None:
        works, tenant = self._works, self._request.tenant
        for probe in entry.probes:
            shadow = self._blank.edition(edition)
            await checks.check_probe(probe, tenant, shadow, works.library, works.encoders)

    async def _switch(self, staged: Mapping[Entry, EditionRecord]) -> None:
        live = next((e.collection for entry, e in staged.items() if entry.status == "active"), None)
        editions, now = list(staged.values()), self._works.clock()

        def deploy(products: Mapping[str, ProductRecord]) -> Changed:
            # A rollback does not wait for a sync, so one may have come meanwhile.
            if self._is_held(self._among(products)):
                return [], []
            return transitions.deploy(products, self._listing, editions, live, self._commit, now)

        catalog, tenant = self._library.catalog, self._request.tenant
        if deploy(catalog.records(tenant)) != ([], []):
            await catalog.change(tenant, deploy)

    async def _refuse(self, entry: Entry, error: StewardError) -> None:
        self._note(entry, result=Result.REFUSED, collection="", detail=str(error))
        if self._request.dry_run:
            return
        catalog, tenant, now = self._library.catalog, self._request.tenant, self._works.clock()
        event = Event(
            now, Action.REFUSED, entry.product, entry.version, "", self._commit, str(error)
        )
        with suppress(StewardError):
            latest = await catalog.rows.events(tenant, entry.product, len(self._listing.entries))
            # A watch meets the same refusal at every look.
            if event not in (replace(logged, at=now) for _, logged in latest):
                await catalog.change(tenant, lambda _: ([], [event]))

    def _note(self, entry: Entry, **facts: Any) -> None:
        self._outcomes[entry] = replace(self._outcomes[entry], **facts)
