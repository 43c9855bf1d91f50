"""The visible text of the HTML in a message or an invitation."""

from lxml import etree

_HIDDEN = ("title", "script", "style")
_BLOCKS = ("br", "p", "div", "li", "tr", "td", "th", "h1", "h2", "h3", "h4", "blockquote", "pre")


class _TextTarget:
    """Takes the parser's events. It builds no tree, so nesting costs nothing."""

    def __init__(self) -> None:
        self._pieces: list[str] = []
        self._hidden = False

    def start(self, tag: str, _attributes: object) -> None:
        self.end(tag)
        self._hidden = tag in _HIDDEN

    def end(self, tag: str) -> None:
        self._hidden = False
        if tag in _BLOCKS:
            self._pieces.append("\n")

    def data(self, text: str) -> None:
        if not self._hidden:
            self._pieces.append(text.replace("\n", " "))

    def close(self) -> str:
        return "".join(self._pieces)


def visible_text(html: str) -> str:
    parser = etree.HTMLParser(target=_TextTarget(), encoding="utf-8")
    text: str = etree.fromstring(f"<html>{html}".encode(errors="replace"), parser)
    return "\n".join(filter(None, (" ".join(line.split()) for line in text.split("\n"))))
