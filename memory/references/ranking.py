"""From the two legs of a search to the passages that are relevant, best first."""

import math

import numpy as np

from memory import fusion
from memory.vectors import Scored

CANDIDATES = 32

_DENSE_SHARE = 0.6
_NEIGHBOUR_SHARE = 0.25
# A passage's evidence is its cosine, plus this much if it has all the query's terms.
_TERMS_WORTH = 0.5
# Added to the query's length, so that one shared word does not make "can you help?" relevant.
_DOUBT_TERMS = 2
# The best passage's least evidence, when the turn itself says that it is about these docs.
_NAMED_FLOOR = 0.2
# Any other passage needs this share of the best's evidence: a clear answer has little company.
_SHARE_OF_BEST = 0.45


def floor(chunks: int, named: bool) -> float:
    """The evidence that the best passage needs. `named` says that the turn names the product.

    The more chunks there are, the closer the best of them comes to any text by chance.
    """
    return _NAMED_FLOOR if named else max(0.3, 0.1 + 0.09 * math.log10(chunks))


def ranked(
    dense: Scored, lexical: Scored, terms: int, chunks: int, least: float
) -> list[tuple[int, float]]:
    """Point ids with a falling relevance from 1 to 0, or none if no evidence reaches `least`."""
    ids = sorted(_above_the_cut(dense) | _above_the_cut(lexical) or dict(dense))
    cosines, words = _scores(dense, ids), _scores(lexical, ids)
    coverage = words / ((terms + _DOUBT_TERMS) * fusion.rarity(chunks, 1))
    evidence: list[float] = (cosines + _TERMS_WORTH * coverage).tolist()
    if (strongest := max(evidence, default=0)) < least:
        return []
    order = fusion.best(_in_context(fusion.fuse(cosines, words, _DENSE_SHARE), ids), len(ids))
    needed = _SHARE_OF_BEST * min(strongest, 1.0)
    related = [ids[position] for position in order if evidence[position] >= needed]
    # Fused scores order one search's passages, but say nothing that another's can be held against.
    relevances = (min(strength, 1.0) for strength in sorted(evidence, reverse=True))
    return list(zip(related, relevances, strict=False))


def _in_context(scores: fusion.Scores, ids: list[int]) -> fusion.Scores:
    """Ids follow the reading order, and an answer often stands next to the best match."""
    above = dict(zip(ids, (scores - scores.min()).tolist(), strict=True))
    beside = [max(above.get(point - 1, 0.0), above.get(point + 1, 0.0)) for point in ids]
    shared: fusion.Scores = np.array(beside, np.float32) * np.float32(_NEIGHBOUR_SHARE)
    return scores + shared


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
