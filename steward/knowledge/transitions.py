"""Every way in which a product's record changes, as pure functions that also give the events."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import datetime

from memory.errors import NotFound, NotPossible
from memory.identity import digest
from memory.references.records import Action, EditionRecord, Event, ProductRecord, Stage
from steward.knowledge.documents.manifest import Entry

# A watched folder makes an edition at every edit. Older ones of the same version are pruned.
EDITIONS_PER_VERSION = 3

Changed = tuple[list[ProductRecord], list[Event]]


@dataclass(frozen=True, slots=True)
class Listing:
    """A product's entries in the manifest."""

    entries: tuple[Entry, ...]

    @property
    def name(self) -> str:
        return self.entries[0].product

    @property
    def names(self) -> tuple[str, ...]:
        aliases = (alias for entry in self.entries for alias in entry.aliases)
        return tuple(dict.fromkeys([self.name, *aliases]))

    @property
    def fingerprint(self) -> str:
        return digest(*sorted(entry.model_dump_json() for entry in self.entries))

    def is_held(self, product: ProductRecord) -> bool:
        return product.held and product.wanted == self.fingerprint


def deploy(
    products: Mapping[str, ProductRecord],
    listing: Listing,
    editions: Sequence[EditionRecord],
    live: str | None,
    commit: str,
    now: datetime,
) -> Changed:
    """Offer these editions, and make `live` the live one."""
    before = products[listing.name]
    product = replace(
        before,
        names=listing.names,
        default=any(entry.default for entry in listing.entries),
        live=live,
        held=False,
        wanted=listing.fingerprint,
        listed=tuple(entry.version for entry in listing.entries),
    )
    events = []

    def log(action: Action, edition: EditionRecord) -> None:
        named = commit or edition.commit
        source = f" from commit {edition.commit}" if edition.commit not in ("", named) else ""
        detail = f"{edition.chunks:,} chunks{source}"
        events.append(_event(now, action, product, edition, named, detail))

    if (replaced := before.find(before.live)) and before.live != live:
        log(Action.ARCHIVED, replaced)
    offered = {edition.collection for edition in before.retained}
    for edition in sorted(editions, key=lambda edition: edition.collection == live):
        goes_live = edition.collection == live != before.live
        if goes_live or edition.collection not in offered:
            edition = replace(edition, stage=Stage.READY, since=now, was_live=goes_live)
            product = _on_top(product, edition)
            log(Action.ACTIVATED if goes_live else Action.ARCHIVED, edition)
        else:
            product = product.updated(edition)

    product, pruned = _retire(product, _superseded(product), now)
    others = (other for other in products.values() if other.name != product.name)
    demoted = [replace(other, default=False) for other in others if other.default & product.default]
    return [*demoted, *([product] if product != before else [])], [*events, *pruned]


def rollback_target(product: ProductRecord, version: str) -> EditionRecord:
    """That version, or with none named the edition that was live before this one."""
    retained = product.retained
    versions = ", ".join(edition.version for edition in retained)
    if version:
        for edition in retained:
            if _plain(edition.version) == _plain(version):
                return edition
        raise NotFound(f"{product.name} has no version {version!r}. It has {versions}.")
    live = product.find(product.live)
    earlier = [edition for edition in product.ready if edition.was_live and edition != live]
    lower = retained[retained.index(live) + 1 :] if live else retained
    for edition in (*earlier, *lower):
        return edition
    raise NotPossible(f"{product.name} has no earlier edition to go back to. It has {versions}.")


def roll_back(product: ProductRecord, version: str, now: datetime) -> Changed:
    target, left = rollback_target(product, version), product.find(product.live)
    if left:
        # So that the next rollback goes further back, and never returns to this one.
        product = product.updated(replace(left, was_live=False))
    product = _on_top(product, replace(target, was_live=True))
    detail = f"from {left.version}" if left else ""
    event = _event(now, Action.ROLLED_BACK, product, target, target.commit, detail)
    return [replace(product, live=target.collection, held=True)], [event]


def prune(products: Iterable[ProductRecord], keep: int, now: datetime) -> Changed:
    """Retire what is neither live nor in the manifest, but for each product's latest `keep`."""
    changed: Changed = ([], [])
    for product in products:
        listed = [edition for edition in product.retained if edition.version in product.listed]
        spare = [e for e in product.ready if e.collection != product.live and e not in listed]
        product, events = _retire(product, spare[keep:], now)
        if events:
            changed[0].append(product)
            changed[1].extend(events)
    return changed


def remove(product: ProductRecord, now: datetime) -> Changed:
    """Retire every edition, so that the product is no longer offered."""
    product, events = _retire(product, product.ready, now)
    return [ProductRecord(product.tenant, product.name, editions=product.editions)], events


def _superseded(product: ProductRecord) -> list[EditionRecord]:
    seen: Counter[str] = Counter()
    surplus = []
    for edition in product.ready:
        seen[edition.version] += 1
        if seen[edition.version] > EDITIONS_PER_VERSION and edition.collection != product.live:
            surplus.append(edition)
    return surplus


def _retire(
    product: ProductRecord, editions: Sequence[EditionRecord], now: datetime
) -> tuple[ProductRecord, list[Event]]:
    for edition in editions:
        product = product.updated(replace(edition, stage=Stage.PRUNED, since=now))
    return product, [_event(now, Action.PRUNED, product, e, e.commit, "") for e in editions]


def _on_top(product: ProductRecord, edition: EditionRecord) -> ProductRecord:
    latest = max((other.sequence for other in product.editions), default=0)
    return product.updated(replace(edition, sequence=latest + 1))


def _event(
    now: datetime,
    action: Action,
    product: ProductRecord,
    edition: EditionRecord,
    commit: str,
    detail: str,
) -> Event:
    return Event(now, action, product.name, edition.version, edition.collection, commit, detail)


def _plain(version: str) -> str:
    return version.strip().lower().removeprefix("v")
