"""A sentence as plain words, so that "I'm", "im" and "I am" read alike."""

import re

_WORD = re.compile(r"\w+(?:(?:[.:/'@-]|(?<=\d),(?=\d{3})|\+(?=\d))\w+)*[+#]*|[,;:%]")
_SPELLED_OUT = {
    "im": "i am",
    "ive": "i have",
    "weve": "we have",
    "cant": "can not",
    "can't": "can not",
    "cannot": "can not",
    "wont": "will not",
    "won't": "will not",
    "let's": "let us",
    "thats": "that is",
    "theres": "there is",
}
_ENDINGS = {"m": "am", "re": "are", "ve": "have", "ll": "will", "d": "would"}
_NEGATED = re.compile(r"(do|does|did|is|are|was|were|has|have|had|could|should|would|must)n'?t")
_TAKES_IS = frozenset({"it", "he", "she", "that", "there", "here", "what", "who", "name"})


def word_set(words: str) -> frozenset[str]:
    return frozenset(words.split())


def spelled_out(text: str) -> list[str]:
    """Words and pauses in order, in their own letter case, with contractions undone."""
    return [part for word in _WORD.findall(text.replace("’", "'")) for part in _parts(word)]


def _parts(word: str) -> list[str]:
    lower = word.lower()
    if lower in _SPELLED_OUT:
        return _SPELLED_OUT[lower].split()
    if negated := _NEGATED.fullmatch(lower):
        return [negated[1], "not"]
    stem, _, ending = word.rpartition("'")
    if stem and ending.lower() == "s":
        return [stem, "is" if stem.lower() in _TAKES_IS else "'s"]
    if stem and ending.lower() in _ENDINGS:
        return [stem, _ENDINGS[ending.lower()]]
    return [word]
