"""Markdown. The parser only finds the blocks: their text is the file's own."""

import re

from markdown_it import MarkdownIt

from steward.knowledge.documents.formats.text import decoded
from steward.knowledge.documents.outline import Block, Outline, line_starts

_PARSER = MarkdownIt("commonmark").enable("table").disable("inline")
_WHOLE = ("fence", "code_block", "table_open")


def outline_of(text: str) -> Outline:
    starts = line_starts(text)
    tokens = _PARSER.parse(text)
    blocks = []
    for number, token in enumerate(tokens):
        if token.map is None:
            continue
        start, end = starts[token.map[0]], starts[token.map[1]]
        if token.type == "heading_open" and token.level == 0:
            title = re.sub(r"[`*]", "", tokens[number + 1].content)
            blocks.append(Block(start, end, level=int(token.tag[1]), title=title))
        elif token.type in (*_WHOLE, "paragraph_open", "heading_open", "html_block"):
            blocks.append(Block(start, end, whole=token.type in _WHOLE))
    return Outline(text, blocks)


def outlines(content: bytes) -> list[Outline]:
    return [outline_of(decoded(content))]
