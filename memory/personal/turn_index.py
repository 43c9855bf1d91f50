"""One user's past turns as of one revision, and their order for a question."""

from dataclasses import dataclass
from datetime import date
from hashlib import blake2b
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from memory import lexical
from memory.fusion import Scores, best, fuse
from memory.personal.corpus import Changes, Corpus, placed
from memory.personal.periods import Period, named_periods
from memory.personal.relevance import Standard
from memory.personal.turns import Turn
from memory.query import Query

# A turn takes these shares of the scores of the turns one and two places from it, and of the best
# in its conversation: an answer seldom repeats the words of its question.
_NEIGHBOUR_SHARES = (0.3, 0.15)
_CONVERSATION_SHARE = 0.2
# The bonuses are in standard deviations of the score. "Thanks!" has good neighbours and little to
# tell, so a turn earns this one by its number of terms: half of it with `_HALF_SUBSTANCE`.
_SUBSTANCE_BONUS = 1.5
_HALF_SUBSTANCE = 10
_PERIOD_BONUS = 3.0
# People tell of an event for some days after it.
_AFTERMATH_DAYS = 7
# How much less relevant a turn may be on its own, beside a relevant one or on a day asked about.
_ALLOWANCE = 0.12
# A question with only these words and a date asks for whatever was said then.
_TALK = frozenset(
    lexical.terms(
        "talk discuss say said tell told ask mention chat conversation speak spoke work decide "
        "happen remind remember recall summarise summarize recap cover go went over up back "
        "thing anything everything topic"
    )
)
_TURN_BYTES = 220


class Ranked(NamedTuple):
    """`twin` marks a near-duplicate of a turn that ranks higher."""

    row: int
    relevance: float
    relevant: bool
    twin: bool


@dataclass(frozen=True, slots=True)
class Ranking:
    """`terms` are the query's, rarest first. `names_past` says that it names days now over."""

    turns: list[Ranked]
    terms: list[str]
    names_past: bool


class TurnIndex:
    def __init__(self) -> None:
        self.revision = 0
        self.size = 0
        self.corpus: Corpus[Turn] = Corpus()
        # By row: its session's hash, its time in microseconds, its day, its size in bytes.
        self._columns = np.zeros((0, 4), np.int64)

    def __len__(self) -> int:
        return len(self.corpus)

    def updated(self, changes: Changes[Turn]) -> TurnIndex:
        new = TurnIndex()
        new.revision = changes.revision
        new.corpus, places = self.corpus.updated(changes.rows)
        columns = np.array([_columns(turn) for _, turn, _ in changes.rows], np.int64)
        new._columns = placed(self._columns, places, columns)
        new.size = 2_000 + new.corpus.array_bytes + int(new._columns[:, 3].sum())
        if len(new):
            new._thread()
        return new

    def _thread(self) -> None:
        """Lay the conversations end to end, each in order of time, so neighbours are adjacent."""
        sessions, times, days, _ = self._columns.T
        self._order = np.lexsort((times, sessions))
        threaded = sessions[self._order]
        self._adjacent = [
            threaded[distance:] == threaded[:-distance]
            for distance in range(1, len(_NEIGHBOUR_SHARES) + 1)
        ]
        self._starts = np.flatnonzero(np.append(True, ~self._adjacent[0]))
        self._spans = np.diff(self._starts, append=len(self))
        self._days = days[self._order].astype(np.int32)
        self._signatures = self.corpus.signatures[self._order]
        lengths = self.corpus.lengths[self._order]
        self._substance = _SUBSTANCE_BONUS * lengths / (lengths + _HALF_SUBSTANCE)
        first, last = (date.fromordinal(int(day)).year for day in (days.min(), days.max()))
        self._years = range(first, last + 1)

    def rank(
        self, query: Query, today: date, standard: Standard, limit: int, weak: bool
    ) -> Ranking:
        """The best `limit` distinct turns and their twins. `weak` admits irrelevant ones too."""
        if not len(self):
            return Ranking([], [], False)
        match = self.corpus.match(query)
        own = standard.relevance(match)[self._order]
        relevant = own >= standard.bar
        periods, rest = named_periods(query.excerpt, today, self._years)
        if not (weak or periods or relevant.any()):
            return Ranking([], [], False)

        scores = fuse(match.similarity, match.bm25, 0.5 if standard.legible else 0.1)[self._order]
        scores = self._in_context(scores) + self._substance
        favoured = np.zeros(len(self), bool)
        favoured[1:] = relevant[:-1] & self._adjacent[0]
        favoured[:-1] |= relevant[1:] & self._adjacent[0]
        if periods:
            within = self._within(periods, 0)
            scores += within * np.float32(_PERIOD_BONUS / 2)
            scores += self._within(periods, _AFTERMATH_DAYS) * np.float32(_PERIOD_BONUS / 2)
            favoured |= within
            if _TALK.issuperset(lexical.terms(rest)):
                relevant, favoured = within, within
                scores += within * (scores.max() - scores.min())
        relevant |= favoured & (own >= standard.bar - _ALLOWANCE)

        candidates = np.arange(len(self)) if weak else np.flatnonzero(relevant)
        places, twins = self._distinct(scores, candidates, limit)
        columns = (self._order[places].tolist(), own[places].tolist(), relevant[places].tolist())
        ranked = [Ranked(*values) for values in zip(*columns, twins, strict=True)]
        return Ranking(ranked, match.terms, any(last < today.toordinal() for _, last in periods))

    def _in_context(self, scores: Scores) -> Scores:
        leaders = np.maximum.reduceat(scores, self._starts)
        total: Scores = scores + np.repeat(leaders * _CONVERSATION_SHARE, self._spans)
        # Only a good neighbour counts: a poor one says nothing against a turn.
        gains = np.maximum(scores, 0)
        for distance, share in enumerate(_NEIGHBOUR_SHARES, 1):
            lent, adjacent = gains * share, self._adjacent[distance - 1]
            total[distance:] += lent[:-distance] * adjacent
            total[:-distance] += lent[distance:] * adjacent
        return total

    def _within(self, periods: list[Period], days_after: int) -> NDArray[np.bool_]:
        within = np.zeros(len(self), bool)
        for first, last in periods:
            within |= (self._days >= first) & (self._days <= last + days_after)
        return within

    def _distinct(
        self, scores: Scores, candidates: NDArray[np.intp], limit: int
    ) -> tuple[list[int], list[bool]]:
        places: list[int] = []
        twins: list[bool] = []
        seen: set[int] = set()
        while len(candidates):
            leaders = candidates[best(scores[candidates], 2 * limit)]
            for place, signature in zip(
                leaders.tolist(), self._signatures[leaders].tolist(), strict=True
            ):
                places.append(place)
                twins.append(signature in seen)
                seen.add(signature)
                if len(seen) == limit:
                    return places, twins
            if len(leaders) == len(candidates):
                break
            candidates = candidates[~np.isin(self._signatures[candidates], list(seen))]
        return places, twins


def _columns(turn: Turn) -> tuple[int, int, int, int]:
    session = int.from_bytes(blake2b(turn.session_id.encode(), digest_size=7).digest())
    texts = (turn.session_id, turn.turn_id, turn.input, turn.output)
    size = _TURN_BYTES + sum(text.__sizeof__() for text in texts)
    return session, int(turn.occurred_at.timestamp() * 1e6), turn.occurred_at.toordinal(), size
