"""Reading the reference docs: what there is, and the passages of one edition that fit a turn."""

from collections.abc import Sequence
from functools import lru_cache

from memory import lexical
from memory.errors import Unavailable
from memory.items import Drop, Found, Item, Kind
from memory.query import Query
from memory.references.catalog import Catalog, Product
from memory.references.passages import query_weights, source_of
from memory.references.ranking import CANDIDATES, floor, ranked
from memory.references.records import EditionRecord, Stage
from memory.vectors import VectorStore
from memory.verdict import Edition

# Somewhat more than the default budget of 2,000 tokens holds, so that it can be filled.
MAX_CHARACTERS = 10_000
MAX_PASSAGES = 20
_CACHED_PASSAGES = 8_000


class Library:
    def __init__(self, catalog: Catalog, store: VectorStore, encoder: str) -> None:
        self.catalog = catalog
        self.store = store
        self.encoder = encoder
        # Collections never change, so nothing here goes stale.
        self._passages: dict[tuple[str, int], tuple[str, str]] = {}

    def products(self, tenant: str) -> tuple[Product, ...]:
        return self.catalog.products(tenant)

    async def search(self, tenant: str, edition: Edition, query: Query) -> Found:
        """The relevant passages of exactly that edition, best first."""
        product = self.catalog.records(tenant).get(edition.product)
        if not product or not (record := product.find(edition.collection)):
            raise Unavailable(f"The docs of {edition.product} {edition.version} were pruned.")
        if record.encoder != self.encoder:
            raise Unavailable(
                f"The docs of {edition.product} {edition.version} were encoded by "
                f"{record.encoder}. Run `memory-steward reindex`."
            )
        weights = query_weights(query.terms)
        legs = await self.store.candidates(edition.collection, query.vector, weights, CANDIDATES)
        least = floor(record.chunks, _is_named(product.names, query))
        leaders = ranked(*legs, len(weights), record.chunks, least)[:MAX_PASSAGES]
        if not leaders:
            return Found(dropped=(Drop(Kind.REFERENCE, edition.collection, "nothing relevant"),))

        passages = await self._read(edition.collection, [point for point, _ in leaders])
        items: dict[str, Item] = {}
        room = MAX_CHARACTERS
        for (point, relevance), (text, source) in zip(leaders, passages, strict=True):
            if room > 0 and text not in items:
                name = f"{edition.collection}/{point}"
                items[text] = Item(Kind.REFERENCE, name, text, source, relevance)
                room -= len(text) + len(source)
        return Found(tuple(items.values()))

    async def is_intact(self, edition: EditionRecord) -> bool:
        """Whether its collection is there and whole."""
        if (
            edition.stage is Stage.SHADOW
            or edition.collection not in await self.store.collections()
        ):
            return False
        try:
            return await self.store.count(edition.collection) == edition.chunks
        except Unavailable:
            # A server that fails to answer says nothing about what it holds.
            if self.store.shared:
                raise
            return False

    async def is_usable(self, edition: EditionRecord) -> bool:
        return edition.encoder == self.encoder and await self.is_intact(edition)

    async def discard(self, tenant: str, product: str, collection: str) -> None:
        """Delete a collection and then its record, so that a crash between loses track of none."""
        await self.store.drop(collection)
        await self.catalog.change(tenant, lambda known: ([known[product].without(collection)], []))

    async def _read(self, collection: str, points: Sequence[int]) -> list[tuple[str, str]]:
        """The text and source of each point."""
        found = {
            point: known for point in points if (known := self._passages.get((collection, point)))
        }
        if missing := [point for point in points if point not in found]:
            payloads = await self.store.fetch(collection, missing)
            if len(payloads) < len(missing):
                raise Unavailable(f"The collection {collection} has lost passages. Sync it again.")
            if len(self._passages) > _CACHED_PASSAGES:
                self._passages.clear()
            for point, payload in payloads.items():
                found[point] = (payload["text"], source_of(payload))
                self._passages[collection, point] = found[point]
        return [found[point] for point in points]


def _is_named(names: tuple[str, ...], query: Query) -> bool:
    return any(terms.issubset(query.terms) for terms in _terms_of(names))


@lru_cache(maxsize=4096)
def _terms_of(names: tuple[str, ...]) -> list[frozenset[str]]:
    return [terms for name in names if (terms := frozenset(lexical.terms(name)))]
