"""What the local head reads besides the embedding, which tells the topic better than the ask."""

import re
from itertools import pairwise

from memory.query import head_and_tail
from steward.classification.cues import cues

_SCANNED_CHARACTERS = 400
_OPENING_TOKENS = 6
# A family's feature is common, so rarity gives it little weight. Copies make up for that.
_CUE_COPIES = 3
# Latin and Cyrillic letters make words. Any other character stands alone.
_TOKEN = re.compile(r"[a-zß-ɏа-яё]+|\d+|[^\s'’]|\n")
_ENDS_A_SENTENCE = frozenset(".?!:\n")
_POLITE = frozenset(("please", "pls", "plz", "hey", "hi", "ok", "okay", "so", "now", "also", "and"))

# Word classes show a sentence's form whatever its topic: a question, an order or a statement.
_CLASSES = {
    word: name
    for name, words in {
        "ASK": "what whats why how when where who which whose wat",
        "BE": "is are am isn aren isnt arent s re m has have ve",
        "WAS": "was were did had didn didnt wasn been",
        "DO": "do does don dont doesn doesnt",
        "MAY": "can could would should will must shall may might cant",
        "WE": "i we im ive",
        "OUR": "my our",
        "YOU": "you your u",
        "US": "me us",
        "THE": "the",
        "A": "a an some",
        "THIS": "this that these those it its",
        "IN": "in on at for to of with from by about into",
        "THEN": "yesterday earlier last ago again previously before",
    }.items()
    for word in words.split()
}


def turn_features(text: str) -> list[str]:
    """Words and their pairs, how each sentence opens, and the same by word class and family."""
    scanned = head_and_tail(text.strip(), _SCANNED_CHARACTERS)
    tokens = _TOKEN.findall(scanned.lower()) or ["$"]
    classes = list(map(_word_class, tokens[: 2 * _OPENING_TOKENS]))
    features = [f"length {len(text).bit_length()}", *tokens]
    features += map(" ".join, pairwise(["^", *tokens, "$"]))
    features += map("+".join, pairwise(classes))
    features += (f"early {token}" for token in tokens[:_OPENING_TOKENS])
    for count in (1, 2, 3):
        features += (f"first {' '.join(tokens[:count])}", f"form {' '.join(classes[:count])}")

    found = cues(scanned, tokens) or ["none"]
    features.append(f"cues {' '.join(found)}")
    for cue in found:
        features += (f"cue {cue} #{copy}" for copy in range(_CUE_COPIES))
        features += (f"cue {cue} {tokens[0]}", f"cue {cue} as {classes[0]}")
    return features + _openings(tokens)


def _openings(tokens: list[str]) -> list[str]:
    features: list[str] = []
    opening = True
    for token, following in pairwise([*tokens, "$"]):
        if token in _ENDS_A_SENTENCE:
            opening = True
        elif opening and token not in _POLITE and token != ",":
            features += (f"opens {token}", f"opens {token} {following}")
            features.append(f"opens {_word_class(token)} {_word_class(following)}")
            opening = False
    return features


def _word_class(token: str) -> str:
    if not token.isalpha():
        return "0" if token.isdigit() else token
    return _CLASSES.get(token) or ("-ED" if token.endswith("ed") else f"-{token[-1] == 's'}")
