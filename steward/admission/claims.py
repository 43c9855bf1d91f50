"""A statement as claims: who or what it is about, which attribute, and which value."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import lru_cache

from memory import lexical
from steward.admission import vocabulary as known
from steward.admission.paraphrases import as_attribute, in_common_words
from steward.admission.wording import spelled_out

Terms = frozenset[str]

_VERBS = (
    known.LINKING_VERBS
    | known.CHANGING_VERBS
    | known.ENDING_VERBS
    | known.OPEN_VERBS
    | known.OTHER_VERBS
)
_PHRASES = {*known.KIND_OF, *known.SAME_AS, *known.CHANGE_WORDS, *known.ADDING_WORDS}
_SILENT = known.IDLE_WORDS | known.PREPOSITIONS | known.CHANGE_WORDS | known.ADDING_WORDS
_NEGATIONS = frozenset({"not", "no", "never", "no_longer"})
_BETWEEN_VERBS = frozenset({"always", "only", "really", "mostly", "usually", "still", "all"})
_DETERMINERS = frozenset({"a", "an", "the", "my", "our", "'s", "each", "every"})
_CLAUSE_END = re.compile(r" [,;:] (?:(?:and|but|so) )?| (?:and|but|so) ", re.IGNORECASE)
_ASIDE = re.compile(
    r"(?:mostly|mainly|usually|especially|which|out of|have been)\b|it is [a-z]+$", re.IGNORECASE
)
_WHY = re.compile(
    r" (?:because|since|after(?! \d)|due to|to save) [^,;]*|^(?:with|after|since|because) [^,;]*?"
    r"(?: , | (?=my |our |we |i ))",
    re.IGNORECASE,
)
_FORMER = re.compile(
    r"\b(?:(?:instead of|rather than|no more) (?P<a>.+?)(?= for |$)|from (?P<b>.+?)(?= to )"
    r"|(?<=replaced )(?P<c>.+?) with|(?:(?<=swapped )|(?<=traded ))(?P<d>.+?)(?: in)? for)",
    re.IGNORECASE,
)
_NUMBER = re.compile(r"v?(\d[\d.,:/]*)(k|m|st|nd|rd|th|[a-z]*)")
_PAST = re.compile(
    r"\b(?:used to|was|were|had|grew up|born|worked|lived|studied|previously|originally|formerly)\b"
)


@dataclass(frozen=True, slots=True)
class Word:
    """`kind` is set for a value of a known kind. `modifies` is the term that follows at once."""

    term: str
    kind: str
    named: bool
    modifies: str


@dataclass(frozen=True, slots=True)
class Claim:
    """ "The API | runs | on | port 80 | in staging" is subject, verb, link, value and scope."""

    speaker: str
    subject: tuple[Word, ...]
    verb: str
    link: str
    value: tuple[Word, ...]
    scope: tuple[Word, ...]
    former: tuple[Word, ...]
    negated: bool
    ended: bool
    changed: bool
    adds: bool
    past: bool
    indefinite: bool
    # The terms after "for", and those of an aside such as ", mostly out of habit".
    purpose: Terms
    aside: Terms = frozenset()

    @property
    def terms(self) -> Terms:
        return terms_of(self.words) | {self.verb} - {""}

    @property
    def denies(self) -> bool:
        return self.negated or self.ended

    @property
    def open_ended(self) -> bool:
        return self.verb in _stems(known.OPEN_VERBS)

    @property
    def words(self) -> tuple[Word, ...]:
        return (*self.subject, *self.value, *self.scope)


def terms_of(words: tuple[Word, ...]) -> Terms:
    return frozenset(word.term for word in words)


def kind_names(words: tuple[Word, ...]) -> Terms:
    """Terms that add nothing to these words, as "editor" to "Vim" or "car" to "Volvo"."""
    return frozenset(
        stem(name) for word in words for name in known.NAMES_OF_KIND.get(word.kind, ())
    )


def stem(word: str) -> str:
    return (lexical.terms(word) or [word])[0] if word.isalpha() else word


@lru_cache(maxsize=64)
def _stems(words: Terms) -> Terms:
    return words | frozenset(map(stem, words))


def mentions(words: tuple[Word, ...], vocabulary: Terms) -> Terms:
    return terms_of(words) & _stems(vocabulary)


def claims_of(text: str) -> list[Claim]:
    """One claim for each clause, and for each item of a list."""
    plain = " ".join(
        _joined(spelled_out(re.sub(r"(?<=\w{3})(?<!Prof|.Mrs)\. | [-–] |—", " ; ", text)))
    )
    spoken = set(plain.lower().split())
    changed = bool(spoken & (known.CHANGE_WORDS | known.CHANGING_VERBS | known.ENDING_VERBS))
    adds = bool(spoken & known.ADDING_WORDS) or plain.lower().endswith(" too")
    claims: list[Claim] = []
    subject: list[str] = []
    for clause in _CLAUSE_END.split(_WHY.sub("", plain)):
        words = clause.split()
        aside = bool(claims and _ASIDE.match(clause))
        opening = "".join(words[:1]).lower()
        if subject and opening in ("it", "he", "she", "they"):
            words = [*subject, *words[1:]]
        elif opening in _VERBS:
            words = [*subject, *words]
        subject = words[: _verb_span([word.lower() for word in words])[0]] or subject
        clause = " ".join(words)
        claim = _claim(clause)
        if aside:
            claims[-1] = replace(claims[-1], aside=claim.terms)
        elif claim.words or claim.verb:
            claim = replace(claim, changed=claim.changed or changed, adds=claim.adds or adds)
            claims.append(_continuing(claims[-1], claim) if claims else claim)
    why = terms_of(_words(" ".join(_WHY.findall(plain)).split()))
    return [replace(claim, aside=claim.aside | why) for claim in claims]


def _continuing(before: Claim, claim: Claim) -> Claim:
    """An item of a list takes its subject and verb from the clause before."""
    if claim.speaker or claim.subject or claim.verb:
        return claim
    if claim.negated and not before.negated:
        return replace(before, former=claim.value)
    return replace(before, value=claim.value, scope=claim.scope)


def _joined(words: list[str]) -> Iterator[str]:
    """Known phrases become one word, and synonyms the same word."""
    at = 0
    while at < len(words):
        pair = "_".join(words[at : at + 2]).lower()
        word, at = (pair, at + 2) if "_" in pair and pair in _PHRASES else (words[at], at + 1)
        yield known.SAME_AS.get(word.lower(), word)


def _claim(clause: str) -> Claim:
    clause = in_common_words(clause)
    former: tuple[Word, ...] = ()
    if found := _FORMER.search(clause):
        changes = not known.CHANGING_VERBS.isdisjoint(clause.lower().split())
        if changes or found.lastgroup != "b":
            former = _words(found[found.lastgroup or 0].split())
            clause = " ".join(clause.replace(found[0], " ").split())
    written = as_attribute(clause).split()
    lower = [word.lower() for word in written]
    start, end = _verb_span(lower)
    verbs = [word for word in lower[start:end] if word in _VERBS]
    weighty = [stem(verb) for verb in verbs if verb in known.OPEN_VERBS | known.OTHER_VERBS]
    if lower[:1] in (["i"], ["we"]) and not verbs and end < len(lower):
        # Whatever follows "I" is a verb, known or not.
        weighty, end = [stem(lower[end])], end + 1
    rest = next((n for n in range(end, len(lower)) if _opens_scope(lower, end, n)), len(lower))
    subject, value = _words(written[:start], opening=True), _words(written[end:rest])
    scope = _words(written[rest:])
    speaker = next((word for word in lower[:start] if word in ("i", "we")), "")
    uncounted = bool(speaker) and not any(word.kind[:1] == "#" for word in (*value, *scope))
    if subject and "team" not in lower[:start]:
        speaker = speaker or {"my": "i", "our": "we"}.get(lower[0], "")
    moves = not known.CHANGING_VERBS.isdisjoint(verbs) and lower[end : end + 1] != ["to"]
    if moves and value and lower[rest : rest + 1] == ["to"]:
        # "Finance cut the budget to 900" is about the budget.
        speaker, subject, value, scope = "", value, scope, ()
    return Claim(
        speaker=speaker,
        subject=subject,
        verb="".join(weighty[-1:]),
        link=next((word for word in lower[end : end + 1] if word in known.PREPOSITIONS), ""),
        value=value,
        scope=scope,
        former=former,
        negated=not _NEGATIONS.isdisjoint(lower),
        ended=bool({*verbs} & known.ENDING_VERBS and "to" not in lower[end : end + 1])
        or bool({"anymore", "no_longer"} & {*lower})
        or "used to" in " ".join(lower),
        changed="now" in lower or bool(former),
        adds="also" in lower,
        past=bool(_PAST.search(" ".join(lower))) and not {*verbs} & known.CHANGING_VERBS,
        purpose=terms_of(_words(written[lower.index("for") :] if "for" in lower else [])),
        indefinite="have" in verbs and (lower[end : end + 1] in (["a"], ["an"]) or uncounted),
    )


def _verb_span(words: list[str]) -> tuple[int, int]:
    """Where the verbs are. Without any, "I" and "we" are followed by theirs."""
    pronoun = bool(words) and words[0] in ("i", "we")
    found = [
        at
        for at, word in enumerate(words)
        if word in _VERBS and (at == 0 or words[at - 1] not in _DETERMINERS)
    ]
    if pronoun:
        found = [1]
    elif copulas := [at for at in found if words[at] in ("is", "are")]:
        # "The release train is…": what comes before "is" is a noun, though it could be a verb.
        found = copulas
    elif not found and len(words) > 2 and words[1].endswith("s") and words[2] in _DETERMINERS:
        # "Ana reviews the…": a verb that the vocabulary lacks.
        return 1, 1
    start = end = found[0] if found else 0
    while start > 1 and words[start - 1] in _BETWEEN_VERBS:
        start -= 1
    inside = _VERBS | _NEGATIONS | known.CHANGE_WORDS | known.ADDING_WORDS | _BETWEEN_VERBS
    while end < len(words) and (
        (words[end] in inside and not (words[end] == "go" and end > start))
        or (words[end] == "to" and words[end + 1 : end + 2] in (["use"], ["be"], ["like"]))
    ):
        end += 1
    return start, end


def _opens_scope(words: list[str], end: int, at: int) -> bool:
    has_value = any(word not in _SILENT for word in words[end:at])
    return has_value and words[at] in known.PREPOSITIONS and words[at] != "of"


def _words(written: list[str], opening: bool = False) -> tuple[Word, ...]:
    lower = ["", *(word.lower() for word in written), ""]
    words = []
    for at, spelling in enumerate(written):
        before, word, after = lower[at : at + 3]
        unit = word in known.MEASURE_OF and before[:1].isdigit()
        if word in _SILENT or word in _NEGATIONS or unit or word in (",", ";", ":"):
            continue
        term, kind = _typed(before, word, after)
        named = spelling != word and word[0].isalpha() and not (opening and at == 0)
        words.append(Word(term, kind, named, "" if after in _SILENT else stem(after)))
    return tuple(words)


def _typed(before: str, word: str, after: str) -> tuple[str, str]:
    if re.fullmatch(r"(?:utc|gmt)[+-][\d:]+", word):
        return word, "zone"
    if re.fullmatch(r"[a-z]{2}-[a-z]+-\d|q[1-4]", word):
        return word, "region" if "-" in word else "month"
    number = _NUMBER.fullmatch(word)
    if not number:
        return (word, known.KIND_OF[word]) if word in known.KIND_OF else (stem(word), "")
    digits, suffix = number[1].replace(",", ""), number[2]
    unit = suffix if suffix in known.MEASURE_OF else after if after in known.MEASURE_OF else ""
    measure = known.MEASURE_OF.get(unit, "")
    if measure == "clock" or ":" in digits or (before == "at" and not unit and len(digits) < 3):
        return f"{digits.removesuffix(':00')}{'pm' if unit == 'pm' else ''}", "#clock"
    if not unit and before in ("in", "for", "since") and re.fullmatch(r"(?:19|20)\d\d", word):
        return word, ""
    if suffix == "k" and digits.isdigit():
        digits, suffix = f"{digits}000", ""
    return f"{digits}{stem(unit or suffix)}", f"#{measure}"
