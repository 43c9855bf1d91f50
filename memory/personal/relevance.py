"""Whether a memory bears on a question at all. Rank cannot say: something always ranks first."""

from memory.fusion import Scores
from memory.personal.corpus import Match

RELEVANT = 0.33

_COVERAGE_WEIGHT = 0.3
_LEXICAL_ONLY_WEIGHT = 1.6
_LAST_LATIN_LETTER = "\u024f"


def is_latin(text: str) -> bool:
    if text.isascii():
        return True
    letters = [sign for sign in text[:200] if sign.isalpha()]
    return 2 * sum(letter <= _LAST_LATIN_LETTER for letter in letters) >= len(letters)


def relevance(match: Match, legible: bool) -> Scores:
    """To an encoder that cannot read a script, all texts in it look alike. Then words decide."""
    if not legible:
        return match.coverage * _LEXICAL_ONLY_WEIGHT
    return match.similarity + match.coverage * _COVERAGE_WEIGHT
