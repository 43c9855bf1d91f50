"""HTML: the main content of a page, turned into Markdown."""

import re
from dataclasses import replace
from typing import Any

from bs4 import BeautifulSoup, Tag
from bs4.dammit import EncodingDetector
from markdownify import MarkdownConverter

from memory.errors import InputTooLarge
from steward.knowledge.documents.formats.markdown import outline_of
from steward.knowledge.documents.formats.text import decoded
from steward.knowledge.documents.outline import Outline

MAX_TAGS = 200_000

_LONGEST_NUMBERED_LIST = 500
_FURNITURE = frozenset(
    ("head", "script", "style", "template", "noscript", "nav", "footer", "svg", "button")
)
_FURNITURE_ROLES = ("navigation", "search", "banner", "contentinfo")
# Permalinks and line numbers, as the common site generators mark them.
_FURNITURE_CLASSES = frozenset(("headerlink", "hash-link", "header-anchor", "linenos"))


class _Converter(MarkdownConverter):
    def convert_pre(self, el: Tag, text: str, parent_tags: Any) -> str:
        code = "".join("\n" if node.name == "br" else node.text for node in _leaves(el))
        fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`+", code))])
        return f"\n\n{fence}\n{code.strip(chr(10))}\n{fence}\n\n" if code.strip() else ""


def _leaves(element: Tag) -> list[Any]:
    return [node for node in element.descendants if not isinstance(node, Tag) or node.name == "br"]


_CONVERTER = _Converter(
    heading_style="atx",
    strip=["a", "img"],
    escape_asterisks=False,
    escape_underscores=False,
    table_infer_header=True,
)


def outlines(content: bytes) -> list[Outline]:
    if content.count(b"<") - content.count(b"</") > MAX_TAGS:
        raise InputTooLarge(f"it has more than {MAX_TAGS:,} tags")
    charset = EncodingDetector.find_declared_encoding(content, is_html=True) or "UTF-8"
    # The first tag says that this is markup, whatever else it resembles.
    page = BeautifulSoup("<html>" + decoded(content, charset), "lxml")
    title = page.title.get_text() if page.title else ""
    main = page.find("main") or page.find(role="main") or page
    for tag in main.find_all():
        _simplify(tag)
    outline = outline_of(_CONVERTER.convert_soup(main).strip("\n"))
    # A page's own top heading names it better than a title with the site's name in it.
    has_heading = any(block.level == 1 for block in outline.blocks)
    return [outline if has_heading else replace(outline, title=title)]


def _simplify(tag: Tag) -> None:
    if _is_furniture(tag):
        tag.clear()
    # The converter numbers a list in quadratic time, and writes out every column of a span.
    if tag.name == "ol" and len(tag.contents) > _LONGEST_NUMBERED_LIST:
        tag.name = "ul"
    if len(tag.get("colspan") or "") > 1:
        tag["colspan"] = "9"


def _is_furniture(tag: Tag) -> bool:
    return (
        tag.name in _FURNITURE
        or tag.get("role") in _FURNITURE_ROLES
        or not _FURNITURE_CLASSES.isdisjoint(tag.get_attribute_list("class"))
    )
