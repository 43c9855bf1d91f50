"""Refuses to join servers with which this one would split a conversation's state."""

import asyncio
import logging
import secrets
import time
from collections.abc import Awaitable, Callable
from typing import TYPE_CHECKING

from memory.backends.sql.leases import Leases
from memory.errors import NotPossible, Unavailable
from server.wiring.core import Core

if TYPE_CHECKING:
    from memory.backends.redis.connection import RedisConnection

logger = logging.getLogger(__name__)

_CLAIM_SECONDS = 5
_RENEWAL_SECONDS = 1.5
_LEASE = "place of dialogue state"
_EMBEDDED_RECORDS = "memory-steward:embedded-records"


def at_exit(core: Core, work: Callable[[], Awaitable[object]]) -> None:
    """For last words to a shared store, which the next server makes good if the store is down."""

    async def attempt() -> None:
        try:
            await work()
        except Unavailable as error:
            logger.warning("Left for the next server to finish: %s", error)

    core.stack.push_async_callback(attempt)


async def claim_redis(core: Core, redis: RedisConnection, namespace: str) -> None:
    """Two servers on one Redis, each with its own SQLite, would look like replicas and not be."""

    async def claim() -> bool:
        return await redis.claim(_EMBEDDED_RECORDS, namespace, _CLAIM_SECONDS) == namespace

    await _hold(
        core,
        claim,
        "Another server with its own embedded records is using this Redis. Replicas must share "
        "their records: set database_url on all of them. Otherwise give each its own Redis.",
    )
    at_exit(core, lambda: redis.release(_EMBEDDED_RECORDS, namespace))


async def claim_records(core: Core, redis: RedisConnection | None, namespace: str = "") -> None:
    """All replicas hold one lease together, under a name that stands for their Redis."""
    name = secrets.token_hex(8) if redis else "no Redis"

    async def claim() -> bool:
        nonlocal name
        if redis:
            name = await redis.claim(f"{namespace}:name", name, _CLAIM_SECONDS)
        return await Leases(core.database, core.clock, name).acquire(_LEASE, _CLAIM_SECONDS)

    await _hold(
        core,
        claim,
        "A running replica on these records has another redis_url than this one, so the two would "
        "not see each other's dialogue state. Give all the same Redis, or stop the others first.",
    )
    at_exit(core, lambda: Leases(core.database, core.clock, name).release())


async def _hold(core: Core, claim: Callable[[], Awaitable[bool]], refusal: str) -> None:
    # The claim of a server that was killed lapses in this time.
    patience = time.monotonic() + _CLAIM_SECONDS + 0.5
    while not await claim():
        if time.monotonic() > patience:
            raise NotPossible(refusal)
        await asyncio.sleep(0.25)
    core.background.every("renewing the claim on the stores", _RENEWAL_SECONDS, claim)
