"""Credentials that a sentence hands over, in any order of words.

Each piece of text near a cue is weighed once: the surer the cue and the more pointed the place,
the less it has to look like a secret.
"""

import re
from collections.abc import Iterator

from memory.credentials.cues import (
    CODE,
    KEY,
    LOGIN,
    PASSWORD,
    PHRASE,
    STRONGEST_FIRST,
    TOPIC,
    VAGUE,
    Cue,
    Kind,
    Place,
    cues_in,
)
from memory.credentials.looks import GRAMMAR, MASK, Look, Span, look_of, word_set
from memory.credentials.pieces import Piece, fits, pieces_in

REACH = 300

_SENTENCE_END = re.compile(r"[.?]\s|!\s(?![a-z])|\n")
_ENDS = frozenset(".?!\n")
_PAUSES = _ENDS | {",", ";", ")", "(", "-", "–", "—", "|", ""}


_IS = word_set("is are was be 's s : = -> --> => → reads remains ist lautet es est é")
_RESTATES = word_set("it's its it’s they're")
_ENTERS = word_set("use using try with enter type typing dial punch press")
_OFFERS = _IS | _RESTATES | _ENTERS | word_set("to as - – — ( / here's")
_ASIDES = word_set("now still just simply literally actually currently always set been probably **")
_CHANGES = re.compile(r"(?i)\b(?:(?:re)?set|chang|updat|switch|rotat|default)")
_NEW_CLAUSE = word_set("and but so because if when while , ; ) how why what whether")
_DIGIT = "(?:zero|oh|one|two|three|four|five|six|seven|eight|nine)"
_SPOKEN_DIGITS = re.compile(rf"{_DIGIT}(?:[ ,-]{{1,2}}{_DIGIT}\b){{2,15}}", re.IGNORECASE)
# "My password is, sadly, X", "The password, if you need it, is X", "The password? X."
_INTERRUPTED = re.compile(
    r" is(?:, [a-z' ]{1,30},|\.{3}|…) |,[^.\n]{1,100}, (?:is|was) |\? (?=\w+\.?$)"
)
_VARIABLES = word_set("password token secret key auth")
_POINTS_BACK = re.compile(r"(?i)\b(?:that|this|it|those|which)(?:['’]?s| is| was| are)\b")
_IS_THE = re.compile(
    r"(?i)[\"'`”]? (?:(?:is|(?:in )?as|was|for) (?:my|the|our|your)|(?:[ai]s )?an?)"
    r" (?:[\w-]+ ){0,3}"
)
_MAY_HOLD_A_VALUE = re.compile(
    r"""[\d"'`“‘@#$%^&*+]|\w[-A-Z]| (?:is|as|was) (?:my|the|y?our|an?) """
)
_IS_A = re.compile(" [ai]s an? ")
_PARTNER = re.compile(r"[\w.@+-]{1,60}[:/](?=[^/:]+$)")
_CLAUSE = re.compile(r"[^\W\d_]+(?: [^\W\d_]+){2,23}(?= *(?:[.,;!\n]|$))")
_WORD_LIST = re.compile(
    r"(?:\d\d?[.)] ?)?[a-z]{3,8}(?:[,\s]{1,3}(?:\d\d?[.)] ?)?[a-z]{3,8}\b){5,23}"
)
_PREDICATES = word_set("as in on at not too kept written a an something what that very so with")
_OBJECTS = word_set("the your a an my our me")
_AFTER_A_USER = re.compile(
    r"(?i)\b(?:user(?:name)?|login|ssh|wi-?fi|network|ssid|email|account)\b"
    r".*(?:[,;]| and| with) p\w+ $"
)
_DESCRIBES = ("ing", "ly", "ble")


def handed_over(text: str) -> Iterator[Span]:
    cues = list(cues_in(text))
    for cue, limit in zip(cues, [0, *(cue.end for cue in cues)], strict=False):
        yield from _before(text, cue, max(limit, cue.start - REACH))
    cues.reverse()
    while cues:
        yield from _Reading(text, cues.pop(), cues).values()


def names_a_credential(text: str) -> bool:
    """Whether a password, code or key is spoken of, rather than a "password policy"."""
    return any(cue.kind not in (TOPIC, VAGUE, LOGIN) for cue in cues_in(text))


def _one_case(word: str) -> bool:
    return word.islower() or word.isupper()


