"""The indexes of recently active users, which follow their revisions in the records."""

import asyncio
from collections import OrderedDict
from typing import Literal, cast

from cachetools import LRUCache

from memory.backends.sql.personal import PersonalRecords
from memory.background import Background
from memory.erasure import Erasure
from memory.identity import Owner, Revision
from memory.personal.fact_index import FactIndex
from memory.personal.turn_index import TurnIndex

Part = Literal["facts", "turns"]
Index = FactIndex | TurnIndex

_MAX_WATCHED = 10_000
_PARTS: tuple[Part, ...] = ("facts", "turns")
_EMPTY: dict[Part, Index] = {"facts": FactIndex(), "turns": TurnIndex()}


class Indexes:
    """Past `max_bytes` the least recently read go first, but never the last user's two."""

    def __init__(self, records: PersonalRecords, background: Background, max_bytes: int) -> None:
        self._records = records
        self._background = background
        self._max_bytes = max_bytes
        self.size = 0
        self._watched: LRUCache[str, bool] = LRUCache(_MAX_WATCHED)
        self._held: OrderedDict[tuple[str, Part], Index] = OrderedDict()
        self._loading: dict[tuple[str, Part], asyncio.Task[Index]] = {}

    async def facts(self, owner: Owner, revision: Revision | None = None) -> FactIndex:
        revision = revision or await self._records.revision(owner)
        return cast(FactIndex, await self._at_least(owner, "facts", revision.facts))

    async def turns(self, owner: Owner, revision: Revision | None = None) -> TurnIndex:
        revision = revision or await self._records.revision(owner)
        return cast(TurnIndex, await self._at_least(owner, "turns", revision.turns))

    def watch(self, owner: Owner) -> None:
        """Note that the user is reading, and so will probably read again after their next turn."""
        self._watched[owner.key] = True

    def follow(self, owner: Owner) -> None:
        """Take up a write now, so that the next read need not. A bulk load is not followed."""
        if self._watched.pop(owner.key, False):
            self._background.spawn("updating an index", self.warm(owner))

    async def warm(self, owner: Owner) -> None:
        revision = await self._records.revision(owner)
        await self.facts(owner, revision)
        await self.turns(owner, revision)

    async def forget(self, erasure: Erasure) -> None:
        for part in _PARTS:
            self._loading.pop((erasure.owner.key, part), None)
            self._drop((erasure.owner.key, part))

    async def _at_least(self, owner: Owner, part: Part, revision: int) -> Index:
        key = owner.key, part
        if key in self._held:
            self._held.move_to_end(key)
        index = self._held.get(key, _EMPTY[part])
        # A load that is under way may have begun before the revision; the next one has not.
        for _ in range(2):
            if index.revision < revision:
                if key not in self._loading:
                    load = self._load(owner, part)
                    self._loading[key] = self._background.spawn("loading an index", load)
                # A reader that runs out of time leaves the load to finish for the next.
                index = await asyncio.shield(self._loading[key])
        return index

    async def _load(self, owner: Owner, part: Part) -> Index:
        key = owner.key, part
        try:
            index, whole = await self._updated(owner, self._held.get(key, _EMPTY[part]))
            if not whole:
                index, _ = await self._updated(owner, _EMPTY[part])
        finally:
            if wanted := self._loading.get(key) is asyncio.current_task():
                del self._loading[key]
        if wanted:
            self._drop(key)
            self._held[key] = index
            self.size += index.size
            while self.size > self._max_bytes and (oldest := next(iter(self._held)))[0] != key[0]:
                self._drop(oldest)
        return index

    async def _updated(self, owner: Owner, old: Index) -> tuple[Index, bool]:
        """The index, and whether it is right: rows that were deleted show only in the count."""
        if isinstance(old, FactIndex):
            facts = await self._records.read(owner, lambda own: own.facts.since(old.revision))
            new: Index = await asyncio.to_thread(old.updated, facts)
            return new, len(new) == facts.total
        turns = await self._records.read(owner, lambda own: own.turns.since(old.revision))
        new = await asyncio.to_thread(old.updated, turns)
        return new, len(new) == turns.total

    def _drop(self, key: tuple[str, Part]) -> None:
        if key in self._held:
            self.size -= self._held.pop(key).size
