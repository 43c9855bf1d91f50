"""One lock for each owner who has work under way in this process."""

import asyncio
from weakref import WeakValueDictionary

from memory.identity import Owner


class OwnerLocks:
    def __init__(self) -> None:
        self._locks: WeakValueDictionary[str, asyncio.Lock] = WeakValueDictionary()

    def __call__(self, owner: Owner) -> asyncio.Lock:
        return self._locks.setdefault(owner.key, asyncio.Lock())
