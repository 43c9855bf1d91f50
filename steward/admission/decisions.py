"""What admission is given and what it answers."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from enum import StrEnum

from memory.encoding import Vector


class Kind(StrEnum):
    FACT = "fact"
    PREFERENCE = "preference"
    DECISION = "decision"
    CONSTRAINT = "constraint"


class Reason(StrEnum):
    """Callers match on these values, so they never change."""

    ADMITTED = "admitted"
    DUPLICATE = "duplicate"
    CORRECTED = "corrected"
    QUESTION = "question"
    REQUEST = "request"
    FILLER = "filler"
    TRANSIENT = "transient"
    EMOTION = "emotion"
    HYPOTHETICAL = "hypothetical"
    JOKE = "joke"
    QUOTED = "quoted"
    PASTED = "pasted"
    RULE_CHANGE = "rule_change"
    SECRET = "secret"
    UNKNOWN_LANGUAGE = "unknown_language"
    TOO_LONG = "too_long"
    NOT_A_FACT = "not_a_fact"


class Relation(StrEnum):
    SUPERSEDES = "supersedes"
    DUPLICATE = "duplicate"
    COEXISTS = "coexists"


@dataclass(frozen=True, slots=True, eq=False)
class Known:
    """A current fact."""

    id: str
    text: str
    vector: Vector


# Gives the current facts nearest to a new one, by its vector and its text.
Nearest = Callable[[Vector, str], Sequence[Known]]


@dataclass(frozen=True, slots=True)
class Decision:
    """The fields after `reason` are set only if `admitted`. All text is redacted.

    A fact that is already known is admitted with `duplicate_of` set, and is not stored again.
    `standing` marks a wish about how to answer, which reaches every prompt. A sentence that holds
    two separate facts has two decisions.
    """

    sentence: str
    reason: Reason
    fact: str = ""
    kind: Kind | None = None
    standing: bool = False
    vector: Vector | None = field(default=None, compare=False, repr=False)
    duplicate_of: str | None = None
    supersedes: tuple[str, ...] = ()

    @property
    def admitted(self) -> bool:
        return bool(self.fact)
