"""The visible text of the HTML in a message or an invitation."""

from bs4 import BeautifulSoup

MAX_HTML_LENGTH = 200_000
_BLOCKS = ("br", "p", "div", "li", "tr", "td", "th", "h1", "h2", "h3", "h4", "blockquote", "pre")


def visible_text(html: str) -> str:
    # Line ends in the source are only spaces. The first tag says that this is markup, not a URL.
    page = BeautifulSoup("<html>" + " ".join(html[:MAX_HTML_LENGTH].split()), "lxml")
    for hidden in page(["head", "script", "style"]):
        hidden.clear()
    for block in page(_BLOCKS):
        block.insert(0, "\n")
        block.append("\n")
    lines = (" ".join(line.split()) for line in page.get_text().split("\n"))
    return "\n".join(filter(None, lines))
