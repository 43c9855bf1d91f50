"""One sync of a tenant at a time, on this server and on every replica."""

import asyncio
from collections import defaultdict
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager, suppress

from memory.backends.sql.leases import Leases
from memory.errors import Unavailable

LEASE_SECONDS = 15.0
_RENEW_SECONDS = 3.0
_RETRY_SECONDS = 0.25


class SyncLock:
    def __init__(self, leases: Leases) -> None:
        self._leases = leases
        # A lease is the replica's, so it does not keep this replica's own syncs apart.
        self._locks: dict[str, asyncio.Lock] = defaultdict(asyncio.Lock)

    @asynccontextmanager
    async def held(self, tenant: str, waiting: Callable[[], None]) -> AsyncIterator[None]:
        """Calls `waiting` if it must wait, which raises to give up. A lost lease ends the block."""
        name, lock = f"knowledge:{tenant}", self._locks[tenant]
        if lock.locked():
            waiting()
        async with lock:
            while not await self._leases.acquire(name, LEASE_SECONDS):
                waiting()
                await asyncio.sleep(_RETRY_SECONDS)
            try:
                async with asyncio.timeout(LEASE_SECONDS - _RENEW_SECONDS) as deadline:
                    renewal = asyncio.create_task(self._renew(name, deadline))
                    try:
                        yield
                    finally:
                        renewal.cancel()
            except TimeoutError as error:
                raise Unavailable(
                    "The sync stopped, as it could not renew its lease in the records. Sync again."
                ) from error
            finally:
                with suppress(Unavailable):
                    await self._leases.release(name)

    async def _renew(self, name: str, deadline: asyncio.Timeout) -> None:
        now = asyncio.get_running_loop().time
        while True:
            await asyncio.sleep(_RENEW_SECONDS)
            asked = now()
            with suppress(Unavailable):
                renewed = await self._leases.acquire(name, LEASE_SECONDS)
                if deadline.expired():
                    return
                deadline.reschedule(asked + (LEASE_SECONDS - _RENEW_SECONDS) * renewed)
