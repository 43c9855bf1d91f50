"""What the records say of each product: its editions, and which of them is live."""

import re
from dataclasses import dataclass, replace
from datetime import datetime
from enum import StrEnum
from typing import Any, Self

from memory.identity import DEFAULT_TENANT, digest
from memory.verdict import Edition


class Stage(StrEnum):
    # Announced before it is written, so that what a crash leaves can be found.
    SHADOW = "shadow"
    READY = "ready"
    # No longer offered, but still readable for the calls in flight.
    PRUNED = "pruned"


@dataclass(frozen=True, slots=True)
class EditionRecord:
    """`content` is a digest of the chunks, and `origin` one of where the manifest said they were.

    `commit` is the source's Git commit, and `centre` the mean of the chunks' vectors.
    `sequence` orders a product's editions by their latest deployment. `rollback` passes over
    those that were never live. `since` is when the edition reached its stage.
    """

    version: str
    collection: str
    content: str
    encoder: str
    since: datetime
    stage: Stage = Stage.SHADOW
    origin: str = ""
    commit: str = ""
    pages: int = 0
    chunks: int = 0
    centre: tuple[float, ...] = ()
    sequence: int = 0
    was_live: bool = False


@dataclass(frozen=True, slots=True)
class ProductRecord:
    """`live` names a collection. `held` says that a rollback chose it.

    `wanted` is a digest of the product's entries in the manifest, and `listed` their versions.
    """

    tenant: str
    name: str
    names: tuple[str, ...] = ()
    default: bool = False
    editions: tuple[EditionRecord, ...] = ()
    live: str | None = None
    held: bool = False
    wanted: str = ""
    listed: tuple[str, ...] = ()

    @property
    def alias(self) -> str:
        return f"{_prefix(self.tenant, self.name)}_active"

    @property
    def ready(self) -> list[EditionRecord]:
        """Latest deployment first."""
        ready = (edition for edition in self.editions if edition.stage is Stage.READY)
        return sorted(ready, key=lambda edition: -edition.sequence)

    @property
    def retained(self) -> list[EditionRecord]:
        """One edition of each version, highest version first."""
        chosen: dict[str, EditionRecord] = {}
        for edition in sorted(self.ready, key=lambda edition: edition.collection != self.live):
            chosen.setdefault(edition.version, edition)
        return [chosen[version] for version in sorted(chosen, key=_precedence, reverse=True)]

    def find(self, collection: str | None) -> EditionRecord | None:
        return next((found for found in self.editions if found.collection == collection), None)

    def edition(self, record: EditionRecord) -> Edition:
        return Edition(self.name, record.version, record.collection)

    def collection_for(self, version: str, content: str, encoder: str) -> str:
        readable = re.sub("[^a-z0-9]+", "_", version.lower())[:32]
        fingerprint = digest(self.name, version, content, encoder)[:12]
        return f"{_prefix(self.tenant, self.name)}_v{readable}_{fingerprint}"

    def without(self, collection: str) -> Self:
        return replace(self, editions=tuple(e for e in self.editions if e.collection != collection))

    def updated(self, edition: EditionRecord) -> Self:
        """With this edition in place of any record of the same collection."""
        editions = (*self.without(edition.collection).editions, edition)
        return replace(self, editions=tuple(sorted(editions, key=lambda e: e.collection)))


class Action(StrEnum):
    ACTIVATED = "activated"
    ARCHIVED = "archived"
    REFUSED = "refused"
    ROLLED_BACK = "rolled_back"
    PRUNED = "pruned"


@dataclass(frozen=True, slots=True)
class Event:
    """One line of the audit log. `commit` is the Git commit of the manifest."""

    at: datetime
    action: Action
    product: str
    version: str
    collection: str = ""
    commit: str = ""
    detail: str = ""


def _prefix(tenant: str, product: str) -> str:
    """Safe as a folder and in a URL, and different for each tenant and product."""
    readable = re.sub("[^a-z0-9_-]+", "_", product.lower())[:64]
    if readable != product:
        readable += f".{digest(product)[:8]}"
    return f"ref_{readable}" if tenant == DEFAULT_TENANT else f"{digest(tenant)}_ref_{readable}"


def _precedence(version: str) -> tuple[Any, ...]:
    """1.10 is above 1.9, and 2.0 above 2.0rc1."""
    parts = re.findall(r"[0-9]+|[a-z]+", version.lower().removeprefix("v"))
    return (*((2, int(part)) if part.isdigit() else (0, part) for part in parts), (1, version))
