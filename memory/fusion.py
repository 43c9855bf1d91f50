"""Hybrid search, once for docs and memories: BM25, score fusion and a stable order."""

import numpy as np
from numpy.typing import NDArray

Scores = NDArray[np.float32]

_K1 = 1.2
_B = 0.75


def rarity(documents: int, containing: int) -> float:
    """BM25's inverse document frequency, in the form that is never negative."""
    return float(np.log1p((documents - containing + 0.5) / (containing + 0.5)))


def saturation(counts: Scores, lengths: Scores, mean_length: float) -> Scores:
    """BM25's weight of a term that occurs `counts` times in texts of `lengths` terms."""
    damping = _K1 * (1 - _B + _B * lengths / max(mean_length, 1))
    return (counts * (_K1 + 1) / (counts + damping)).astype(np.float32, copy=False)


def standardised(scores: Scores) -> Scores:
    centred: Scores = scores - scores.sum() / max(len(scores), 1)
    spread = float(centred @ centred / max(len(scores), 1)) ** 0.5
    return (centred / spread if spread > 1e-6 else centred * 0).astype(np.float32, copy=False)


def fuse(dense: Scores, lexical: Scores, dense_share: float = 0.5) -> Scores:
    """Scores, not ranks, so that one leg's clear winner is not levelled with its runner-up."""
    return standardised(dense) * dense_share + standardised(lexical) * (1 - dense_share)


def best(scores: Scores, limit: int) -> list[int]:
    """Positions of the highest scores. Ties go to the earlier position."""
    cut = np.partition(scores, -limit)[-limit] if len(scores) > limit else -np.inf
    leaders = np.flatnonzero(scores >= cut)
    order: list[int] = leaders[np.argsort(-scores[leaders], kind="stable")[:limit]].tolist()
    return order
