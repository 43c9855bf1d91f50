"""Admission in the background: each recorded turn once, and each user's turns in order."""

import asyncio
import logging
import time
from functools import partial

from memory.backends.sql.leases import Leases
from memory.backends.sql.personal import PersonalRecords
from memory.background import Background
from memory.clock import Clock
from memory.errors import Unavailable
from memory.identity import Owner
from memory.personal.facts import Statement
from steward.admission.judge import Judge
from steward.keeping.drafts import Draft, Drafts

logger = logging.getLogger(__name__)

# Turns share a transaction, up to this many or for this long.
_BATCH = 16
_BATCH_SECONDS = 0.25
_USERS_AT_ONCE = 4
_LEASE_SECONDS = 20
_JUDGING_SECONDS = 120


class _Poison(Exception):
    """Carries the ticket of a turn that cannot be judged."""


class AdmissionQueue:
    def __init__(
        self,
        records: PersonalRecords,
        drafts: Drafts,
        judge: Judge,
        leases: Leases,
        background: Background,
        clock: Clock,
    ) -> None:
        self._records = records
        self._drafts = drafts
        self._judge = judge
        self._leases = leases
        self._background = background
        self._clock = clock
        # Users with turns to judge, in the order in which they get their next batch.
        self._due: dict[Owner, None] = {}
        self._busy: set[Owner] = set()
        self._workers = 0

    def wake(self, owner: Owner) -> None:
        self._due[owner] = None
        if self._workers < _USERS_AT_ONCE and owner not in self._busy:
            self._workers += 1
            # A job, not a loop, so that shutdown waits for the queue to drain.
            self._background.spawn("admission", self._work())

    async def survey(self) -> None:
        """Take up what a crash, an outage or another replica has left."""
        for owner in await self._records.owners_waiting():
            self.wake(owner)

    async def catch_up(self, owner: Owner, at_most: int | None = None) -> None:
        """Judge the user's waiting turns now, unless there are more than `at_most`."""
        left = await self._records.read(owner, lambda own: own.turns.count_waiting())
        if at_most is None or left <= at_most:
            while left > 0 and (done := (await self._batch(owner))[0]):
                left -= done

    async def _work(self) -> None:
        try:
            while owner := next((owner for owner in self._due if owner not in self._busy), None):
                del self._due[owner]
                self._busy.add(owner)
                try:
                    await self._leased_batch(owner)
                except Unavailable as error:
                    logger.warning("Admission will try again: %s", error)
                except Exception:
                    logger.exception("Admission failed for one user, and goes on with the others.")
                finally:
                    self._busy.remove(owner)
        finally:
            self._workers -= 1

    async def _leased_batch(self, owner: Owner) -> None:
        # The lease saves replicas from doing the same work. The tickets make it count only once.
        lease = f"admission:{owner.key}"
        if await self._leases.acquire(lease, _LEASE_SECONDS):
            try:
                if (await self._batch(owner))[1]:
                    self._due[owner] = None
            finally:
                await self._leases.release(lease)

    async def _batch(self, owner: Owner) -> tuple[int, bool]:
        """How many turns left the queue, and whether more are waiting."""
        try:
            return await self._drafts.change(owner, "", None, partial(self._judge_next, owner))
        except _Poison as poison:
            [ticket] = poison.args
            # The error's own message might quote the user.
            cause = type(poison.__cause__).__name__
            logger.error("Admission set a turn aside until the next start, after %s.", cause)
            await self._records.write(owner, lambda own, _: own.turns.set_aside(ticket))
            return 1, True

    async def _judge_next(self, owner: Owner, draft: Draft) -> tuple[int, bool]:
        waiting = await self._records.read(owner, lambda own: own.turns.waiting(_BATCH + 1))
        deadline = time.monotonic() + _BATCH_SECONDS
        for ticket, id in waiting[:_BATCH]:
            try:
                await self._judge_turn(owner, id, draft)
            except Unavailable:
                raise
            except Exception as error:
                raise _Poison(ticket) from error
            draft.tickets.append(ticket)
            if time.monotonic() > deadline:
                break
        return len(draft.tickets), len(waiting) > len(draft.tickets)

    async def _judge_turn(self, owner: Owner, id: str, draft: Draft) -> None:
        if turn := await self._records.read(owner, lambda own: own.turns.get(id)):
            async with asyncio.timeout(_JUDGING_SECONDS):
                decisions = await self._judge.judge(turn.input, draft.nearest)
            # Nothing could ever replace a fact that was dated in the future.
            occasion = Statement("", min(turn.occurred_at, self._clock()), *turn.origin)
            for decision in decisions:
                if decision.admitted:
                    draft.admit(decision, occasion)
