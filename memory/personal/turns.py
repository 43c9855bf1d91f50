"""A past turn, and how it is shown."""

import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from datetime import datetime

from memory.encoding import Vector
from memory.identity import digest
from memory.query import head_and_tail

GAP = "[…]"
# Of each side of a turn: what an index holds in memory, and what one item shows.
HELD_CHARACTERS = 3_000
SHOWN_CHARACTERS = 700

_LEAD_IN = 200
_MAX_FALSE_STARTS = 200
_ANSWER_WEIGHT = 0.6

# A session id and a turn id.
Origin = tuple[str, str]


@dataclass(frozen=True, slots=True)
class Turn:
    """`cut` means that the middle of a long text is left out here, and is in the records."""

    session_id: str
    turn_id: str
    input: str
    output: str
    occurred_at: datetime
    cut: bool = False
    # Names it in the records and in traces, where the caller's own ids do not belong.
    id: str = ""

    def __post_init__(self) -> None:
        if not self.id:
            object.__setattr__(self, "id", digest(*self.origin))

    @property
    def origin(self) -> Origin:
        return self.session_id, self.turn_id

    @property
    def texts(self) -> list[str]:
        return [text for text in (self.input, self.output) if text]

    def held(self) -> Turn:
        if max(len(self.input), len(self.output)) <= HELD_CHARACTERS:
            return self
        said, answered = (head_and_tail(t, HELD_CHARACTERS) for t in (self.input, self.output))
        return replace(self, input=said, output=answered, cut=True)

    def around(self, terms: Sequence[str]) -> Turn:
        """Each side cut down to the passage with the first of these terms that it has."""
        return replace(self, input=_excerpt(self.input, terms), output=_excerpt(self.output, terms))

    def shown(self, terms: Sequence[str]) -> str:
        """As `around`, with the assistant's words labelled."""
        said = _excerpt(self.input, terms)
        if not self.output:
            return said
        answered = f"Assistant: {_excerpt(self.output, terms)}"
        return f"User: {said}\n{answered}" if said else answered

    def mentions(self, term: str) -> bool:
        return any(_place(text, text.lower(), term) >= 0 for text in self.texts)


def turn_vector(vectors: Sequence[Vector]) -> Vector:
    """One vector from those of `Turn.texts`, in which the user's words count for more."""
    return vectors[0] if len(vectors) == 1 else vectors[0] + _ANSWER_WEIGHT * vectors[1]


def quoting(wordings: Collection[str]) -> re.Pattern[str]:
    """Finds any of these wordings as whole words, whatever their letter case and spacing."""
    cores = {r"\s+".join(map(re.escape, text.strip().rstrip(".!。").split())) for text in wordings}
    longest_first = sorted(cores - {""}, key=lambda core: (-len(core), core)) or ["(?!)"]
    return re.compile(rf"(?<![a-z0-9])(?:{'|'.join(longest_first)})(?![a-z0-9])", re.IGNORECASE)


def _place(text: str, lower: str, term: str) -> int:
    """Where a word with this stem begins, or -1."""
    # A stem is the start of its word, but for the "i" that stands for a final "y".
    stem, place = term.removesuffix("i") or term, -1
    for _ in range(_MAX_FALSE_STARTS):
        place = lower.find(stem, place + 1)
        if place <= 0 or not (stem.isascii() and lower[place - 1].isalnum()):
            break
        if text[place : place + 1].isupper():
            break
    return place


def _excerpt(text: str, terms: Sequence[str]) -> str:
    if len(text) <= SHOWN_CHARACTERS + 2 * len(f"{GAP} "):
        return text
    lower = text.lower()
    found = next((place for term in terms if (place := _place(text, lower, term)) >= 0), 0)
    start = max(0, min(found - _LEAD_IN, len(text) - SHOWN_CHARACTERS))
    end = start + SHOWN_CHARACTERS
    if start:
        start = text.find(" ", start, start + 30) + 1 or start
    if end < len(text) and (space := text.rfind(" ", end - 30, end)) > 0:
        end = space
    return f"{GAP + ' ' if start else ''}{text[start:end]}{' ' + GAP if end < len(text) else ''}"
