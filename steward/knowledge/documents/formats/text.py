"""Plain text, whose blocks are its paragraphs."""

import re

import webencodings

from memory.errors import InvalidFile
from steward.knowledge.documents.outline import Block, Outline


def decoded(content: bytes) -> str:
    """UTF-8, or what a byte-order mark says, with Unix line ends."""
    try:
        text: str = webencodings.decode(content, "utf-8", errors="strict")[0]
    except UnicodeError as error:
        raise InvalidFile("it is not UTF-8 text: save it as UTF-8") from error
    if "\0" in text:
        raise InvalidFile("it holds NUL characters, so it is not text")
    return text.replace("\r\n", "\n").replace("\r", "\n")


def paragraphs(text: str) -> list[Block]:
    runs = re.finditer(r"(?m)(?:^[^\S\n]*+\S.*\n?)++", text)
    return [Block(*run.span()) for run in runs]


def outlines(content: bytes) -> list[Outline]:
    text = decoded(content)
    return [Outline(text, paragraphs(text))]
