"""Calls to outside sources, and their results held ahead of the turn that needs them."""

import asyncio
from base64 import b64decode, b64encode
from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import UTC, datetime

import numpy as np
import orjson

from memory.backends.sql.revisions import Revisions
from memory.background import Background
from memory.clock import Clock
from memory.encoding import Vector
from memory.erasure import Erasure
from memory.errors import Unavailable
from memory.graph.nodes import Node
from memory.graph.surroundings import Surroundings
from memory.guards import prefetch_signature
from memory.hot import HotStore
from memory.identity import Owner, digest
from memory.items import Drop, Found, Item, Kind
from memory.query import Inquiry
from memory.redaction import redact
from router.anticipation.settings import PrefetchSettings
from router.views import Source

AGEING_SECONDS = 30 * 60
STALE_SECONDS = 60 * 60
MAX_RESULT_CHARACTERS = 32_000
MAX_IN_FLIGHT = 1_024


@dataclass(frozen=True, slots=True, eq=False)
class Asked:
    """What a result answers. `stamp` sums up the memory that would invalidate it by changing."""

    stamp: str
    wording: str = ""
    vector: Vector | None = None


@dataclass(frozen=True, slots=True)
class Lookup:
    """One question to one source. `slot` is where its result is held."""

    source: Source
    subject: str
    slot: str
    asked: Asked
    lifetime: float


@dataclass(frozen=True, slots=True)
class Held:
    found: Found
    loaded_at: datetime
    asked: Asked

    def age(self, now: datetime) -> float:
        return max(0, (now - self.loaded_at).total_seconds())


@dataclass(frozen=True, slots=True)
class Flight:
    asked: Asked
    task: asyncio.Task[Found]


class Lookups:
    """`options` is a digest of the sources' settings: what was held under others is not used."""

    def __init__(
        self,
        hot: HotStore,
        revisions: Revisions,
        background: Background,
        clock: Clock,
        settings: PrefetchSettings,
        options: str,
    ) -> None:
        self._hot = hot
        self._revisions = revisions
        self._background = background
        self._clock = clock
        self._settings = settings
        self._options = options
        self._flights: dict[tuple[str, str], Flight] = {}

    def by_query(self, source: Source, inquiry: Inquiry) -> Lookup:
        """Queries share a slot only if the guards agree. Any new memory invalidates the result."""
        text, revision = inquiry.query.excerpt, inquiry.revision
        slot = digest(self._options, source.name, inquiry.session_id, prefetch_signature(text))
        stamp = f"{revision.epoch}:{revision.turns}:{revision.facts}"
        asked = Asked(stamp, digest(text), inquiry.query.vector)
        return Lookup(source, text, f"prefetch:{slot}", asked, self._settings.expiry_seconds)

    def by_entity(self, source: Source, node: Node, around: Surroundings, epoch: int) -> Lookup:
        """Only new information on this node invalidates it, so it outlasts a meeting's turns."""
        slot = digest(self._options, source.name, node.name)
        asked = Asked(f"{epoch}:{around.stamp(node)}")
        return Lookup(source, node.name, f"working-set:{slot}", asked, STALE_SECONDS)

    async def held(self, owner: Owner, lookups: Sequence[Lookup]) -> list[Held | None]:
        """The results that answer these look-ups, whatever their age."""
        values = await self._hot.get(owner, [lookup.slot for lookup in lookups]) if lookups else []
        results = (_decoded(value) if value else None for value in values)
        return [
            held if held and self._answers(held.asked, lookup.asked) else None
            for lookup, held in zip(lookups, results, strict=True)
        ]

    def in_flight(self, owner: Owner, lookup: Lookup) -> Flight | None:
        flight = self._flights.get((owner.key, lookup.slot))
        return flight if flight and self._answers(flight.asked, lookup.asked) else None

    @property
    def crowded(self) -> bool:
        return len(self._flights) >= MAX_IN_FLIGHT

    def start(self, owner: Owner, epoch: int, lookup: Lookup) -> asyncio.Task[Found]:
        """Load and hold a result in the background, or join the look-up that is doing so."""
        if not (flight := self.in_flight(owner, lookup)):
            task = self._background.spawn("look-up ahead", self._load(owner, epoch, lookup))
            flight = self._flights[owner.key, lookup.slot] = Flight(lookup.asked, task)
        return flight.task

    async def invalidate(self, owner: Owner, lookup: Lookup) -> None:
        await self._hot.delete(owner, lookup.slot)

    async def forget(self, erasure: Erasure) -> None:
        mine = [key for key in self._flights if key[0] == erasure.owner.key]
        if tasks := [self._flights.pop(key).task for key in mine]:
            for task in tasks:
                task.cancel()
            await asyncio.wait(tasks)
        await self._hot.forget(erasure)

    async def _load(self, owner: Owner, epoch: int, lookup: Lookup) -> Found:
        key = (owner.key, lookup.slot)

        def superseded() -> bool:
            return key not in self._flights or self._flights[key].asked is not lookup.asked

        try:
            seconds = max(self._settings.timeout_seconds, lookup.source.deadline_seconds)
            found = await call(lookup.source, owner, lookup.subject, seconds)
            if not found.degraded and not superseded():
                await self._hold(owner, epoch, lookup, found)
            return found
        except Unavailable as error:
            return Found(degraded=(str(error),))
        finally:
            if not superseded():
                del self._flights[key]

    async def _hold(self, owner: Owner, epoch: int, lookup: Lookup, found: Found) -> None:
        value = _encoded(Held(found, self._clock(), lookup.asked))
        # It is kept a little past its lifetime, so that a stale working set shows as one.
        await self._hot.put(owner, lookup.slot, value, lookup.lifetime * 1.25)
        # Checked afterwards, as another replica's Forget may come between a check and the write.
        if (await self._revisions.current(owner)).epoch != epoch:
            await self._hot.delete(owner, lookup.slot)

    def _answers(self, earlier: Asked, now: Asked) -> bool:
        if earlier.stamp != now.stamp:
            return False
        if earlier.wording == now.wording:
            return True
        if not self._settings.reuse_similar or earlier.vector is None or now.vector is None:
            return False
        return float(earlier.vector @ now.vector) >= self._settings.similarity


