"""Hot state: small values that expire, and that may be lost without harm to the records."""

from collections import OrderedDict
from collections.abc import Sequence
from typing import Protocol

from cachetools import LRUCache

from memory.clock import Clock
from memory.erasure import Erasure, Holder
from memory.identity import Owner

_MAX_COUNTERS = 100_000
# What Python spends on an entry, beside its name and value.
_ENTRY_BYTES = 400


class HotStore(Holder, Protocol):
    """Any `Forget` drops all of the user's values. Counters stay, so it resets no quota."""

    async def get(self, owner: Owner, names: Sequence[str]) -> list[bytes | None]:
        """The named values, in one round trip."""

    async def put(self, owner: Owner, name: str, value: bytes, seconds: float) -> None: ...

    async def delete(self, owner: Owner, name: str) -> None: ...

    async def count(self, key: str, seconds: float, amount: int = 1) -> int:
        """Add to a counter and return its total. It expires `seconds` after it began.

        `key` comes from `identity.digest`, with the tenant as one of its parts.
        """


def trimmed(value: bytes) -> bytes:
    """A copy to keep: orjson's result holds a buffer of at least 4 KB, however short it is."""
    return bytes(memoryview(value))


class LocalHotStore:
    """Hot state in this process. Past `max_bytes`, the values written longest ago go first."""

    def __init__(self, clock: Clock, max_bytes: int) -> None:
        self._clock = clock
        self._room = max_bytes
        self._values: OrderedDict[tuple[str, str], tuple[bytes, float]] = OrderedDict()
        self._names: dict[str, set[str]] = {}
        self._counters: LRUCache[str, tuple[int, float]] = LRUCache(_MAX_COUNTERS)

    async def get(self, owner: Owner, names: Sequence[str]) -> list[bytes | None]:
        now = self._clock().timestamp()
        entries = (self._values.get((owner.key, name)) for name in names)
        return [entry[0] if entry and now < entry[1] else None for entry in entries]

    async def put(self, owner: Owner, name: str, value: bytes, seconds: float) -> None:
        now = self._clock().timestamp()
        self._drop(owner.key, name)
        self._values[owner.key, name] = (trimmed(value), now + seconds)
        self._names.setdefault(owner.key, set()).add(name)
        self._room -= _ENTRY_BYTES + len(name) + len(value)
        while self._values:
            oldest, (_, expiry) = next(iter(self._values.items()))
            if self._room >= 0 and now < expiry:
                break
            self._drop(*oldest)

    async def delete(self, owner: Owner, name: str) -> None:
        self._drop(owner.key, name)

    async def count(self, key: str, seconds: float, amount: int = 1) -> int:
        now = self._clock().timestamp()
        total, expiry = self._counters.get(key, (0, now))
        if expiry <= now:
            total, expiry = 0, now + seconds
        self._counters[key] = (total + amount, expiry)
        return total + amount

    async def forget(self, erasure: Erasure) -> None:
        for name in tuple(self._names.get(erasure.owner.key, ())):
            self._drop(erasure.owner.key, name)

    def _drop(self, owner_key: str, name: str) -> None:
        if entry := self._values.pop((owner_key, name), None):
            self._room += _ENTRY_BYTES + len(name) + len(entry[0])
            self._names[owner_key].remove(name)
            if not self._names[owner_key]:
                del self._names[owner_key]
