"""What a new statement does to an older one. When unsure, both stay."""

from memory.encoding import Vector
from memory.lexical import words
from steward.admission import guards
from steward.admission.comparison import Comparison
from steward.admission.decisions import Known, Relation
from steward.admission.reading import Reading
from steward.admission.sentences import MAX_SENTENCE_CHARACTERS
from steward.heads import Head

UPDATES_HEAD = "updates"
# On known statements held out of training, about 2% of hard coexisting pairs score higher.
REPLACE_ABOVE = 0.75
RESTATE_ABOVE = 0.85

_LONGEST = 2 * MAX_SENTENCE_CHARACTERS


class UpdateModel:
    def __init__(self, head: Head) -> None:
        self._head = head

    def relate(self, old: Known, text: str, vector: Vector) -> Relation:
        """Pure and quick, so it can run inside a write transaction."""
        pair = compared(old, text, vector)
        if words(old.text) == words(text) and pair.old.reading.signs == pair.new.reading.signs:
            return Relation.DUPLICATE
        may_replace = guards.may_replace(pair) and guards.is_wholly_at_stake(pair)
        may_restate = guards.may_restate(pair)
        if not (may_replace or may_restate) or max(len(old.text), len(text)) > _LONGEST:
            return Relation.COEXISTS
        if may_replace and pair.names_another_home():
            return Relation.SUPERSEDES
        shares = self._head.predict(old.vector * vector, pair.features())
        share = dict(zip(self._head.labels, shares, strict=True))
        if may_replace and share[Relation.SUPERSEDES] > REPLACE_ABOVE:
            return Relation.SUPERSEDES
        if may_restate and share[Relation.DUPLICATE] > RESTATE_ABOVE:
            return Relation.DUPLICATE
        return Relation.COEXISTS


def compared(old: Known, text: str, vector: Vector) -> Comparison:
    return Comparison(
        Reading(old.text[:_LONGEST]), Reading(text[:_LONGEST]), float(old.vector @ vector)
    )
