"""The semantic cache: the LLM's earlier readings of one user's similar turns.

An entry is a vector, hashes, two labels and their odds. It holds no text and no user id.
"""

import asyncio
import logging
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass

from memory.clock import Clock
from memory.encoding import Vector
from memory.erasure import Erasure
from memory.errors import StewardError, Unavailable
from memory.guards import cache_signature, wording_signature
from memory.identity import Owner, Revision, digest
from memory.query import Query
from memory.vectors import Point, VectorStore, Where
from memory.verdict import Intent, Mode, Reading, VerdictSource
from steward.classification.settings import CacheSettings

# The local heads' probability of each mode and intent, in a fixed order.
Hunch = Sequence[float]

COLLECTION = "semantic_cache"

_MAX_HUNCH_GAP = 0.25
_CANDIDATES = 8
_SWEEP_SECONDS = 3600
_FORGET_SECONDS = 5
# A full cache is cut to this share of its limit, so that it is not swept on every write.
_KEPT_WHEN_FULL = 0.9

logger = logging.getLogger(__name__)


@dataclass(frozen=True, slots=True, eq=False)
class Key:
    """Only entries of the same `guard` can match. `wording` names this very turn.

    `hunch` is a guard for the differences that no word list foresees.
    """

    owner: Owner
    epoch: int
    vector: Vector
    guard: str
    wording: str
    hunch: Hunch


class SemanticCache:
    """A store that fails is left alone until `maintain` finds it working again."""

    def __init__(
        self,
        settings: CacheSettings,
        vectors: VectorStore,
        dimensions: int,
        version: str,
        revision_of: Callable[[Owner], Awaitable[Revision]],
        clock: Clock,
    ) -> None:
        self._settings = settings
        self._vectors = vectors
        self._dimensions = dimensions
        self._version = version
        self._revision_of = revision_of
        self._clock = clock
        self._working = False
        self._room = 0
        self._swept = 0.0

    async def find(
        self, owner: Owner, query: Query, hunch: Hunch
    ) -> tuple[Key | None, Reading | None]:
        """Never fails. With no key, the cache is out of use."""
        if not self._working:
            return None, None
        key = None
        try:
            async with asyncio.timeout(self._settings.lookup_seconds):
                key = self._key(owner, (await self._revision_of(owner)).epoch, query, hunch)
                return key, await self._match(key)
        except (StewardError, TimeoutError) as error:
            # Without a key it was the records that failed, and the collection is as good as ever.
            if key:
                self._working = False
            logger.warning("Going without the semantic cache. %s", str(error) or "It was too slow.")
            return None, None

    async def store(self, key: Key, reading: Reading) -> None:
        if not self._working or await self._erased_since(key):
            return
        payload = {
            "owner": key.owner.key,
            "guard": key.guard,
            "wording": key.wording,
            "hunch": list(key.hunch),
            "written": self._clock().timestamp(),
            "mode": reading.mode.value,
            "intent": reading.intent.value,
            "confidence": reading.confidence,
        }
        point = Point(int(key.wording[:15], 16), key.vector, payload)
        await self._vectors.upsert(COLLECTION, [point])
        self._room -= 1
        # A `Forget`, on any replica, may have swept the store just before the write arrived.
        if await self._erased_since(key):
            await self._vectors.delete(COLLECTION, Where(equal={"guard": key.guard}))

    async def forget(self, erasure: Erasure) -> None:
        """Entries do not say which turn they came from, so all of the user's go."""
        try:
            async with asyncio.timeout(_FORGET_SECONDS):
                if self._working or COLLECTION in await self._vectors.collections():
                    await self._vectors.delete(COLLECTION, Where({"owner": erasure.owner.key}))
        except TimeoutError as error:
            raise Unavailable("Qdrant did not clear the cache in time. Try again.") from error

    async def maintain(self) -> None:
        """Open the collection if it is not working, and sweep it when that is due."""
        if not self._working:
            await self._vectors.ensure(
                COLLECTION, self._dimensions, keywords=("owner", "guard"), numbers=("written",)
            )
            self._working = True
        now = self._clock().timestamp()
        if self._room < 0 or now - self._swept >= _SWEEP_SECONDS:
            await self._sweep(now)

    def _key(self, owner: Owner, epoch: int, query: Query, hunch: Hunch) -> Key:
        # With the epoch in it, no entry from before a `Forget` can ever be found.
        guard = digest(owner.key, str(epoch), self._version, cache_signature(query.text))
        wording = digest(guard, wording_signature(query.text))
        return Key(owner, epoch, query.vector, guard, wording, hunch)

    async def _match(self, key: Key) -> Reading | None:
        oldest = self._clock().timestamp() - self._settings.ttl_seconds
        where = Where(equal={"guard": key.guard}, at_least={"written": oldest})
        hits = await self._vectors.nearest(COLLECTION, key.vector, _CANDIDATES, where)
        # A question mark alone can move a short text's vector further than the threshold.
        same = [hit for hit in hits if hit.payload["wording"] == key.wording]
        similar = [
            hit
            for hit in hits
            if hit.score > self._settings.similarity and _alike(hit.payload["hunch"], key.hunch)
        ]
        if not (matches := same or similar):
            return None
        entry = min(matches, key=lambda hit: (-hit.score, hit.id)).payload
        return Reading(
            Mode(entry["mode"]), Intent(entry["intent"]), entry["confidence"], VerdictSource.CACHE
        )

    async def _erased_since(self, key: Key) -> bool:
        return (await self._revision_of(key.owner)).epoch != key.epoch

    async def _sweep(self, now: float) -> None:
        limit = self._settings.max_entries
        oldest = now - self._settings.ttl_seconds
        if await self._count_since(oldest) > limit:
            # Qdrant cannot delete "the oldest N", so the time that leaves enough is searched for.
            too_early, oldest = oldest, now + 1
            while oldest - too_early > 0.001:
                middle = (too_early + oldest) / 2
                if await self._count_since(middle) > limit * _KEPT_WHEN_FULL:
                    too_early = middle
                else:
                    oldest = middle
        await self._vectors.delete(COLLECTION, Where(below={"written": oldest}))
        self._room = limit - await self._vectors.count(COLLECTION)
        self._swept = now

    async def _count_since(self, moment: float) -> int:
        return await self._vectors.count(COLLECTION, Where(at_least={"written": moment}))


def _alike(first: Hunch, second: Hunch) -> bool:
    return all(abs(a - b) < _MAX_HUNCH_GAP for a, b in zip(first, second, strict=True))


async def drop_cache(vectors: VectorStore) -> None:
    """For a cache that was turned off: nothing would expire or forget what it left."""
    if COLLECTION in await vectors.collections():
        await vectors.drop(COLLECTION)
