"""Conversations straight in PostgreSQL, for replicas that have no Redis."""

from collections.abc import Sequence

from memory.backends.sql.dialogues import DialogueRows
from memory.dialogue.record import Change, Record, record_cache


class SharedStore:
    """Every read asks the records. What it remembers is only a first guess for the next write."""

    def __init__(self, rows: DialogueRows, cache_bytes: int) -> None:
        self._rows = rows
        self._seen = record_cache(cache_bytes)

    async def load(self, key: str) -> Record:
        record = self._seen[key] = await self._rows.load(key)
        return record

    def last_seen(self, key: str) -> Record | None:
        return self._seen.get(key)

    async def swap(self, key: str, before: Record, change: Change) -> Record | None:
        sequence = before.next_sequence()
        if not await self._rows.swap(key, before.sequence, sequence, change):
            return None
        record = self._seen[key] = before.changed(change, sequence)
        return record

    def defer_mode(self, key: str, mode: bytes) -> bool:
        return False

    async def keys(self, owner_key: str) -> Sequence[str]:
        return await self._rows.keys(owner_key)

    async def settle(self, keys: Sequence[str]) -> None:
        """Each change went straight to the records."""