async def call(source: Source, owner: Owner, subject: str, seconds: float) -> Found:
    """Warm and cold results both come through here, so they are masked and bounded alike."""
    try:
        items = await source.retrieve(owner, subject, seconds)
    except Unavailable as error:
        return Found(degraded=(str(error),))
    kept, dropped, room = [], [], MAX_RESULT_CHARACTERS
    for item in items:
        if (size := len(item.text) + len(item.source)) > room:
            reason = f"one look-up gives at most {MAX_RESULT_CHARACTERS:,} characters"
            dropped.append(Drop(Kind.OUTSIDE, item.id, reason))
        else:
            kept.append(replace(item, text=redact(item.text), source=redact(item.source)))
            room -= size
    return Found(tuple(kept), tuple(dropped))


def _encoded(held: Held) -> bytes:
    asked = held.asked
    vector = "" if asked.vector is None else b64encode(asked.vector.tobytes()).decode()
    items = [(item.id, item.text, item.source, item.relevance) for item in held.found.items]
    dropped = [(drop.id, drop.reason) for drop in held.found.dropped]
    fields = (held.loaded_at.timestamp(), asked.stamp, asked.wording, vector, items, dropped)
    return orjson.dumps(fields)


def _decoded(value: bytes) -> Held:
    loaded_at, stamp, wording, vector, items, dropped = orjson.loads(value)
    found = Found(
        tuple(Item(Kind.OUTSIDE, *item) for item in items),
        tuple(Drop(Kind.OUTSIDE, *drop) for drop in dropped),
    )
    asked = Asked(stamp, wording, np.frombuffer(b64decode(vector), np.float32) if vector else None)
    return Held(found, datetime.fromtimestamp(loaded_at, UTC), asked)
