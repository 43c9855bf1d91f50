"""One module per format. Each has `outlines(content: bytes) -> list[Outline]`."""

# The module for each suffix. It is imported when a file of its kind is met.
FORMATS = {
    ".md": "markdown",
    ".markdown": "markdown",
    ".mdx": "mdx",
    ".rst": "restructured",
    ".rest": "restructured",
    ".html": "html",
    ".htm": "html",
    ".xhtml": "html",
    ".txt": "text",
    ".text": "text",
    ".pdf": "pdf",
}

SUFFIX_OF_MEDIA_TYPE = {
    "text/markdown": ".md",
    "text/x-markdown": ".md",
    "text/x-rst": ".rst",
    "text/html": ".html",
    "application/xhtml+xml": ".html",
    "text/plain": ".txt",
    "application/pdf": ".pdf",
}
