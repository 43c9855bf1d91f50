"""The user's turn, prepared once for everything that reads it."""

from collections.abc import Awaitable
from dataclasses import dataclass
from datetime import datetime

from memory import lexical
from memory.encoding import EncoderPool, Vector
from memory.errors import InputTooLarge, InvalidInput
from memory.identity import Owner, Revision

MAX_INPUT_BYTES = 1024 * 1024
EXCERPT_CHARACTERS = 2_000


def head_and_tail(text: str, characters: int) -> str:
    """People put their question before or after what they paste, seldom in the middle."""
    if len(text) <= characters:
        return text
    return f"{text[: characters // 2]}\n{text[-characters // 2 :]}"


def checked_text(name: str, text: str, *, required: bool = True) -> str:
    """Return a caller's text unchanged, or say what is wrong with it."""
    if required and (not text or text.isspace()):
        raise InvalidInput(f"{name} is empty: send the user's text.", field=name)
    if len(text) > MAX_INPUT_BYTES // 4 and (size := len(text.encode())) > MAX_INPUT_BYTES:
        raise InputTooLarge(
            f"{name} is {size:,} bytes; the limit is 1 MB ({MAX_INPUT_BYTES:,} bytes). Send less.",
            field=name,
        )
    return text


@dataclass(frozen=True, slots=True, eq=False)
class Query:
    """`excerpt` is the bounded part of `text` that `terms` come from and patterns should scan."""

    text: str
    excerpt: str
    terms: tuple[str, ...]
    vector: Vector


async def prepare(text: str, encoders: EncoderPool) -> Query:
    return await query_of(text, encoders.encode(text))


async def query_of(text: str, encoding: Awaitable[Vector]) -> Query:
    excerpt = head_and_tail(text, EXCERPT_CHARACTERS)
    return Query(text, excerpt, tuple(lexical.terms(excerpt)), await encoding)


@dataclass(frozen=True, slots=True, eq=False)
class Inquiry:
    """What every read of personal memory is given. `session_id` may be empty."""

    owner: Owner
    revision: Revision
    query: Query
    now: datetime
    session_id: str = ""
    spaces: tuple[str, ...] = ()
