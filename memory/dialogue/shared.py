"""Conversations straight in PostgreSQL, for replicas that have no Redis."""

from collections.abc import Sequence

from memory.backends.sql.dialogues import DialogueRows
from memory.dialogue.record import Change, Record, record_cache


class SharedStore:
    """Other replicas write too, so what it remembers is only a guess, which the store checks."""

    def __init__(self, rows: DialogueRows, cache_bytes: int) -> None:
        self._rows = rows
        self._seen = record_cache(cache_bytes)

    async def load(self, key: str) -> Record:
        record = self._seen[key] = await self._fetch(key)
        return record

    def last_seen(self, key: str) -> Record | None:
        return self._seen.get(key)

    async def swap(self, key: str, before: Record, change: Change) -> Record | None:
        sequence = before.next_sequence()
        if not await self._write(key, before.sequence, sequence, change):
            return None
        record = self._seen[key] = before.changed(change, sequence)
        return record

    def defer_mode(self, key: str, mode: bytes) -> bool:
        return False

    async def keys(self, owner_key: str) -> Sequence[str]:
        return await self._rows.keys(owner_key)

    async def settle(self, keys: Sequence[str]) -> None:
        """Each change went straight to the records."""

    async def _fetch(self, key: str) -> Record:
        return await self._rows.load(key)

    async def _write(self, key: str, before: int, after: int, change: Change) -> bool:
        return await self._rows.swap(key, before, after, change)
