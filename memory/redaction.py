"""The one redactor: it masks credentials before any write or outside call."""

from memory.credentials.formats import self_evident
from memory.credentials.looks import MASK
from memory.credentials.prose import handed_over

__all__ = ["MASK", "redact"]


def redact(text: str) -> str:
    """Replace each credential by `MASK`. Redacting the result again changes nothing."""
    while spans := sorted([*self_evident(text), *handed_over(text)]):
        pieces: list[str] = []
        done = 0
        for start, end in spans:
            if start >= done:
                pieces += text[done:start], MASK
            done = max(done, end)
        text = "".join(pieces) + text[done:]
    return text
