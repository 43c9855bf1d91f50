"""Text as search terms, the same for docs, memories and queries."""

import re
import unicodedata
from functools import lru_cache

import Stemmer

# Thai, Lao, Myanmar, Khmer, kana, Han and Hangul, where spaces do not mark off words.
_UNSPACED = (
    "\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3040-\u30ff\u3400-\u9fff\uac00-\ud7af\uf900-\ufaff"
)
# `\w` leaves out the vowel signs of Indic scripts, which would cut their words apart.
_LETTER = rf"(?:[^\W{_UNSPACED}]|[\u0900-\u0963\u0966-\u0dff])"
_TOKEN = re.compile(rf"[{_UNSPACED}]+|{_LETTER}+(?:(?:'|(?<=\d)\.(?=\d)){_LETTER}+)*")
_UNSPACED_START = re.compile(rf"[{_UNSPACED}]")
_IDENTIFIER_PART = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+|\d+")
_MAX_WORD_LENGTH = 100

STOP_WORDS = frozenset(
    """a about again all also am an and any are aren't as at be because been being but by can can't
    could couldn't did didn't do does doesn't doing don't for from had has have haven't having he
    her here hers him his how i i'd i'll i'm i've if im in into is isn't it it's its just let's me
    my myself no nor not of on or our ours please she should so some such than that that's the
    their them then there there's these they they're this those to too us very was wasn't we we'd
    we'll we're we've were what what's whats when where where's which while who who's whom why will
    with won't would you you'd you'll you're you've your yours""".split()  # noqa: SIM905
)

_stem = Stemmer.Stemmer("english", 0).stemWord


def _tokens(text: str) -> list[str]:
    return _TOKEN.findall(unicodedata.normalize("NFKC", text).replace("’", "'"))


def words(text: str) -> list[str]:
    """The words in order, in lower case, without punctuation. An unspaced run is one word."""
    return [token.casefold() for token in _tokens(text)]


def terms(text: str) -> list[str]:
    """Stems without stop words. `ERR_CONN_42` gives itself and its parts; 東京都 its pairs."""
    return [term for token in _tokens(text) for term in _terms_of(token)]


def _terms_of(token: str) -> tuple[str, ...]:
    if token.isascii() or not _UNSPACED_START.match(token):
        return _word_terms(token[:_MAX_WORD_LENGTH])
    pairs = (token[start : start + 2] for start in range(len(token) - 1))
    # One Han character is often a whole word.
    return (*pairs, *(sign for sign in token if len(token) == 1 or "\u3400" <= sign <= "\u9fff"))


@lru_cache(maxsize=50_000)
def _word_terms(word: str) -> tuple[str, ...]:
    parts = _IDENTIFIER_PART.findall(word) if word.isascii() and "'" not in word else []
    forms = [word, *parts] if len(parts) > 1 and "." not in word else [word]
    folded = (form.casefold() for form in forms)
    return tuple(_stem(form) for form in folded if form not in STOP_WORDS)
