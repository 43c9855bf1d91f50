"""PDF: the text of each page, under the headings that its bookmarks give."""

import re
import threading
from collections import defaultdict
from contextlib import closing
from itertools import islice

import pypdfium2

from memory.errors import InputTooLarge, InvalidFile
from steward.knowledge.documents.formats.text import paragraphs
from steward.knowledge.documents.outline import Block, Outline, line_starts

MAX_PAGES = 5000
MAX_CHARACTERS = 20_000_000
MAX_BOOKMARKS = 20_000

# PDFium is not safe in two threads, even on different files.
_LOCK = threading.Lock()
# It marks a hyphen at the end of a line with U+0002 or U+FFFE.
_UNPRINTABLE = re.compile("[\0-\x08\x0b-\x1f\ufffe]")


def outlines(content: bytes) -> list[Outline]:
    try:
        with _LOCK, closing(pypdfium2.PdfDocument(content)) as document:
            texts, bookmarks = _texts(document), _bookmarks(document)
    except pypdfium2.PdfiumError as error:
        raise InvalidFile(f"it is damaged or needs a password: {error}") from error
    if not any(map(str.strip, texts)):
        raise InvalidFile("it has no text layer: run OCR on it first")
    pages, section = [], ""
    for number, text in enumerate(texts):
        titles = bookmarks.get(number, [])
        blocks = _blocks(text, titles)
        if titles and not any(block.level for block in blocks):
            section = titles[0]
        # The section that the page begins in, as a heading that takes no room.
        opening = Block(0, 0, level=1, title=section)
        pages.append(Outline(text, [opening, *blocks], anchor=f"#page={number + 1}"))
        section = titles[-1] if titles else section
    return pages


def _texts(document: pypdfium2.PdfDocument) -> list[str]:
    if len(document) > MAX_PAGES:
        raise InputTooLarge(f"it has more than {MAX_PAGES:,} pages")
    texts, characters = [], 0
    for page in document:
        with closing(page), closing(page.get_textpage()) as layer:
            characters += layer.count_chars()
            if characters > MAX_CHARACTERS:
                raise InputTooLarge(f"it has more than {MAX_CHARACTERS:,} characters")
            texts.append(_UNPRINTABLE.sub("", layer.get_text_range()))
    return texts


def _bookmarks(document: pypdfium2.PdfDocument) -> dict[int, list[str]]:
    titles = defaultdict(list)
    for bookmark in islice(document.get_toc(), MAX_BOOKMARKS):
        if destination := bookmark.get_dest():
            titles[destination.get_index()].append(_UNPRINTABLE.sub("", bookmark.get_title()))
    return titles


def _blocks(text: str, titles: list[str]) -> list[Block]:
    """A line that reads like one of the page's bookmarks, numbering aside, is a heading."""
    wanted = {_words(title): title for title in titles if _words(title)}
    starts, position = line_starts(text), 0
    blocks: list[Block] = []
    for number, line in enumerate(text.split("\n")):
        if title := wanted.pop(_words(line), None):
            blocks += paragraphs(text, position, starts[number])
            position = starts[number + 1]
            blocks.append(Block(starts[number], position, level=1, title=title))
    return blocks + paragraphs(text, position, len(text))


def _words(line: str) -> str:
    return " ".join(line.lstrip("0123456789. ").casefold().split())
