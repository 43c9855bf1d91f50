"""The local heads: calibrated probabilities of mode and intent, with no call to anyone."""

from operator import itemgetter
from pathlib import Path

from memory.encoding import Encoder
from memory.query import Query
from memory.verdict import Intent, Mode, Reading, VerdictSource
from steward.classification.features import turn_features
from steward.heads import Head, buckets_of, load_head

type Ranking[Label] = tuple[tuple[Label, float], ...]

MODE_HEAD = "mode"
INTENT_HEAD = "intent"
# Below these, the likeliest mode is only a guess. A wrong `implementation` costs the most.
_SURE = 0.4
_SURE_OF_IMPLEMENTATION = 0.5


def safe_mode(mode: Mode, confidence: float) -> Mode:
    """When unsure, the mode is `engineering`."""
    needed = _SURE_OF_IMPLEMENTATION if mode is Mode.IMPLEMENTATION else _SURE
    return mode if confidence >= needed else Mode.ENGINEERING


class LocalModel:
    def __init__(self, data_dir: Path, encoder: Encoder) -> None:
        self._modes = load_head(MODE_HEAD, data_dir, encoder)
        self._intents = load_head(INTENT_HEAD, data_dir, encoder)

    def rank(self, query: Query) -> tuple[Ranking[Mode], Ranking[Intent]]:
        buckets = buckets_of(turn_features(query.excerpt))

        def ranked[Label: (Mode, Intent)](kind: type[Label], head: Head) -> Ranking[Label]:
            shares = head.weigh(query.vector, buckets).tolist()
            pairs = zip(map(kind, head.labels), shares, strict=True)
            return tuple(sorted(pairs, key=itemgetter(1), reverse=True))

        return ranked(Mode, self._modes), ranked(Intent, self._intents)


def local_reading(modes: Ranking[Mode], intents: Ranking[Intent]) -> Reading:
    """The confidence is the probability of the mode that is returned."""
    mode = safe_mode(*modes[0])
    return Reading(mode, intents[0][0], dict(modes)[mode], VerdictSource.LOCAL)
