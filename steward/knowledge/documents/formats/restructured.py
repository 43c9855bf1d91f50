"""reStructuredText. docutils finds the sections; the text is the file's own, directives and all.

So Sphinx's directives, which docutils does not know, keep their content, and none is ever run.
"""

import re
from itertools import pairwise

from docutils import nodes
from docutils.frontend import get_default_settings
from docutils.parsers.rst import Parser
from docutils.utils import new_document

from steward.knowledge.documents.formats.text import decoded, paragraphs
from steward.knowledge.documents.outline import Block, Outline, line_starts

_RULE = re.compile(r"([!-/:-@\[-`{-~])\1*+ *")
_CODE_DIRECTIVE = re.compile(r" *\.\. +(?:code|code-block|sourcecode|doctest|testcode|math)::")
_TABLE_OR_DOCTEST = re.compile(r" *(?:\+[-=]{2}|={2,} +={2}|>>> )")
# Targets, and directives whose content is a list of files or is not for the reader.
_UNSEEN = re.compile(r"\.\. +(?:_|(?:raw|include|literalinclude|toctree|index|image|meta)::)")


def outlines(content: bytes) -> list[Outline]:
    text = decoded(content)
    blocks: list[Block] = []
    position = 0
    for heading in _headings(text):
        blocks += [*_body(text, position, heading.start), heading]
        position = heading.end
    return [Outline(text, blocks + _body(text, position, len(text)))]


def _headings(text: str) -> list[Block]:
    lines, starts = text.split("\n"), line_starts(text)
    settings = get_default_settings(Parser)
    settings.report_level = settings.halt_level = 5
    settings.file_insertion_enabled = settings.raw_enabled = False
    settings.line_length_limit = len(text)
    document = new_document("page", settings)
    Parser().parse(_skeleton(lines), document)

    headings: list[Block] = []
    for section in document.findall(nodes.section):
        title, level, parent = section[0], 1, section.parent
        while isinstance(parent, nodes.section):
            level, parent = level + 1, parent.parent
        underline = (title.line or 1) - 1
        overlined = underline > 1 and lines[underline - 2].rstrip() == lines[underline].rstrip()
        start = max(starts[underline - 1 - overlined], headings[-1].end if headings else 0)
        name = re.sub(r":[\w:]{1,30}:`|[`*]", "", lines[underline - 1][:500])
        headings.append(Block(start, starts[underline + 1], level=level, title=name))
    return headings


def _skeleton(lines: list[str]) -> str:
    """Only what has the shape of a title, on the same lines, with its words blotted out.

    The parser takes quadratic time on much else, and would run directives.
    """
    kept = [""] * len(lines)
    free = 0
    for number, (line, below) in enumerate(pairwise(lines)):
        if number < free or not line.strip() or _RULE.fullmatch(line) or not _RULE.fullmatch(below):
            continue
        above = lines[number - 1].rstrip() if number > free else ""
        if above == below.rstrip():
            kept[number - 1] = above
        elif above or line[0].isspace():
            continue
        kept[number : number + 2] = "x" * len(line.strip()), below
        free = number + 2
    return "\n".join(kept)


def _body(text: str, start: int, end: int) -> list[Block]:
    """Paragraphs, with each run that is indented under `::` or a code directive as one block."""
    blocks: list[Block] = []
    literal_under: int | None = None
    in_code = unseen = False
    for paragraph in paragraphs(text, start, end):
        written = text[paragraph.start : paragraph.end]
        indent = _indent(written)
        if literal_under is not None and indent > literal_under:
            if not unseen:
                begins = blocks.pop().start if in_code else paragraph.start
                blocks.append(Block(begins, paragraph.end, whole=True))
                in_code = True
            continue
        last = written.rstrip().rpartition("\n")[2]
        unseen, in_code = bool(_UNSEEN.match(written)), bool(_CODE_DIRECTIVE.match(written))
        if unseen or in_code:
            literal_under = indent
        else:
            introduces = last.endswith("::") and not last.lstrip().startswith(".. ")
            literal_under = _indent(last) if introduces else None
        if not unseen:
            whole = in_code or bool(_TABLE_OR_DOCTEST.match(written))
            blocks.append(Block(paragraph.start, paragraph.end, whole))
    return blocks


def _indent(line: str) -> int:
    return len(line[: len(line) - len(line.lstrip())].expandtabs())
