"""What the local head reads besides the embedding, which tells the topic better than the ask."""

import re
from itertools import pairwise

from memory.query import head_and_tail

_SCANNED_CHARACTERS = 400
_TOKEN = re.compile(r"[a-z]+|\d+|[^\s'’]")


def turn_features(text: str) -> list[str]:
    tokens = _TOKEN.findall(head_and_tail(text, _SCANNED_CHARACTERS).lower())
    return [*tokens, *map(" ".join, pairwise(["^", *tokens]))]
