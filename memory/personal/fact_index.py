"""One owner's facts, current and replaced, as of one revision."""

from collections.abc import Sequence

import numpy as np

from memory.fusion import Scores, best
from memory.personal.corpus import Changes, Corpus, placed
from memory.personal.facts import Fact
from memory.personal.relevance import Standard
from memory.personal.turns import Origin
from memory.query import Query

_INDEX_BYTES = 3_000
_FACT_BYTES = 1_000
_STATEMENT_BYTES = 600
# Each leap doubles the number of versions that are followed.
_LEAPS = 16


class FactIndex:
    def __init__(self) -> None:
        self.revision = 0
        self.size = 0
        self.corpus: Corpus[Fact] = Corpus()
        self.by_id: dict[str, Fact] = {}
        # Rows and facts, most recently stated first.
        self.order: Sequence[int] = ()
        self.current: Sequence[Fact] = ()
        self.standing: Sequence[Fact] = ()
        self._rows: dict[str, int] = {}
        # The id and the wording of each fact that a turn stated.
        self._stated: dict[Origin, frozenset[tuple[str, str]]] = {}
        # By row: its time in microseconds, whether it is replaced and standing, its size in bytes.
        self._columns = np.zeros((0, 4), np.int64)

    def __len__(self) -> int:
        return len(self.corpus)

    def updated(self, changes: Changes[Fact]) -> FactIndex:
        facts = [fact for _, fact, _ in changes.rows]
        new = FactIndex()
        new.revision = changes.revision
        new.corpus, places = self.corpus.updated(changes.rows)
        new.by_id = self.by_id | {fact.id: fact for fact in facts}
        new._rows = self._rows | {f.id: row for f, row in zip(facts, places.tolist(), strict=True)}
        new._columns = placed(self._columns, places, np.array([*map(_columns, facts)], np.int64))
        new._stated = self._stated.copy()
        for fact in facts:
            for origin, claim in _claims(self.by_id.get(fact.id)):
                new._stated[origin] -= {claim}
            for origin, claim in _claims(fact):
                new._stated[origin] = new._stated.get(origin, frozenset()) | {claim}
        new._arrange()
        return new

    def _arrange(self) -> None:
        facts = self.corpus.entries
        times, replaced, standing, sizes = self._columns.T
        self.size = _INDEX_BYTES + self.corpus.array_bytes + int(sizes.sum())
        order = np.argsort(times, kind="stable")[::-1]
        current = order[replaced[order] == 0]
        self.order = order.tolist()
        self.current = tuple(map(facts.__getitem__, current.tolist()))
        self.standing = tuple(map(facts.__getitem__, current[standing[current] == 1].tolist()))

        self._history = np.flatnonzero(replaced)
        heirs = np.arange(len(facts))
        heirs[self._history] = [self._rows.get(facts[r].replaced_by, r) for r in self._history]
        for _ in range(min(_LEAPS, len(self._history).bit_length())):
            heirs = heirs[heirs]
        self._heirs = heirs[self._history]

    def stated_in(self, origin: Origin) -> list[tuple[Fact, str]]:
        """The facts that a turn stated, each with the words that it used."""
        return [(self.by_id[id], wording) for id, wording in sorted(self._stated.get(origin, ()))]

    def closest(self, query: Query, standard: Standard, limit: int) -> list[tuple[float, int]]:
        """The relevance and the row of current facts, best first.

        A fact answers whatever its earlier versions did: "just moved to Berlin" says nothing of
        living anywhere, but "I live in Lisbon" did.
        """
        if not self.current:
            return []
        scores = standard.relevance(self.corpus.match(query))
        if len(self._heirs):
            np.maximum.at(scores, self._heirs, scores[self._history])
        rows = self._best_current(scores, limit)
        return list(zip(scores[rows].tolist(), rows, strict=True))

    def nearest(self, query: Query, limit: int) -> list[Fact]:
        """The current facts that are most like a new one, in meaning or in words."""
        if not self.current:
            return []
        match = self.corpus.match(query)
        rows = self._best_current(match.similarity, limit)
        rows += [row for row in self._best_current(match.bm25, limit) if match.bm25[row] > 0]
        return [self.corpus.entries[row] for row in dict.fromkeys(rows)]

    def _best_current(self, scores: Scores, limit: int) -> list[int]:
        scores[self._history] = -np.inf
        return best(scores, min(limit, len(self.current)))


def _claims(fact: Fact | None) -> list[tuple[Origin, tuple[str, str]]]:
    if fact is None:
        return []
    return [(said.origin, (fact.id, said.text)) for said in fact.statements if said.turn_id]


def _columns(fact: Fact) -> tuple[int, int, int, int]:
    size = sum(_STATEMENT_BYTES + said.text.__sizeof__() for said in fact.statements)
    time = round(fact.stated_at.timestamp() * 1e6)
    return time, bool(fact.replaced_by), fact.standing, _FACT_BYTES + size
