"""Plain text, whose blocks are its paragraphs."""

import re

import webencodings

from memory.errors import InvalidFile
from steward.knowledge.documents.outline import Block, Outline

_PARAGRAPH = re.compile(r"(?:^[^\S\n]*+\S.*\n?)+", re.MULTILINE)


def decoded(content: bytes, charset: str = "UTF-8") -> str:
    """By `charset`, or by a byte-order mark if there is one, and with Unix line ends."""
    try:
        text: str = webencodings.decode(content, charset, errors="strict")[0]
    except (UnicodeError, LookupError) as error:
        raise InvalidFile(f"it is not {charset[:40]} text: save it as UTF-8") from error
    if "\0" in text:
        raise InvalidFile("it holds NUL characters, so it is not text")
    return text.replace("\r\n", "\n").replace("\r", "\n")


def paragraphs(text: str, start: int, end: int) -> list[Block]:
    return [Block(*run.span()) for run in _PARAGRAPH.finditer(text, start, end)]


def outlines(content: bytes) -> list[Outline]:
    text = decoded(content)
    return [Outline(text, paragraphs(text, 0, len(text)))]
