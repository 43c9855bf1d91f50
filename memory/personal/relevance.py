"""Whether a memory bears on a question at all. Rank cannot say: something always ranks first."""

import re
from dataclasses import dataclass

from memory.fusion import Scores
from memory.personal.corpus import Match
from memory.query import Query

# "Which city am I in?" needs less likeness to a memory than "How many people live in Canada?".
_PERSONAL_BAR = 0.28
_GENERAL_BAR = 0.38
_COVERAGE_WEIGHT = 0.25
_WORDS_ONLY_WEIGHT = 1.7
_LAST_LATIN_LETTER = "\u024f"
# The "I" of "how do I" is anybody.
_PERSONAL = re.compile(
    r"\b(?:my|mine|our|ours|we|about me|remind me|remember|(?<!how )(?:do|can|should) i"
    r"|(?:am|did|was|have|had) i|i (?:told|said|mentioned))\b"
)


@dataclass(frozen=True, slots=True)
class Standard:
    """How one question judges memories. Those whose relevance reaches `bar` bear on it."""

    bar: float
    legible: bool

    @classmethod
    def of(cls, query: Query, latin_only: bool) -> Standard:
        """`latin_only` says that the encoder cannot read other scripts."""
        personal = _PERSONAL.search(query.excerpt.lower())
        legible = not latin_only or _is_latin(query.excerpt)
        return cls(_PERSONAL_BAR if personal else _GENERAL_BAR, legible)

    def relevance(self, match: Match) -> Scores:
        # To an encoder that cannot read a script, all texts in it look alike. Then words decide.
        if not self.legible:
            return match.coverage * _WORDS_ONLY_WEIGHT
        return match.similarity + match.coverage * _COVERAGE_WEIGHT


def _is_latin(text: str) -> bool:
    if text.isascii():
        return True
    letters = [sign for sign in text[:200] if sign.isalpha()]
    return 2 * sum(letter <= _LAST_LATIN_LETTER for letter in letters) >= len(letters)
