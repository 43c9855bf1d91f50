"""From the two legs of a search to the passages that are relevant, best first."""

import numpy as np

from memory import fusion
from memory.vectors import Scored

CANDIDATES = 32

_DENSE_SHARE = 0.5
_WORDS_WORTH = 0.5
_ON_TOPIC = 0.40
_RELATED = 0.25


def ranked(dense: Scored, lexical: Scored, terms: int, chunks: int) -> list[tuple[int, float]]:
    """Point ids with a relevance from 0 to 1. `terms` counts the query's distinct terms."""
    ids = sorted(_above_the_cut(dense) | _above_the_cut(lexical) or dict(dense))
    if not ids:
        return []
    cosines, words = _scores(dense, ids), _scores(lexical, ids)
    # 1 for a passage that has every term of the query, if each is found nowhere else.
    coverage = words / (max(terms, 1) * fusion.rarity(chunks, 1))
    evidence = cosines + _WORDS_WORTH * coverage
    if evidence.max() < _ON_TOPIC:
        return []
    order = fusion.best(fusion.fuse(cosines, words, _DENSE_SHARE), len(ids))
    strengths: list[float] = evidence.tolist()
    return [(ids[n], min(strengths[n], 1.0)) for n in order if strengths[n] >= _RELATED]


def _cut(leg: Scored) -> float:
    """No point that the leg left out scores more than this."""
    return leg[-1][1] if len(leg) >= CANDIDATES else 0.0


def _above_the_cut(leg: Scored) -> set[int]:
    """Which of the points that tie for last place a store returns is chance, so none counts."""
    cut = _cut(leg)
    return {point for point, score in leg if score > cut}


def _scores(leg: Scored, ids: list[int]) -> fusion.Scores:
    known, cut = dict(leg), _cut(leg)
    return np.array([known.get(point, cut) for point in ids], np.float32)
