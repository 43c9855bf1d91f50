"""Forgetting, on request and by age.

One transaction deletes from long-term memory and writes down what is left to do: the other
holders, the user's spaces, the files. That note is removed last, so a crash only delays the rest.
"""

import asyncio
import secrets
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from datetime import datetime

import orjson

from memory.backends.sql.leases import Leases
from memory.backends.sql.personal import OwnRecords, PersonalRecords
from memory.background import Background
from memory.encoding import Encoder
from memory.erasure import Erasure, Holder
from memory.errors import Unavailable
from memory.identity import Owner, Revision
from memory.personal.facts import Statement, keeper_of
from memory.personal.turns import Origin, quoting
from steward.keeping.keeper import no_such_fact
from steward.keeping.ledger import Ledger
from steward.keeping.locks import OwnerLocks
from steward.keeping.queue import AdmissionQueue

_LEASE_SECONDS = 30
# A turn may hold fewer words than this by chance, without quoting anything.
_MIN_QUOTE_BYTES = 12


@dataclass(frozen=True, slots=True)
class Erased:
    facts: int = 0
    turns: int = 0


# Deletes from the owner's own records, and says what the holders must drop.
_Deletion = Callable[[OwnRecords], tuple[Erased, Erasure]]


class Eraser:
    def __init__(
        self,
        records: PersonalRecords,
        queue: AdmissionQueue,
        holders: Sequence[Holder],
        encoder: Encoder,
        leases: Leases,
        background: Background,
        locks: OwnerLocks,
    ) -> None:
        self._records = records
        self._queue = queue
        self._holders = holders
        self._encoder = encoder
        self._leases = leases
        self._background = background
        self._locks = locks
        self._under_way: set[str] = set()
        self._scrubbing = asyncio.Lock()
        self._scrubs_begun = self._last_scrub = 0

    async def forget_user(self, owner: Owner) -> Erased:
        def delete(own: OwnRecords) -> tuple[Erased, Erasure]:
            own.unregister()
            return Erased(own.facts.clear(), own.turns.clear()), Erasure(owner, everything=True)

        return await self._forget(owner, delete)

    async def forget_session(self, owner: Owner, session_id: str) -> Erased:
        def delete(own: OwnRecords) -> tuple[Erased, Erasure]:
            own.turns.delete(turns := list(own.turns.in_session(session_id)))
            facts = self._withdraw(own, lambda said: said.session_id == session_id)
            return Erased(facts, len(turns)), Erasure(owner, session_ids=(session_id,))

        return await self._forget(owner, delete)

    async def forget_fact(self, owner: Owner, fact_id: str) -> Erased:
        """`owner` is the user or the space that holds it."""

        def delete(own: OwnRecords) -> tuple[Erased, Erasure]:
            ledger = Ledger(own.facts.all())
            if not (erased := ledger.erase(fact_id)):
                raise no_such_fact()
            statements = [statement for fact in erased for statement in fact.statements]
            sources = {statement.origin for statement in statements}
            quote = quoting(
                [s.text for s in statements if len(s.text.encode()) >= _MIN_QUOTE_BYTES]
            )
            turns: dict[str, Origin] = {
                turn.id: turn.origin
                for turn in own.turns.scan()
                if turn.origin in sources or any(map(quote.search, turn.texts))
            }
            own.turns.delete(list(turns))
            own.facts.save(ledger.changed)
            return Erased(ledger.deleted, len(turns)), Erasure(owner, turns=(*turns.values(),))

        # A turn that still waits may state it again, in other words.
        await self._queue.catch_up(owner)
        return await self._forget(owner, delete)

    async def expire(self, before: datetime) -> None:
        """Erase what was said before that moment. It refuses no write that is in flight."""
        if not await self._leases.acquire("retention", 10 * _LEASE_SECONDS):
            return

        def deletion(owner: Owner) -> _Deletion:
            def delete(own: OwnRecords) -> tuple[Erased, Erasure]:
                own.turns.delete(list(turns := own.turns.before(before)))
                facts = self._withdraw(own, lambda said: said.said_at < before)
                return Erased(facts, len(turns)), Erasure(owner, turns=(*turns.values(),))

            return delete

        owners = await self._records.owners_with_memory_before(before)
        await self._erase([(owner, deletion(owner)) for owner in owners], new_epoch=False)

    async def resume(self) -> None:
        """Finish the erasures that a crash or an outage cut short."""
        for id in await self._records.erasures():
            if id not in self._under_way and await self._leases.acquire(id, _LEASE_SECONDS):
                # It may have ended while this replica waited for the lease.
                if (stored := (await self._records.erasures()).get(id)) is not None:
                    if stored:
                        await self._follow(id, _erasure(stored))
                    await self._scrub()
                    await self._records.end_erasure(id)
                await self._leases.release(id)

    async def _forget(self, owner: Owner, delete: _Deletion) -> Erased:
        erasing = self._erase([(owner, delete)], new_epoch=True)
        [erased] = await asyncio.shield(self._background.spawn("forgetting", erasing))
        return erased

    async def _erase(
        self, deletions: Sequence[tuple[Owner, _Deletion]], *, new_epoch: bool
    ) -> list[Erased]:
        ids = [f"erasure:{secrets.token_hex(8)}" for _ in deletions]
        self._under_way.update(ids)
        try:
            erased = [
                await self._delete(id, owner, delete, new_epoch)
                for id, (owner, delete) in zip(ids, deletions, strict=True)
            ]
            if ids:
                await self._scrub()
            for id in ids:
                await self._records.end_erasure(id)
            return erased
        finally:
            self._under_way.difference_update(ids)

    async def _delete(self, id: str, owner: Owner, delete: _Deletion, new_epoch: bool) -> Erased:
        def work(own: OwnRecords, _: Revision) -> tuple[Erased, Erasure]:
            if new_epoch:
                own.advance("epoch")
            erased, erasure = delete(own)
            own.begin_erasure(id, _plan(erasure))
            return erased, erasure

        await self._leases.acquire(id, _LEASE_SECONDS)
        try:
            async with self._locks(owner):
                erased, erasure = await self._records.write(
                    owner, work, counters=["turns", "facts"], patient=True
                )
                return Erased(erased.facts + await self._follow(id, erasure), erased.turns)
        finally:
            await self._leases.release(id)

    async def _follow(self, id: str, erasure: Erasure) -> int:
        """Reach every other copy. Returns how many facts that took from spaces."""
        author = erasure.owner

        def leave(own: OwnRecords, _: Revision) -> int:
            own.discredit(author)
            return self._withdraw(own, lambda said: said.author == author.user)

        facts = 0
        erasures = [erasure]
        names = await self._records.read(author, OwnRecords.spaces) if erasure.everything else []
        for space in (keeper_of(author, name) for name in names):
            facts += await self._records.write(space, leave, patient=True)
            erasures.append(Erasure(space))
        # One holder that is down does not keep the text in the others.
        calls = (holder.forget(each) for each in erasures for holder in self._holders)
        for failure in await asyncio.gather(*calls, return_exceptions=True):
            if isinstance(failure, Unavailable):
                raise Unavailable(
                    f"The erasure has begun, and will be finished when this is over: {failure}"
                ) from failure
            if failure:
                raise failure
        await self._records.empty_erasure(id)
        return facts

    def _withdraw(self, own: OwnRecords, gone: Callable[[Statement], bool]) -> int:
        ledger = Ledger(own.facts.all())
        ledger.withdraw(gone, self._encoder)
        own.facts.save(ledger.changed)
        return ledger.deleted

    async def _scrub(self) -> None:
        """It rewrites the whole file, so erasures that wait together share one."""
        needed = self._scrubs_begun + 1
        async with self._scrubbing:
            if self._last_scrub < needed:
                self._scrubs_begun += 1
                await self._records.scrub()
                self._last_scrub = self._scrubs_begun


def _plan(erasure: Erasure) -> bytes:
    names = erasure.owner.tenant, erasure.owner.user
    return orjson.dumps((names, erasure.everything, erasure.session_ids, erasure.turns))


def _erasure(plan: bytes) -> Erasure:
    names, everything, sessions, turns = orjson.loads(plan)
    origins = tuple((session_id, turn_id) for session_id, turn_id in turns)
    return Erasure(Owner(*names), everything, tuple(sessions), origins)
