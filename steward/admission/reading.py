"""A statement as words, each with its part: a cue of change, grammar, or content of some sort."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise

from memory import lexical
from steward.admission import vocabulary as known
from steward.admission.wording import spelled_out

_NUMBER = re.compile(r"v?(\d[\d.,:/]*)([a-z]*)")
_SIGNS = re.compile(r"[<>=$€£¥]|(?<!\w)[-+](?=\d)|(?<=\w)[+#]+")
_SENTENCE_END = re.compile(r"(?<=\w{3})(?<!Prof|.Mrs)[.!] (?=[A-Z])")
_PREAMBLE = re.compile(
    r"(?i)^(?:fyi|btw|by the way|heads up|for the record|just so you know|oh(?: and)?"
    r"|(?:please )?(?:remember|note)(?: that)?|(?:quick |small )?update(?=:))\b[,: ]*"
)
_PHRASES = {*known.KIND_OF, *known.SAME_AS, *known.CUE_OF, *known.TOPIC_OF}


@dataclass(frozen=True, slots=True)
class Word:
    """Synonyms have one `term`. `sort` is empty for a plain word, and `kind` for an unknown one."""

    text: str
    term: str
    cue: str
    content: bool
    sort: str
    kind: str


class Reading:
    def __init__(self, text: str) -> None:
        written = _joined(spelled_out(_SENTENCE_END.sub(" ; ", _PREAMBLE.sub("", text))))
        self.words = [_word(word, not before) for before, word in pairwise(["", *written])]
        self.signs = _SIGNS.findall(text)
        self.content = [word for word in self.words if word.content]
        self.texts = {word.text for word in self.words}
        self.terms = {word.term for word in self.words}
        self.cues = {word.cue for word in self.words} - {""}

    @cached_property
    def implied(self) -> set[str]:
        """Its terms, and those that go without saying, as "editor" with "Vim"."""
        names = (name for word in self.content for name in known.NAMES_OF_KIND.get(word.kind, ()))
        return self.terms | set(map(_term, names))

    @cached_property
    def topics(self) -> set[str]:
        named = {known.TOPIC_OF.get(text, "") for text in self.texts}
        kinds = {word.kind for word in self.content if word.sort in ("name", "quality")}
        if "moved" in self.texts and kinds <= {"", "city", "country"}:
            named.add("home")
        return (named | kinds) - {""}

    @cached_property
    def subject(self) -> list[Word]:
        """The content before the first verb. There is none after "I" or "we"."""
        for at, word in enumerate(self.words):
            acts = word.cue in ("change", "end", "start") and word.text not in known.ALSO_NOUNS
            if word.text in ("i", "we") or (acts and not at):
                return []
            after_noun = at and self.words[at - 1].content
            if acts or word.text in known.LINKS or (after_noun and word.text in known.VERBS):
                return [word for word in self.words[:at] if word.content]
            if after_noun and word.text in known.PREPOSITIONS - {"for", "of"}:
                return [word for word in self.words[: at - 1] if word.content]
        return self.content[:1]

    def after(self, *markers: str) -> list[Word]:
        """The content of the phrase that follows the first of these words or cues."""
        phrase: list[Word] | None = None
        for word in self.words:
            if phrase is None:
                phrase = [] if word.text in markers or f"<{word.cue}>" in markers else None
            elif word.content:
                phrase.append(word)
            elif phrase:
                break
        return phrase or []

    def parts(self) -> list[list[Word]]:
        """The content of each claim: on either side of an "and", or of a comma between clauses."""
        parts: list[list[Word]] = [[]]
        clause = False
        for word, following in pairwise([*self.words, *self.words[-1:]]):
            clause = clause or word.text in known.PRONOUNS
            spliced = clause and word.text == "," and following.text in known.PRONOUNS
            if spliced or word.text in ("and", "but", ";"):
                parts.append([])
            elif word.content:
                parts[-1].append(word)
        return [part for part in parts if part]


def _joined(words: list[str]) -> Iterator[str]:
    """A known phrase becomes one word."""
    at = 0
    while at < len(words):
        pair = "_".join(words[at : at + 2])
        length = 2 if "_" in pair and pair.lower() in _PHRASES else 1
        yield pair if length == 2 else words[at]
        at += length


def _term(word: str) -> str:
    word = known.SAME_AS.get(word, word)
    if number := _NUMBER.fullmatch(word):
        digits = number[1].replace(",", "").removesuffix(":00")
        suffix = {"k": "000", "st": "", "nd": "", "rd": "", "th": ""}.get(number[2], number[2])
        return digits + suffix
    return (lexical.terms(word) or [word])[0] if word.isalpha() else word


def _word(spelling: str, opening: bool) -> Word:
    text = spelling.lower()
    term, cue = _term(text), known.CUE_OF.get(text, "")
    kind = known.KIND_OF.get(known.SAME_AS.get(text, text), "")
    if cue or (text in known.GRAMMAR and spelling != "Go"):
        return Word(text, term, cue, False, "", "")
    if term[0].isdigit():
        sort = "number"
    elif kind in known.DATE_KINDS:
        sort = "time"
    elif text in known.UNITS:
        sort = "unit"
    elif known.SAME_AS.get(text, text) in known.PEOPLE:
        sort = "person"
    elif kind in known.QUALITY_KINDS:
        sort = "" if text in known.ATTRIBUTES else "quality"
    elif kind or (spelling != text and not opening) or not text.replace("-", "").isalpha():
        sort = "name"
    else:
        sort = ""
    return Word(text, term, "", True, sort, kind)
