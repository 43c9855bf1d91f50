"""MDX: Markdown that may be indented inside components, after lines of JavaScript."""

import re
from dataclasses import replace

from steward.knowledge.documents.formats.markdown import block_parser, outline_of
from steward.knowledge.documents.formats.text import decoded
from steward.knowledge.documents.outline import Outline

_PARSER = block_parser().disable(["code", "html_block"])
_SCRIPT = re.compile(r"import |export |\{/\*")


def outlines(content: bytes) -> list[Outline]:
    outline = outline_of(decoded(content), _PARSER)
    blocks = [block for block in outline.blocks if not _SCRIPT.match(outline.text, block.start)]
    return [replace(outline, blocks=blocks)]
