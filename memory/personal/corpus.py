"""One owner's texts of one kind, searched exactly. A corpus never changes: updating copies it."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache

import numpy as np
from numpy.typing import NDArray

from memory.fusion import Scores, rarity, saturation
from memory.personal.features import (
    MAX_COUNT,
    POSTING,
    ROW_SHIFT,
    TERM_SHIFT,
    Features,
    quantised,
    term_key,
)
from memory.query import Query

# A serial number, which rises and is never reused, and what is stored under it.
type Row[T] = tuple[int, T, Features]

_ROW_MASK = (1 << TERM_SHIFT - ROW_SHIFT) - 1
_TERM_SPAN = np.array([0, (1 << TERM_SHIFT) - 1], POSTING)
# As many vectors as fit the processor's cache once they are widened.
_BLOCK = 256
_MAX_TELLING = 24

_rarity = lru_cache(4_096)(rarity)


@dataclass(frozen=True, slots=True)
class Changes[T]:
    """Rows written since some revision, by serial. `total` counts all that the owner has now."""

    revision: int
    total: int
    rows: Sequence[Row[T]]


@dataclass(frozen=True, slots=True)
class Match:
    """By row. `coverage` is the share of the query's terms, by rarity, that a text has."""

    similarity: Scores
    bm25: Scores
    coverage: Scores
    # The most telling of the query's terms that occur at all: rarest, then longest, first.
    terms: list[str]


class Corpus[T]:
    """Rows stand in serial order, so one that was updated equals one that was loaded whole."""

    def __init__(self) -> None:
        self.entries: list[T] = []
        self.serials = np.zeros(0, np.int64)
        self.signatures = np.zeros(0, np.int64)
        self._vectors = np.zeros((0, 0), np.int8)
        self._norms = np.zeros(0, np.float32)
        self.lengths = np.zeros(0, np.float32)
        self._postings = np.zeros(0, POSTING)
        self._mean_length = 0.0

    def __len__(self) -> int:
        return len(self.entries)

    @property
    def array_bytes(self) -> int:
        return self._vectors.nbytes + self._postings.nbytes + 32 * len(self)

    def updated(self, rows: Sequence[Row[T]]) -> tuple[Corpus[T], NDArray[np.intp]]:
        """With these rows added, or put in place of those of their serials; and where they went."""
        if not rows:
            return self, np.zeros(0, np.intp)
        serials = np.array([row[0] for row in rows], np.int64)
        features = [row[2] for row in rows]
        places = np.searchsorted(self.serials, serials)
        fresh = places == len(self)
        places[fresh] += np.arange(fresh.sum())

        new: Corpus[T] = Corpus()
        new.entries = self.entries + [row[1] for row in rows[len(rows) - int(fresh.sum()) :]]
        for place, row in zip(places[~fresh], rows, strict=False):
            new.entries[place] = row[1]
        new.serials = placed(self.serials, places, serials)
        new.signatures = placed(self.signatures, places, np.array([f.signature for f in features]))

        packed = b"".join(f.vector for f in features)
        vectors = np.frombuffer(packed, np.int8).reshape(len(rows), -1)
        squares = np.einsum("ij,ij->i", vectors, vectors, dtype=np.int32)
        new._vectors = placed(self._vectors, places, vectors)
        new._norms = placed(self._norms, places, np.sqrt(squares).astype(np.float32))

        postings = np.frombuffer(b"".join(f.terms for f in features), POSTING)
        owners = np.repeat(np.arange(len(rows)), [len(f.terms) // 8 for f in features])
        lengths = np.bincount(owners, (postings & MAX_COUNT).astype(float), len(rows))
        new.lengths = placed(self.lengths, places, lengths.astype(np.float32))
        new._mean_length = float(new.lengths.mean(dtype=float))
        postings = np.sort(postings | places[owners].astype(POSTING) << ROW_SHIFT)
        kept = self._postings
        if not fresh.all():
            kept = kept[~np.isin(_rows(kept), places[~fresh])]
        new._postings = np.insert(kept, kept.searchsorted(postings), postings)
        return new, places

    def match(self, query: Query) -> Match:
        terms, bounds, wide, norm = _probe(query)
        spans = self._postings.searchsorted(bounds).tolist()
        containing = [end - start for start, end in spans]
        similarity = self._similarity(wide, norm)
        if not any(containing):
            nothing = np.zeros(len(self), np.float32)
            return Match(similarity, nothing, nothing, [])

        postings = np.concatenate([self._postings[start:end] for start, end in spans])
        rows = _rows(postings)
        # A term that no text has counts as one that a single text has.
        rarities = [_rarity(len(self), count or 1) for count in containing]
        weights = np.repeat(rarities, containing)
        counts = (postings & MAX_COUNT).astype(np.float32)
        damped = saturation(counts, self.lengths[rows], self._mean_length)
        bm25 = np.bincount(rows, weights * damped, len(self)).astype(np.float32)
        coverage = np.bincount(rows, weights / sum(rarities), len(self)).astype(np.float32)
        telling = sorted((n, -len(t), t) for n, t in zip(containing, terms, strict=True) if n)
        return Match(similarity, bm25, coverage, [term for *_, term in telling[:_MAX_TELLING]])

    def _similarity(self, wide: Scores, norm: np.float32) -> Scores:
        products = np.empty(len(self), np.float32)
        for start in range(0, len(self), _BLOCK):
            block = slice(start, start + _BLOCK)
            np.dot(self._vectors[block].astype(np.float32), wide, out=products[block])
        cosines: Scores = products / (self._norms * norm)
        return cosines

    def has(self, row: int, term: str) -> bool:
        key = term_key(term) | row << ROW_SHIFT
        start, end = self._postings.searchsorted(np.array([key, key + MAX_COUNT + 1], POSTING))
        return bool(end > start)


@lru_cache(1)
def _probe(query: Query) -> tuple[list[str], NDArray[np.uint64], Scores, np.float32]:
    """The query's side of a match, which a turn's facts and past turns share."""
    terms = list(dict.fromkeys(query.terms))
    keys = np.array([term_key(term) for term in terms], POSTING)
    wide = quantised(query.vector).astype(np.float32)
    return terms, keys[:, None] | _TERM_SPAN, wide, np.sqrt(wide @ wide)


def placed[Array: np.generic](
    old: NDArray[Array], places: NDArray[np.intp], values: NDArray[Array]
) -> NDArray[Array]:
    """A copy with `values` at `places`, which ascend and may run on past its end."""
    if not len(values):
        return old
    if not len(old):
        return values
    new = np.empty((max(len(old), int(places[-1]) + 1), *old.shape[1:]), old.dtype)
    new[: len(old)] = old
    new[places] = values
    return new


def _rows(postings: NDArray[np.uint64]) -> NDArray[np.intp]:
    return (postings >> ROW_SHIFT & _ROW_MASK).astype(np.intp)
