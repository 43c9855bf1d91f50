"""A text as words, numbers, quotations and signs, and whether one of them can be a cue's value."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from memory.credentials.cues import PASSWORD, PHRASE, Kind, Place
from memory.credentials.looks import MASK, Look, look_of, word_set

_PIECE = re.compile(
    r"""(?<!\w)(?:\\?"(?P<a>[^"\n]{1,200}?)\\?"|'(?P<b>[^'\n]{1,200})'|\*\*(?P<c>[^*\n]{1,200})\*\*
          |[`“‘](?P<d>[^`”’\n]{1,200})[`”’])(?!\w)
      | (?P<number>[#*]?(?:[A-Z]{2}\d\d(?:\ [A-Z]{4})?\ |[A-Z]{2}\ (?=\d\d\ ))?
          \d++(?:[ -]\d++){0,12}(?:\ [A-D]\b)?[#*]?)(?![\w@$%&^+-]|[.,:/!]\w)
      | -+>|=>|[.,;:?!=\n()&|–—→]
      | [^\W\d]++(?=[:=]|[!?]++(?:\s|$))
      | (?:[^\s"'`.,;:&()}?—]|[.,;:&()?'](?=[^\s"'`.,;:)}])(?!\w{1,30}=))++""",
    re.VERBOSE,
)
_BELONGS = word_set("for on in at of from into my our")
_LABELS = word_set(
    """port line ticket issue pr error status version commit hash sha id build order room floor
    page since until every after than about expires exp expiry rfc branch host uuid digest
    user username ssid called named network invoice flight model flat unit"""
)
_UNITS = re.compile(
    r"(?i)ms|(?:sec|min|hour|day|week|month|year|user|char|digit|bit|byte|time|token|request|row"
    r"|iteration|round|attempt|people|dollar|euro|pound|error|word|line|point|mile)\w*|[kmg]b"
)
_YEAR = re.compile(r"(?:19|20)\d\d(?:-\d\d-\d\d)?")
_DATE = re.compile(r"20\d\d-[01]\d-[0-3]\d")


@dataclass(slots=True)
class Piece:
    text: str
    start: int
    end: int
    form: str | None

    @property
    def quoted(self) -> bool:
        return self.form not in (None, "number")


def pieces_in(text: str, start: int, end: int) -> Iterator[Piece]:
    for found in _PIECE.finditer(text, start, end):
        form = found.lastgroup
        yield Piece(found[form or 0], *found.span(form or 0), form)


def fits(piece: Piece, kind: Kind, place: Place, before: str, after: str) -> bool:
    """`before` and `after` are the pieces on either side, in lower case."""
    if place is Place.NEAR and before in _LABELS:
        return False
    if piece.form == "number":
        digits = sum(map(str.isdigit, piece.text))
        if kind.numbers is None or place > kind.numbers or _UNITS.fullmatch(after):
            return False
        if _DATE.fullmatch(piece.text) and kind is not PASSWORD:
            return False
        if place is Place.NEAR:
            return digits > 3 and not _YEAR.fullmatch(piece.text)
        return digits >= kind.digits
    needed = kind.needs[place]
    if piece.quoted and " " in piece.text:
        return MASK not in piece.text and place < Place.NEAR and kind in (PHRASE, PASSWORD)
    look = look_of(piece.text)
    if piece.quoted and look and place < Place.NEAR:
        return look >= needed or kind.needs[Place.NAMED] is Look.WORD
    if place is Place.NEAR and before in _BELONGS:
        return look is Look.SCRAMBLED
    return look >= needed