def _before(text: str, cue: Cue, limit: int) -> Iterator[Span]:
    """ "hunter2 is my password", and "Use hunter2. That's the password." """
    if not _MAY_HOLD_A_VALUE.search(text, limit, cue.start):
        return
    starts = [limit, limit, *(end.end() for end in _SENTENCE_END.finditer(text, limit, cue.start))]
    points_back = _POINTS_BACK.search(text, starts[-1], cue.start)
    start = starts[-2] if points_back and cue.kind is not TOPIC else starts[-1]
    pieces = list(pieces_in(text, start, cue.start))
    lower = ["", *(piece.text.lower() for piece in pieces), ""]
    for before, piece, after in zip(lower, pieces, lower[2:], strict=False):
        # A piece that touches the cue is part of its name, and one at the limit may be cut.
        if piece.text in GRAMMAR or piece.end == cue.start or piece.start == limit > 0:
            continue
        named = _IS_THE.fullmatch(text, piece.end, cue.start) is not None
        if named and not piece.quoted and piece.text.isalpha():
            said = after in ("is", "as", "was") and (before in _PAUSES or before == "use")
            named = said and cue.kind is PASSWORD and not _IS_A.match(text, piece.end)
        if piece.form == "number" and not (named or points_back or before in _ENTERS):
            continue
        if fits(piece, cue.kind, Place.NAMED if named else Place.NEAR, before, after):
            yield piece.start, piece.end


