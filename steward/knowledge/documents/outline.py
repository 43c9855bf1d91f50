"""What every format is read into: a page's text, and where its blocks lie in it."""

from dataclasses import dataclass
from itertools import accumulate


@dataclass(frozen=True, slots=True)
class Block:
    """`text[start:end]`. A heading has a `level` from 1. Code and tables are kept `whole`."""

    start: int
    end: int
    whole: bool = False
    level: int = 0
    title: str = ""


@dataclass(frozen=True, slots=True)
class Outline:
    """`blocks` are in order and do not overlap. `anchor` is added to the name of the page."""

    text: str
    blocks: list[Block]
    title: str = ""
    anchor: str = ""


def line_starts(text: str) -> list[int]:
    """The offset of each line, and then of the end."""
    ends = accumulate(len(line) + 1 for line in text.split("\n"))
    return [0, *(min(end, len(text)) for end in ends)]
