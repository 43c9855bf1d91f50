"""The local head: calibrated probabilities of mode and intent, with no call to anyone."""

from operator import itemgetter
from typing import TypeVar

import numpy as np

from memory.query import Query
from memory.verdict import Intent, Mode, Reading, VerdictSource
from steward.classification.features import turn_features
from steward.heads import Head, Probabilities

Label = TypeVar("Label", Mode, Intent)
Ranking = tuple[tuple[Label, float], ...]

HEAD_NAME = "turns"
# Below these, the likeliest mode is only a guess. A wrong `implementation` costs the most.
_SURE = 0.4
_SURE_OF_IMPLEMENTATION = 0.5

_MODES, _INTENTS = tuple(Mode), tuple(Intent)


def joint_label(mode: Mode, intent: Intent) -> str:
    return f"{mode} {intent}"


def safe_mode(mode: Mode, confidence: float) -> Mode:
    """When unsure, the mode is `engineering`."""
    needed = _SURE_OF_IMPLEMENTATION if mode is Mode.IMPLEMENTATION else _SURE
    return mode if confidence >= needed else Mode.ENGINEERING


class LocalModel:
    """The head tells pairs of mode and intent apart. Summing over pairs gives each alone."""

    def __init__(self, head: Head) -> None:
        self._head = head
        self._sums = np.array(
            [[part in label.split() for part in (*_MODES, *_INTENTS)] for label in head.labels],
            np.float32,
        )

    def rank(self, query: Query) -> tuple[Ranking[Mode], Ranking[Intent]]:
        return self.rankings(self._head.predict(query.vector, turn_features(query.excerpt)))

    def rankings(self, pairs: Probabilities) -> tuple[Ranking[Mode], Ranking[Intent]]:
        shares = np.minimum(pairs @ self._sums, 1).tolist()
        return _ranked(_MODES, shares[: len(_MODES)]), _ranked(_INTENTS, shares[len(_MODES) :])


def local_reading(modes: Ranking[Mode], intents: Ranking[Intent]) -> Reading:
    """The confidence is the probability of the mode that is returned."""
    mode = safe_mode(*modes[0])
    return Reading(mode, intents[0][0], dict(modes)[mode], VerdictSource.LOCAL)


def _ranked(labels: tuple[Label, ...], shares: list[float]) -> Ranking[Label]:
    return tuple(sorted(zip(labels, shares, strict=True), key=itemgetter(1), reverse=True))
