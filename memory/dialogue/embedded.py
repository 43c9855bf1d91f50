"""Conversations in SQLite, behind a cache that is always right, as no other process writes."""

from collections.abc import Mapping, Sequence
from functools import partial
from itertools import islice

from memory.backends.sql.dialogues import DialogueRows
from memory.dialogue.record import MODE, Change, Record, owner_key_of, record_cache
from memory.errors import Unavailable

_BATCH = 200
_MAX_UNSAVED_MODES = 50_000
_FILTER_BITS = 1 << 24


class _KeyFilter:
    """A Bloom filter with one hash: a key that it lacks was never added."""

    def __init__(self) -> None:
        self._bits = bytearray(_FILTER_BITS // 8)

    def add(self, key: str) -> None:
        byte, bit = divmod(hash(key) % _FILTER_BITS, 8)
        self._bits[byte] |= 1 << bit

    def __contains__(self, key: str) -> bool:
        byte, bit = divmod(hash(key) % _FILTER_BITS, 8)
        return bool(self._bits[byte] >> bit & 1)


class EmbeddedStore:
    def __init__(self, rows: DialogueRows, cache_bytes: int) -> None:
        self._rows = rows
        self._cache = record_cache(cache_bytes)
        self._unsaved_modes: dict[str, bytes] = {}
        # A mode that comes while its conversation is being erased is erased with it.
        self._erasing: set[str] = set()
        # Loads under way. A commit takes its key out, which tells them that they read too early.
        self._loading: dict[str, object] = {}
        self._stored = _KeyFilter()
        self._surveyed = False

    async def survey(self) -> None:
        """Learn which conversations exist, so that a new one's first turn needs no query."""
        last = ""
        while keys := await self._rows.keys_after(last, 5 * _BATCH):
            for last in keys:
                self._stored.add(last)
        self._surveyed = True

    async def load(self, key: str) -> Record:
        while (record := self._cache.get(key)) is None:
            if self._surveyed and key not in self._stored:
                return self._remember(key, Record())
            attempt = self._loading.setdefault(key, object())
            try:
                stored = await self._rows.load(key)
            finally:
                if undisturbed := self._loading.get(key) is attempt:
                    del self._loading[key]
            if undisturbed:
                return self._remember(key, stored)
        return record

    def last_seen(self, key: str) -> Record | None:
        return self._cache.get(key)

    async def swap(self, key: str, before: Record, change: Change) -> Record | None:
        sequence = before.next_sequence()

        def committed(swapped: bool) -> None:
            self._loading.pop(key, None)
            cached = self._cache.pop(key, None)
            if swapped and cached:
                self._remember(key, cached.changed(change, sequence))

        self._stored.add(key)
        if MODE in change:
            self._unsaved_modes.pop(key, None)
            self._erasing.add(key)
        try:
            swapped = await self._rows.swap(key, before.sequence, sequence, change, committed)
        finally:
            self._erasing.discard(key)
        return (self._cache.get(key) or before.changed(change, sequence)) if swapped else None

    def defer_mode(self, key: str, mode: bytes) -> bool:
        if key in self._erasing:
            return True
        if len(self._unsaved_modes) >= _MAX_UNSAVED_MODES:
            raise Unavailable("The records are not taking writes, so the mode is not kept.")
        self._stored.add(key)
        self._unsaved_modes[key] = mode
        if cached := self._cache.get(key):
            self._remember(key, cached)
        return True

    async def save_modes(self) -> None:
        """Write the modes taken so far, many to a transaction."""

        def committed(saved: Mapping[str, bytes], _: None) -> None:
            for key, mode in saved.items():
                self._loading.pop(key, None)
                if self._unsaved_modes.get(key) == mode:
                    del self._unsaved_modes[key]

        waiting = iter(list(self._unsaved_modes))
        while keys := list(islice(waiting, _BATCH)):
            unsaved = self._unsaved_modes
            if batch := {key: unsaved[key] for key in keys if key in unsaved}:
                await self._rows.save_modes(batch, partial(committed, batch))

    async def keys(self, owner_key: str) -> Sequence[str]:
        unsaved = [key for key in self._unsaved_modes if owner_key_of(key) == owner_key]
        return [*unsaved, *await self._rows.keys(owner_key)]

    async def settle(self, keys: Sequence[str]) -> None:
        """Each change went straight to the records."""

    def _remember(self, key: str, record: Record) -> Record:
        if mode := self._unsaved_modes.get(key):
            record = record.changed({MODE: mode}, record.sequence)
        self._cache[key] = record
        return record
