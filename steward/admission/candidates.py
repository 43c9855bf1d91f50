"""What the rules of structure leave of a message: the statements that a model may keep."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from memory.credentials.prose import names_a_credential
from memory.redaction import redact
from steward.admission.clauses import Statement, folded, statements
from steward.admission.decisions import Reason
from steward.admission.screening import barred_sentence, is_english, is_transcript
from steward.admission.sentences import Sentence, split_message

MAX_SENTENCES = 64
MAX_STATEMENTS = 3
MAX_DECISIONS = 256

_ABOUT_THE_USER = re.compile(r"\b(?:i|im|ive|we|my|our)\b")
_LEANS = re.compile(
    r"(?:it|its|he|she|they|his|her|their|both|th(?:at|is|ese|ose)(?='s| (?:is|are|was|one)\b))\b"
    r"(?!(?:'s| is)? (?:our|my|company|team) (?:policy|rule|job|practice))"
    r"(?!(?:'s| is) (?:an? )?(?:\w+ )?(?:requirement|rule|essential|mandatory) (?:that|for))"
)
_THING = re.compile(
    r"\b(?:my|our|the) (?:(?!(?:in|on|at|to|for|with|and|or|is|that|please)\b)[\w-]+\b ?){1,3}",
    re.IGNORECASE,
)


@dataclass(frozen=True, slots=True)
class Candidate:
    """`reason` is given if no statement is kept. `barred` keeps it from every model."""

    sentence: str
    reason: Reason
    statements: tuple[Statement, ...] = ()
    barred: bool = False


def candidates_in(text: str) -> list[Candidate]:
    """One for each sentence, redacted. It takes time in proportion to the text."""
    sentences = split_message(redact(text))
    if is_transcript(text):
        sentences = [Sentence(sentence.text, Reason.QUOTED) for sentence in sentences]
    found = [_candidate(sentence) for sentence in _guarded(sentences)]
    # Where there are too many, those that speak of the user go first.
    ranked = sorted(
        (number for number, candidate in enumerate(found) if not candidate.barred),
        key=lambda n: (
            not found[n].statements,
            not _ABOUT_THE_USER.search(folded(found[n].sentence)),
        ),
    )
    judged = set(ranked[:MAX_SENTENCES])
    return [
        candidate
        if candidate.barred or number in judged
        else Candidate(candidate.sentence, Reason.TOO_LONG, barred=True)
        for number, candidate in enumerate(found)
        if number in judged or number < MAX_DECISIONS - MAX_SENTENCES
    ]


def _guarded(sentences: list[Sentence]) -> Iterator[Sentence]:
    """Bars "It's the name of my first school" after a sentence about a password."""
    before = ""
    for sentence in sentences:
        tells = (
            not sentence.barred and leans_on_another(sentence.text) and names_a_credential(before)
        )
        yield Sentence(sentence.text, Reason.SECRET) if tells else sentence
        before = before if tells else sentence.text


def _candidate(sentence: Sentence) -> Candidate:
    if reason := sentence.barred or barred_sentence(sentence.text):
        return Candidate(sentence.text, reason, barred=True)
    stated, otherwise = statements(sentence.text)
    if not is_english(sentence.text):
        return Candidate(sentence.text, Reason.UNKNOWN_LANGUAGE, tuple(stated))
    return Candidate(sentence.text, otherwise, tuple(stated[:MAX_STATEMENTS]))


def leans_on_another(statement: str) -> bool:
    """Whether it opens with a word such as "it" or "she", and so means nothing alone."""
    return bool(_LEANS.match(folded(statement))) and not statement.startswith("IT ")


def only_thing_in(sentence: str) -> str:
    """ "the billing service" in "Can you look at the billing service?", if it names no other."""
    things = _THING.findall(sentence)
    return things[0].strip() if len(things) == 1 else ""
