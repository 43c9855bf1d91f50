"""What a sync tells its caller as it goes."""

from collections.abc import Callable
from dataclasses import dataclass
from enum import StrEnum


class Step(StrEnum):
    WAITING = "waiting"
    READING = "reading"
    ENCODING = "encoding"
    INDEXING = "indexing"


@dataclass(frozen=True, slots=True)
class Progress:
    step: Step
    product: str = ""
    version: str = ""
    done: int = 0
    total: int = 0


@dataclass(frozen=True, slots=True)
class Survey:
    """An entry's docs, read but not yet encoded. `skipped` holds pages, each with the reason."""

    content: str = ""
    commit: str = ""
    pages: int = 0
    chunks: int = 0
    duplicates: int = 0
    skipped: tuple[tuple[str, str], ...] = ()


class Result(StrEnum):
    ACTIVATED = "activated"
    ARCHIVED = "archived"
    UNCHANGED = "unchanged"
    HELD = "held"
    REFUSED = "refused"


@dataclass(frozen=True, slots=True)
class Outcome:
    """What became of one entry of the manifest, or in a dry run what would."""

    product: str
    version: str
    result: Result
    collection: str = ""
    pages: int = 0
    chunks: int = 0
    encoded: int = 0
    skipped: tuple[tuple[str, str], ...] = ()
    detail: str = ""


Report = Callable[[Progress | Outcome], None]
