"""The LLM behind its cache. Identical misses in flight share one call."""

import asyncio
from dataclasses import dataclass, replace

from memory.background import Background
from memory.identity import Owner
from memory.query import Query
from memory.verdict import Reading, VerdictSource
from steward.classification.cache import Hunch, Key, SemanticCache
from steward.classification.llm_reader import LlmReader

# The embedded store writes on the event loop, so the reply is given time to leave first.
_WRITE_DELAY_SECONDS = 0.002


@dataclass(slots=True)
class _Flight:
    call: asyncio.Task[Reading]
    waiting: int = 0


class CachedReader:
    def __init__(self, llm: LlmReader, cache: SemanticCache, background: Background) -> None:
        self._llm = llm
        self._cache = cache
        self._background = background
        self._flights: dict[str, _Flight] = {}
        self._unwritten: dict[str, Reading] = {}

    async def read(self, owner: Owner, query: Query, hunch: Hunch) -> Reading:
        """Raises `Unavailable` if the LLM is needed and fails. A failure is never cached."""
        key, cached = await self._cache.find(owner, query, hunch)
        if cached:
            return cached
        if not key:
            return await self._llm.read(query.text)
        if unwritten := self._unwritten.get(key.wording):
            return replace(unwritten, source=VerdictSource.CACHE)

        if not (flight := self._flights.get(key.wording)):
            flight = _Flight(asyncio.create_task(self._ask(key, query.text)))
            self._flights[key.wording] = flight
        flight.waiting += 1
        try:
            return await asyncio.shield(flight.call)
        finally:
            flight.waiting -= 1
            if not flight.waiting:
                flight.call.cancel()
                del self._flights[key.wording]

    async def _ask(self, key: Key, text: str) -> Reading:
        reading = self._unwritten[key.wording] = await self._llm.read(text)
        self._background.spawn("Writing to the semantic cache", self._write(key, reading))
        return reading

    async def _write(self, key: Key, reading: Reading) -> None:
        try:
            await asyncio.sleep(_WRITE_DELAY_SECONDS)
            await self._cache.store(key, reading)
        finally:
            del self._unwritten[key.wording]
