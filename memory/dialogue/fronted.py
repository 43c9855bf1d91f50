"""Conversations in Redis, in front of their snapshots in the records."""

from collections.abc import Mapping, Sequence

from memory.backends.redis.dialogues import SHARDS, DialogueHashes
from memory.backends.sql.dialogues import DialogueRows
from memory.backends.sql.leases import Leases
from memory.dialogue.record import Change, Record
from memory.dialogue.shared import SharedStore

_LEASE = "dialogue snapshots"
_LEASE_SECONDS = 3
_PER_SHARD = 1_000
_BATCH_RECORDS = 200
_BATCH_BYTES = 1 << 20


class FrontedStore(SharedStore):
    def __init__(
        self, hashes: DialogueHashes, rows: DialogueRows, leases: Leases, cache_bytes: int
    ) -> None:
        super().__init__(rows, cache_bytes)
        self._hashes = hashes
        self._leases = leases

    async def keys(self, owner_key: str) -> Sequence[str]:
        # Marks first: one is taken off only after its conversation is in the records.
        return [*await self._hashes.marked_of(owner_key), *await self._rows.keys(owner_key)]

    async def settle(self, keys: Sequence[str]) -> None:
        await self._save({key: await self.load(key) for key in keys})

    async def save_snapshots(self) -> None:
        """On one replica at a time, save what any of them has changed."""
        while marked := await self._marked(_PER_SHARD):
            if not await self._leases.acquire(_LEASE, _LEASE_SECONDS):
                return
            await self._save_marked(marked)
            if len(marked) < _PER_SHARD:
                return

    async def flush(self) -> None:
        """Save all that is unsaved now. It needs no lease: no snapshot replaces a newer one."""
        await self._save_marked(await self._marked(None))

    async def _fetch(self, key: str) -> Record:
        live = await self._hashes.read(key, self.last_seen(key))
        return live or await self._hashes.resume(key, await self._rows.load(key))

    async def _write(self, key: str, before: int, after: int, change: Change) -> bool:
        return await self._hashes.swap(key, before, after, change)

    async def _marked(self, per_shard: int | None) -> dict[str, int]:
        marked: dict[str, int] = {}
        for shard in SHARDS:
            marked |= await self._hashes.marked(shard, per_shard)
        return marked

    async def _save_marked(self, marked: Mapping[str, int]) -> None:
        batch: dict[str, Record] = {}
        size = 0
        for key, sequence in marked.items():
            record = self.last_seen(key)
            if record is None or record.sequence != sequence:
                record = await self.load(key)
            batch[key] = record
            if (size := size + record.size) > _BATCH_BYTES or len(batch) == _BATCH_RECORDS:
                await self._save(batch)
                batch, size = {}, 0
        await self._save(batch)

    async def _save(self, records: Mapping[str, Record]) -> None:
        if changed := {key: record for key, record in records.items() if record.sequence}:
            await self._rows.save_snapshots(changed)
            await self._hashes.unmark(changed)