class _Reading:
    """From a cue to the end of its sentence, and through the next if that brought no value."""

    def __init__(self, text: str, cue: Cue, later: list[Cue]) -> None:
        self._text = text
        self._later = later
        self._cue = cue
        self._kind = cue.kind
        self._same_clause = True
        self._found = False
        self._sentences = 0
        self.read_to = cue.end

    def values(self) -> Iterator[Span]:
        pieces = pieces_in(self._text, self._cue.end, len(self._text))
        before = earlier = ""
        piece = next(pieces, None)
        while piece and piece.start < self._cue.end + REACH:
            following = next(pieces, None)
            lower = piece.text.lower()
            after = following.text.lower() if following else ""
            if lower in _ENDS:
                if self._leaves_sentence(before):
                    return
                lower = before if before in _OFFERS else "."
            elif piece.start < self.read_to:
                pass
            elif lower.endswith(MASK.lower()):
                self._found = True
            elif lower not in GRAMMAR or lower in ("one", "i", "my") or self._kind is PHRASE:
                place = self._place(piece, earlier, before, after)
                if span := self._value(piece, place, earlier, before, after):
                    self._found, self._same_clause, self.read_to = True, False, span[1]
                    yield span
            self.read_to = max(self.read_to, piece.end)
            self._same_clause &= lower not in _NEW_CLAUSE and before != "="
            if self._passes_a_cue():
                lower = ""
            elif self._found and after in ("=", ":"):
                return  # The next setting has a name of its own.
            if lower not in _ASIDES:
                earlier, before = before, lower
            piece = following

    def _leaves_sentence(self, before: str) -> bool:
        if before == "." or (before in _OFFERS and not self._found):
            return False
        self._sentences += 1
        self._same_clause = False
        listing = self._kind is CODE and self._text[self.read_to : self.read_to + 1] == "\n"
        return (self._found and not listing) or self._sentences > (12 if self._found else 2)

    def _passes_a_cue(self) -> bool:
        passed = False
        while self._later and self._later[-1].end <= self.read_to:
            cue = self._later.pop()
            passed = cue.end == self.read_to
            fresh = self._found or self._sentences or not self._same_clause
            if fresh or STRONGEST_FIRST.index(cue.kind) < STRONGEST_FIRST.index(self._kind):
                if cue.kind is TOPIC and not self._found:
                    continue
                self._kind = cue.kind
            self._cue, self._same_clause, self._found, self._sentences = cue, True, False, 0
        return passed

    def _place(self, piece: Piece, earlier: str, before: str, after: str) -> Place:
        if self._same_clause and (before in _IS or before in ("", "-", "–", "—")):
            return Place.NAMED
        if self._same_clause and before == "to":
            changed = _CHANGES.search(self._text, max(0, self._cue.start - 40), self._cue.end + 16)
            return Place.NAMED if changed else Place.OFFERED
        alone = before == "." and after in _ENDS | {""}
        restated = before in _RESTATES or (before == "is" and earlier in ("it", "which"))
        if (before, earlier) == ("is", "one") or self._resumes_at(piece):
            return Place.NAMED
        if not self._found and (restated or (before == ":" and after in _ENDS | {""})):
            return Place.NAMED
        if not self._found and alone and self._text[piece.start - 1] == "\n":
            return Place.NAMED if piece.text.islower() and after != "." else Place.OFFERED
        return Place.OFFERED if alone or before in _OFFERS else Place.NEAR

    def _resumes_at(self, piece: Piece) -> bool:
        gap = _INTERRUPTED.match(self._text, self._cue.end, piece.end + 2)
        return gap is not None and gap.end() == piece.start

    def _value(
        self, piece: Piece, place: Place, earlier: str, before: str, after: str
    ) -> Span | None:
        kind = self._kind
        if after in ("=", ":") and not any(map(str.isdigit, piece.text)):
            return None
        if self._sentences and place is Place.NEAR and not self._found:
            kind = KEY if kind in (PHRASE, PASSWORD, KEY) else TOPIC
        if kind in (CODE, PASSWORD) and (spoken := _SPOKEN_DIGITS.match(self._text, piece.start)):
            return spoken.span()
        named = place is Place.NAMED and before != ""
        worded = self._kind is PHRASE or (kind is PASSWORD and piece.text.lower() in ("i", "my"))
        if before == "." and not self._found:
            named = piece.text.islower() and piece.text not in GRAMMAR
        if worded and not piece.quoted and (span := self._phrase(piece, named)):
            return span
        if kind in (LOGIN, VAGUE, PASSWORD):
            # The second of a pair is the password, and the first only a user's name.
            if after == "/" and piece.form is None:
                return None
            if before == "/" or (before == ":" and self._text[piece.start - 1] == ":" and earlier):
                kind, place = (kind, place) if kind is VAGUE else (PASSWORD, Place.NAMED)
            elif (
                place < Place.NEAR
                and kind is not VAGUE
                and before != "to"
                and (user := _PARTNER.match(piece.text))
            ):
                rest = piece.text[user.end() :]
                if not rest.isdigit() and look_of(rest) and "." not in rest:
                    return piece.start + user.end(), piece.end
            elif before == "and" and earlier not in GRAMMAR and place is Place.NEAR:
                place = Place.OFFERED
        if piece.form is None and piece.text.isalpha() and _one_case(piece.text[1:]):
            return self._plain_words(piece, kind, place, before, after)
        return (piece.start, piece.end) if fits(piece, kind, place, before, after) else None

    def _plain_words(
        self, piece: Piece, kind: Kind, place: Place, before: str, after: str
    ) -> Span | None:
        """A word, or several, that end the clause. "The password is stored in…" goes on."""
        closes = after in _PAUSES or after in _NEW_CLAUSE
        if not before and not self._text.endswith(("/", ":"), 0, piece.start):
            # "username ann, password sunshine", but not "password reset".
            paired = _AFTER_A_USER.search(self._text, max(0, piece.start - 70), piece.start)
            kind, place = (PASSWORD if paired and (closes or after == "to") else TOPIC), Place.NAMED
        if before == "=" and piece.text in _VARIABLES:
            return None
        if kind.needs[place] > max(Look.WORD, look_of(piece.text)) or (
            after in _OBJECTS and piece.text.islower()
        ):
            return None
        end, count = piece.end, 1
        for more in pieces_in(self._text, end, end + REACH):
            if more.text in _OBJECTS and count == 1:
                continue
            if more.text.lower() in GRAMMAR or not more.text.isalnum():
                break
            end, count = more.end, count + 1
        remark = not look_of(piece.text) or (piece.text.endswith(_DESCRIBES) and not closes)
        participle = count == 2 and after.endswith("ed") and not look_of(after)
        if participle or (remark and (count < 4 or piece.text.endswith("ed"))):
            return None
        return piece.start, end

    def _phrase(self, piece: Piece, named: bool) -> Span | None:
        listed = _WORD_LIST.match(self._text, piece.start)
        if listed and GRAMMAR.isdisjoint(listed[0].replace(",", " ").split()[:6]):
            return listed.span()
        clause = _CLAUSE.match(self._text, piece.start) if named else None
        remark = piece.text.lower() in _PREDICATES or piece.text.endswith("ed")
        return clause.span() if clause and not remark and piece.text not in _OFFERS else None
