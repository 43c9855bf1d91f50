"""Markdown. The parser only finds the blocks: their text is the file's own."""

import re

from markdown_it import MarkdownIt
from markdown_it.rules_block import StateBlock

from memory.errors import InvalidFile
from steward.knowledge.documents.formats.text import decoded
from steward.knowledge.documents.outline import Block, Outline, line_starts

_WHOLE = ("fence", "code_block", "table_open")
_PROSE = ("paragraph_open", "heading_open", "html_block")
_FRONT_MATTER = re.compile(
    r"(---|\+\+\+) *\n(?=[\w-]+ *[:=]|#.*\n[\w-]+:)((?:.*\n){0,300}?)\1 *(?:\n|\Z)"
)
_TITLE = re.compile(r"^title *[:=](.*)", re.MULTILINE)
_UNSEEN = re.compile(r"\s*<(?:script|style)\b", re.IGNORECASE)
_TAG = re.compile(r"</?[A-Za-z][\w.-]*+(?:\s[^<>]*+)?/?>|<!--(?:[^-]|-(?!->))*+(?:-->|\Z)")
_HEADING_MARKUP = re.compile(r"[`*\[]|\]\([^()]*\)|\]|\{[#:][^{}]*\}|</?(?:a|span|code)\b[^<>]*>")


def block_parser() -> MarkdownIt:
    # Nothing is rendered, so links need no definitions, which take quadratic time to find.
    parser = MarkdownIt("commonmark", {"maxNesting": 40})
    parser.block.ruler.before("table", "effort", _spend_effort, {"alt": ["blockquote"]})
    return parser.enable("table").disable(["inline", "reference"])


def _spend_effort(state: StateBlock, *_: object) -> bool:
    """A rule that matches nothing. Some runs of quotes make the parser reread the whole page."""
    state.env["effort"] -= 1
    if state.env["effort"] < 0:
        raise InvalidFile("its quotes and lists are too tangled to parse")
    return False


_PARSER = block_parser()


def outline_of(text: str, parser: MarkdownIt = _PARSER) -> Outline:
    title = ""
    if front := _FRONT_MATTER.match(text):
        title = next(iter(_TITLE.findall(front[2])), "").strip(" \t\"'")
        text = text[front.end() :]
    starts = line_starts(text)
    tokens = parser.parse(text, {"effort": 10 * len(starts) + 1000})
    blocks = []
    for number, token in enumerate(tokens):
        if token.map is None or token.type not in (*_WHOLE, *_PROSE):
            continue
        start, end = starts[token.map[0]], starts[token.map[1]]
        if token.type == "heading_open" and token.level == 0:
            heading = _HEADING_MARKUP.sub("", tokens[number + 1].content[:500])
            blocks.append(Block(start, end, level=int(token.tag[1]), title=heading))
        elif token.type in _WHOLE or _is_visible(text[start:end]):
            blocks.append(Block(start, end, whole=token.type in _WHOLE))
    return Outline(text, blocks, title)


def _is_visible(block: str) -> bool:
    return not _UNSEEN.match(block) and bool(_TAG.sub("", block).strip())


def outlines(content: bytes) -> list[Outline]:
    return [outline_of(decoded(content))]
