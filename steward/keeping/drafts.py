"""Changing facts: draft against the index, and store the draft only if they have not moved."""

import asyncio
import random
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import replace

from memory import lexical
from memory.backends.sql.personal import OwnRecords, PersonalRecords
from memory.encoding import Vector
from memory.errors import Unavailable
from memory.identity import Owner, Revision
from memory.personal.fact_index import FactIndex
from memory.personal.facts import Fact, Statement, keeper_of
from memory.personal.features import features_of
from memory.personal.indexes import Indexes
from memory.query import Query
from steward.admission.decisions import Decision, Kind, Known, Relation
from steward.admission.updates import UpdateModel
from steward.keeping.ledger import Ledger
from steward.keeping.locks import OwnerLocks

_ATTEMPTS = 30
_NEAREST = 8


class Draft(Ledger):
    def __init__(self, index: FactIndex, updates: UpdateModel) -> None:
        super().__init__(index.by_id)
        self._index = index
        self._updates = updates
        # Those of the admission queue that this draft settles.
        self.tickets: list[int] = []
        # Other users who are named as authors.
        self.coauthors: set[Owner] = set()

    def nearest(self, vector: Vector, text: str) -> Sequence[Known]:
        return [_known(fact) for fact in self._near(vector, text)]

    def twin(self, signature: int) -> Fact | None:
        """The current fact that is a near-duplicate of a text."""
        corpus = self._index.corpus
        ids = [corpus.entries[row].id for row in (corpus.signatures == signature).nonzero()[0]]
        facts = self._current([*ids, *self.changed])
        return next((fact for fact in facts if fact.features.signature == signature), None)

    def admit(self, decision: Decision, occasion: Statement) -> tuple[Fact, list[str]]:
        """The fact that now holds an admitted sentence, and the ids of those that it replaced."""
        assert decision.vector is not None
        statement = replace(occasion, text=decision.fact)
        features = features_of(decision.vector, decision.fact)
        near = self._near(decision.vector, decision.fact)
        repeated = [decision.duplicate_of or "", *(f.id for f in near if f.text == decision.fact)]
        if known := self._current(repeated):
            fact = self.restate(known[0], statement)
        else:
            fact = self.add(statement, decision.kind or Kind.FACT, decision.standing, features)

        rivals = [rival for rival in self._current(decision.supersedes) if rival.id != fact.id]
        older = [rival for rival in rivals if rival.stated_at <= fact.stated_at]
        for rival in older:
            self.retire(rival, fact.id)
        # History can arrive late. Then it is the fact already known that may replace this one.
        for newer in (*rivals, *near):
            if newer.stated_at > fact.stated_at and (
                newer in rivals or self._replaces(newer, fact)
            ):
                self.retire(fact, newer.id)
                break
        return fact, [rival.id for rival in older]

    def _replaces(self, new: Fact, old: Fact) -> bool:
        relation = self._updates.relate(_known(old), new.text, new.features.unit_vector())
        return relation is Relation.SUPERSEDES

    def _near(self, vector: Vector, text: str) -> list[Fact]:
        query = Query(text, text, tuple(lexical.terms(text)), vector)
        stored = self._current([fact.id for fact in self._index.nearest(query, _NEAREST)])
        fresh = self._current([id for id in self.changed if id not in self._index.by_id])
        fresh.sort(key=lambda fact: -float(fact.features.unit_vector() @ vector))
        return stored + fresh[:_NEAREST]

    def _current(self, ids: Sequence[str]) -> list[Fact]:
        return [fact for id in ids if (fact := self.get(id)) and not fact.replaced_by]


class _Stale(Exception):
    """Another writer came first."""


class Drafts:
    def __init__(self, records: PersonalRecords, indexes: Indexes, updates: UpdateModel) -> None:
        self._records = records
        self._indexes = indexes
        self._updates = updates
        self._locks = OwnerLocks()

    async def change[T](
        self, user: Owner, space: str, epoch: int | None, edit: Callable[[Draft], Awaitable[T]]
    ) -> T:
        """`edit` may run more than once. It is refused if the user's erase `epoch` has passed."""
        keeper = keeper_of(user, space)
        epochs = {keeper: (await self._records.revision(keeper)).epoch} if space else {}
        epochs |= {} if epoch is None else {user: epoch}
        async with self._locks(keeper):
            for attempt in range(_ATTEMPTS):
                index = await self._indexes.facts(keeper)
                result = await edit(draft := Draft(index, self._updates))
                try:
                    if draft.changed or draft.tickets:
                        await self._store(user, keeper, epochs, index.revision, draft)
                    return result
                except _Stale:
                    await asyncio.sleep(random.uniform(0, 0.005 * attempt))
        raise Unavailable("Too many replicas are changing these facts at once. Try again.")

    async def _store(
        self, user: Owner, keeper: Owner, epochs: dict[Owner, int], drafted_at: int, draft: Draft
    ) -> None:
        def work(own: OwnRecords, revision: Revision) -> None:
            if keeper != user:
                for author in sorted({user, *draft.coauthors}, key=lambda author: author.key):
                    own.credit(author, epochs.get(author))
            if revision.facts != drafted_at or not own.turns.redeem(draft.tickets):
                raise _Stale
            own.register()
            own.facts.save(draft.changed)

        await self._records.write(keeper, work, epoch=epochs.get(keeper))
        if draft.changed:
            await self._indexes.facts(keeper)


def _known(fact: Fact) -> Known:
    return Known(fact.id, fact.text, fact.features.unit_vector())
