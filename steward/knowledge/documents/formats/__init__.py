"""One module per format. Each has `outlines(content: bytes) -> list[Outline]`."""
