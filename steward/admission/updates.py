"""What a new statement does to an older one."""

from memory.encoding import Vector
from memory.lexical import terms, words
from steward.admission.decisions import Relation


def relate(old_text: str, new_text: str, old_vector: Vector, new_vector: Vector) -> Relation:
    """Pure and quick, so it can run inside a write transaction."""
    if words(old_text) == words(new_text):
        return Relation.DUPLICATE
    if "now" in words(new_text) and len({*terms(old_text)} & {*terms(new_text)}) > 0:
        return Relation.SUPERSEDES if old_vector @ new_vector > 0.6 else Relation.COEXISTS
    return Relation.COEXISTS
