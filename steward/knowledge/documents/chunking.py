"""Cuts a page into passages that follow its headings and keep its code blocks whole."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice

from steward.knowledge.documents.outline import Block, Outline

# In estimated tokens. The heading path and this much fit the encoder's window of 256.
TARGET_SIZE = 200
# Code, and the sentence that introduces it, may be this long and still leave room in a budget.
MAX_SIZE = 1200
# A remainder this short answers nothing by itself, so it stays with what precedes it.
MIN_SIZE = 30
MAX_HEADING_LENGTH = 120

# Close to what a WordPiece tokenizer counts in English prose and code. No piece is longer than
# eight characters, so a bound on pieces also bounds the text.
_PIECE = re.compile(r"[A-Za-z]{1,8}|[0-9]{1,3}|[À-ԯ]{1,2}|\S|\s{8}")
_BREAKS = [re.compile(form) for form in (r"\n\n", r"[.!?]\s|[。！？]", r"\n", r"\s")]


@dataclass(frozen=True, slots=True)
class Chunk:
    """`text` is a verbatim stretch of the page. `headings` run from the page's title down."""

    page: str
    headings: tuple[str, ...]
    text: str


def chunks_of(page: str, outline: Outline) -> Iterator[Chunk]:
    for headings, blocks in _sections(outline):
        spans = [span for block in blocks for span in _spans(outline.text, block)]
        for start, end in _packed(outline.text, spans):
            if text := outline.text[start:end].lstrip("\n").rstrip():
                yield Chunk(page + outline.anchor, headings, text)


def _sections(outline: Outline) -> Iterator[tuple[tuple[str, ...], list[Block]]]:
    """A heading with nothing under it joins the next section."""
    path = {0: outline.title}
    blocks: list[Block] = []
    for block in outline.blocks:
        if block.level:
            if blocks and not blocks[-1].level:
                yield _titles(path), blocks
                blocks = []
            path = {level: title for level, title in path.items() if level < block.level}
            path[block.level] = block.title
        blocks.append(block)
    if blocks:
        yield _titles(path), blocks


def _titles(path: dict[int, str]) -> tuple[str, ...]:
    titles = (" ".join(title[:MAX_HEADING_LENGTH].split()) for title in path.values())
    return tuple(dict.fromkeys(filter(None, titles)))


def _spans(text: str, block: Block) -> Iterator[Block]:
    """The block, or if it is too long, parts of it that end where a reader would pause."""
    start, limit = block.start, MAX_SIZE - TARGET_SIZE if block.whole else TARGET_SIZE
    while excess := next(islice(_PIECE.finditer(text, start, block.end), limit, None), None):
        end = _pause(text, start, excess.start(), block.whole)
        yield Block(start, end, block.whole)
        start = end
    yield Block(start, block.end, block.whole, block.level)


def _pause(text: str, start: int, end: int, code: bool) -> int:
    for form in _BREAKS[::2] if code else _BREAKS:
        if pauses := [found.end() for found in form.finditer(text, (2 * start + end) // 3, end)]:
            return pauses[-1]
    return end


def _packed(text: str, spans: list[Block]) -> Iterator[tuple[int, int]]:
    """Groups are filled up to the target, but what belongs together is not parted."""
    groups = _joined(text, spans)
    start, end, size = groups[0]
    for number, (next_start, next_end, next_size) in enumerate(groups[1:], 2):
        together = size + _size(text, end, next_start) + next_size
        remainder = number == len(groups) and next_size < MIN_SIZE
        if together <= (MAX_SIZE if remainder or size < MIN_SIZE else TARGET_SIZE):
            end, size = next_end, together
        else:
            yield start, end
            start, end, size = next_start, next_end, next_size
    yield start, end


def _joined(text: str, spans: list[Block]) -> list[tuple[int, int, int]]:
    """Joins a heading to its first block, and code to the text that introduces it."""
    groups: list[tuple[int, int, int]] = []
    for before, span in zip([None, *spans], spans, strict=False):
        size = _size(text, span.start, span.end)
        if before and (before.level or (span.whole and not before.whole)):
            start, end, held = groups[-1]
            together = held + _size(text, end, span.start) + size
            if together <= MAX_SIZE and held <= TARGET_SIZE + MIN_SIZE:
                groups[-1] = (start, span.end, together)
                continue
        groups.append((span.start, span.end, size))
    return groups


def _size(text: str, start: int, end: int) -> int:
    return len(_PIECE.findall(text, start, end))
