"""The worker that keeps working sets loaded while their occasions are current."""

import asyncio
from datetime import datetime, timedelta
from functools import partial

from memory.backends.sql.leases import Leases
from memory.backends.sql.occasions import OccasionRecords
from memory.background import Background
from memory.clock import Clock
from memory.erasure import Erasure
from memory.identity import Owner
from router.anticipation.settings import ActivationSettings
from router.anticipation.working_sets import RETRY_SECONDS, WorkingSets

_LEASE_POLLS = 4
_MIN_LEASE_SECONDS = 10

# A tenant and a user.
_Who = tuple[str, str]


class Worker:
    """It keeps only notes of what it has done: without them it checks again, and loads no more."""

    def __init__(
        self,
        records: OccasionRecords,
        working_sets: WorkingSets,
        leases: Leases,
        background: Background,
        clock: Clock,
        settings: ActivationSettings,
    ) -> None:
        self._records = records
        self._working_sets = working_sets
        self._leases = leases
        self._background = background
        self._clock = clock
        self._settings = settings
        self._done: dict[_Who, tuple[tuple[int, ...], datetime]] = {}
        self._waiting: dict[_Who, tuple[int, ...]] = {}
        self._running: dict[_Who, asyncio.Task[None]] = {}
        self._wake_loader = background.every("activation", RETRY_SECONDS, self._load_waiting)
        background.every("finding occasions", settings.poll_seconds, self._find)

    async def forget(self, erasure: Erasure) -> None:
        who = (erasure.owner.tenant, erasure.owner.user)
        self._waiting.pop(who, None)
        if task := self._running.get(who):
            task.cancel()
            await asyncio.wait([task])
        self._done.pop(who, None)

    async def _find(self) -> None:
        now, settings = self._clock(), self._settings
        await self._records.sweep(now)
        busy = await self._records.busy_owners(now) if settings.enabled else {}
        lease = max(settings.poll_seconds * _LEASE_POLLS, _MIN_LEASE_SECONDS)
        if busy and not await self._leases.acquire("activation", lease):
            busy = {}
        self._done = {who: done for who, done in self._done.items() if who in busy}
        # Those who were waiting keep their places.
        self._waiting = {
            who: state
            for who in (*self._waiting, *busy)
            if (state := busy.get(who))
            and who not in self._running
            and self._is_due(who, state, now)
        }
        self._wake_loader()

    def _is_due(self, who: _Who, state: tuple[int, ...], now: datetime) -> bool:
        done = self._done.get(who)
        return done is None or done[0] != state or done[1] <= now

    async def _load_waiting(self) -> None:
        """Paced, because a thousand meetings begin on the hour and calls must not notice."""
        while self._waiting:
            if len(self._running) < self._settings.concurrency:
                who = next(iter(self._waiting))
                refresh = self._refresh(who, self._waiting.pop(who))
                task = self._running[who] = self._background.spawn("a working set", refresh)
                task.add_done_callback(partial(self._finished, who))
            await asyncio.sleep(1 / self._settings.pace)

    async def _refresh(self, who: _Who, state: tuple[int, ...]) -> None:
        began = self._clock()
        self._done[who] = state, began + timedelta(seconds=RETRY_SECONDS)
        seconds = await self._working_sets.refresh(Owner(*who))
        self._done[who] = state, began + timedelta(seconds=seconds)

    def _finished(self, who: _Who, _: object) -> None:
        del self._running[who]
