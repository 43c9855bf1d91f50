"""Text that protobuf will carry."""


def well_formed(text: str) -> str:
    """Replace half an emoji with U+FFFD. JSON and argv can hold one, and protobuf refuses it."""
    if text.isascii():
        return text
    return text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")
