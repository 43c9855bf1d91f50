"""Makes every stored edition again with another encoder, from the text in its collection."""

import asyncio
from collections.abc import Mapping
from dataclasses import replace

from memory.encoding import Encoder
from memory.references.library import Library
from memory.references.records import EditionRecord, ProductRecord, Stage
from steward.knowledge.encoding import Points
from steward.knowledge.transitions import Changed


async def reindex(library: Library, encoder: Encoder) -> int:
    """Returns the number of chunks encoded. If it is interrupted, a second run does the rest."""
    chunks = 0
    for tenant in library.catalog.tenants:
        for product in library.catalog.records(tenant).values():
            for edition in product.ready:
                # One whose collection is lost is built from its source by the next sync.
                if edition.encoder != encoder.identity and await library.is_intact(edition):
                    await _replace(library, encoder, product, edition)
                    chunks += edition.chunks
    return chunks


async def _replace(
    library: Library, encoder: Encoder, product: ProductRecord, old: EditionRecord
) -> None:
    catalog, workshop = library.catalog, library.store.workshop
    collection = product.collection_for(old.version, old.content, encoder.identity)
    new = replace(old, collection=collection, encoder=encoder.identity)

    def build() -> tuple[float, ...]:
        points = Points([point.payload for point in workshop.read(old.collection)])
        points.encode(encoder, lambda done, total: None)
        workshop.write(collection, points.numbered())
        return points.centre()

    def announce(products: Mapping[str, ProductRecord]) -> Changed:
        return [products[product.name].updated(replace(new, stage=Stage.SHADOW))], []

    def swap(products: Mapping[str, ProductRecord]) -> Changed:
        swapped = products[product.name].updated(replace(new, centre=centre))
        swapped = swapped.updated(replace(old, stage=Stage.SHADOW))
        return [
            replace(swapped, live=collection) if swapped.live == old.collection else swapped
        ], []

    await catalog.change(product.tenant, announce)
    centre = await asyncio.to_thread(build)
    await catalog.change(product.tenant, swap)
    await library.discard(product.tenant, product.name, old.collection)
