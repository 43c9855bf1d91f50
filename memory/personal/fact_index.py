"""One owner's facts, current and replaced, as of one revision."""

from collections.abc import Iterator

import numpy as np

from memory.fusion import Scores, best
from memory.personal.corpus import Changes, Corpus
from memory.personal.facts import Fact
from memory.personal.relevance import relevance
from memory.personal.turns import Origin
from memory.query import Query

_FACT_BYTES = 1_100
_STATEMENT_BYTES = 600
_MAX_DESCENT = 20


class FactIndex:
    def __init__(self, revision: int = 0, corpus: Corpus[Fact] | None = None) -> None:
        self.revision = revision
        self.corpus = corpus = corpus or Corpus()
        facts = corpus.entries
        self.by_id = {fact.id: fact for fact in facts}
        # Most recently stated first.
        self.order = sorted(range(len(facts)), key=lambda r: (facts[r].stated_at, r), reverse=True)
        self.current = tuple(facts[row] for row in self.order if not facts[row].replaced_by)
        self.standing = tuple(fact for fact in self.current if fact.standing)
        # The fact and its wording, for each turn that stated one.
        self.stated_in: dict[Origin, list[tuple[Fact, str]]] = {}
        self.size = corpus.array_bytes + _FACT_BYTES * (len(facts) + 2)
        for fact in facts:
            for statement in fact.statements:
                self.size += _STATEMENT_BYTES + statement.text.__sizeof__()
                if statement.turn_id:
                    self.stated_in.setdefault(statement.origin, []).append((fact, statement.text))
        self._history = np.flatnonzero([bool(fact.replaced_by) for fact in facts])
        self._ancestors, self._heirs = np.array([*self._descents()], np.intp).reshape(-1, 2).T

    def __len__(self) -> int:
        return len(self.corpus)

    def updated(self, changes: Changes[Fact]) -> "FactIndex":
        return FactIndex(changes.revision, self.corpus.updated(changes.rows)[0])

    def closest(self, query: Query, legible: bool, limit: int) -> list[tuple[float, int, Fact]]:
        """Current facts with their relevance and row, best first.

        A fact answers whatever its earlier versions did: "just moved to Berlin" says nothing of
        living anywhere, but "I live in Lisbon" did.
        """
        if not self.current:
            return []
        scores = relevance(self.corpus.match(query), legible)
        if len(self._heirs):
            np.maximum.at(scores, self._heirs, scores[self._ancestors])
        rows = self._best_current(scores, limit)
        return [(float(scores[row]), row, self.corpus.entries[row]) for row in rows]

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

    def _descents(self) -> Iterator[tuple[int, int]]:
        """The row of each replaced fact, with that of the current fact that it led to."""
        rows = {fact.id: row for row, fact in enumerate(self.corpus.entries)}
        for row in self._history.tolist():
            heir: Fact | None = self.corpus.entries[row]
            for _ in range(_MAX_DESCENT):
                if heir and heir.replaced_by:
                    heir = self.by_id.get(heir.replaced_by)
            if heir and not heir.replaced_by:
                yield row, rows[heir.id]
