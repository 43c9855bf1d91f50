"""Storing turns: durable, searchable and queued for admission in one transaction."""

import asyncio
from collections.abc import Sequence
from dataclasses import dataclass, replace
from enum import StrEnum

from memory.backends.sql.personal import OwnRecords, PersonalRecords
from memory.background import Background
from memory.dialogue.dialogues import Dialogues
from memory.dialogue.state import Exchange
from memory.encoding import EncoderPool
from memory.erasure import Erasure
from memory.identity import Conversation, Owner, Revision
from memory.personal.features import Features, features_of
from memory.personal.indexes import Indexes
from memory.personal.turns import Turn, turn_vector
from memory.redaction import redact
from steward.keeping.ledger import Ledger
from steward.keeping.locks import OwnerLocks
from steward.keeping.queue import AdmissionQueue

# Shorter turns are masked and split into terms sooner than a thread could be woken.
_INLINE_CHARACTERS = 1_000


class Recorded(StrEnum):
    STORED = "stored"
    REPLACED = "replaced"
    UNCHANGED = "unchanged"


@dataclass(frozen=True, slots=True)
class Submission:
    """Unless it is `dated`, a turn that replaces another keeps that one's time."""

    turn: Turn
    dated: bool
    judged: bool = False


class Recorder:
    """`locks` are shared with the eraser, so that no erasure falls between a turn's two stores."""

    def __init__(
        self,
        records: PersonalRecords,
        indexes: Indexes,
        queue: AdmissionQueue,
        dialogues: Dialogues,
        encoders: EncoderPool,
        background: Background,
        locks: OwnerLocks,
    ) -> None:
        self._records = records
        self._indexes = indexes
        self._queue = queue
        self._dialogues = dialogues
        self._encoders = encoders
        self._background = background
        self._locks = locks

    async def record(
        self, owner: Owner, submissions: Sequence[Submission], epoch: int, *, live: bool
    ) -> list[Recorded]:
        """A `live` turn joins its conversation's recent turns. Imported history does not."""
        prepared = [await self._prepared(submission, live) for submission in submissions]
        # A caller that leaves must not stop it between the records and the dialogue state.
        storing = self._store(owner, prepared, epoch, live)
        return await asyncio.shield(self._background.spawn("recording a turn", storing))

    async def _prepared(self, submission: Submission, live: bool) -> tuple[Submission, Features]:
        turn = submission.turn
        inline = len(turn.input) + len(turn.output) <= _INLINE_CHARACTERS
        turn = _masked(turn) if inline else await asyncio.to_thread(_masked, turn)
        if live:
            vector = turn_vector([await self._encoders.encode(text) for text in turn.texts])
        else:
            vector = turn_vector(await self._encoders.encode_many(turn.texts))
        if inline:
            features = features_of(vector, *turn.texts)
        else:
            features = await asyncio.to_thread(features_of, vector, *turn.texts)
        return replace(submission, turn=turn), features

    async def _store(
        self, owner: Owner, prepared: Sequence[tuple[Submission, Features]], epoch: int, live: bool
    ) -> list[Recorded]:
        def work(own: OwnRecords, revision: Revision) -> list[tuple[Recorded, bool]]:
            own.register()
            outcomes = [(self._put(own, revision, *each), each[0].turn) for each in prepared]
            return [
                (outcome, live and (outcome is Recorded.STORED or own.turns.is_last(turn)))
                for outcome, turn in outcomes
            ]

        async with self._locks(owner):
            outcomes = await self._records.write(
                owner, work, counters=["turns"], epoch=epoch, patient=not live
            )
            self._queue.wake(owner)
            self._indexes.follow(owner)
            for (submission, _), (outcome, newest) in zip(prepared, outcomes, strict=True):
                if live or outcome is Recorded.REPLACED:
                    await self._mirror(owner, submission.turn, newest, epoch)
        return [outcome for outcome, _ in outcomes]

    def _put(
        self, own: OwnRecords, revision: Revision, submission: Submission, features: Features
    ) -> Recorded:
        turn = submission.turn
        old = own.turns.get(turn.id)
        # A gateway that derives ids from the words sends an old id when they are said again.
        again = old and submission.dated and turn.occurred_at > old.occurred_at
        again = again and not submission.judged
        if old is None:
            own.turns.add(turn, features, revision.turns)
        elif (old.input, old.output) == (turn.input, turn.output) and not again:
            return Recorded.UNCHANGED
        else:
            turn = turn if submission.dated else replace(turn, occurred_at=old.occurred_at)
            own.turns.replace(turn, features, revision.turns)
            if old.input == turn.input and not again:
                return Recorded.REPLACED
            own.turns.dequeue([turn.id])
            ledger = Ledger(own.facts.all())
            ledger.withdraw(lambda said: said.origin == turn.origin, self._encoders.encoder)
            own.facts.save(ledger.changed)
        if turn.input and not submission.judged:
            own.turns.enqueue(turn.id)
        return Recorded.REPLACED if old else Recorded.STORED

    async def _mirror(self, owner: Owner, turn: Turn, newest: bool, epoch: int) -> None:
        """Bring the conversation's recent turns in line. An old turn does not rejoin them."""
        conversation = Conversation(owner, turn.session_id)
        if not newest:
            recent = (await self._dialogues.read(conversation)).recent_turns
            if all(exchange.turn_id != turn.turn_id for exchange in recent):
                return
        exchange = Exchange(turn.turn_id, turn.input, turn.output)
        await self._dialogues.add_turn(conversation, exchange)
        # The lock does not hold back an erasure on another replica.
        moved = (await self._records.revision(owner)).epoch != epoch
        if moved and not await self._records.read(owner, lambda own: own.turns.get(turn.id)):
            await self._dialogues.forget(Erasure(owner, turns=(turn.origin,)))


def _masked(turn: Turn) -> Turn:
    return replace(turn, input=redact(turn.input), output=redact(turn.output))
