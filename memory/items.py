"""What a read of memory gives the Router."""

from dataclasses import dataclass
from enum import StrEnum


class Kind(StrEnum):
    """In the order in which they stand in the envelope."""

    REFERENCE = "reference"
    PREFERENCE = "preference"
    FACT = "fact"
    GRAPH = "graph"
    TURN = "turn"
    OUTSIDE = "outside"


@dataclass(frozen=True, slots=True)
class Item:
    """`text` and `source` go into the envelope. `id` goes into traces, so it holds no user text.

    A past turn's `origin` is its (session id, turn id), by which it is not sent twice.
    """

    kind: Kind
    id: str
    text: str
    source: str
    relevance: float = 0.0
    origin: tuple[str, str] | None = None


@dataclass(frozen=True, slots=True)
class Drop:
    """Something that was considered and left out, with the reason in a few plain words."""

    kind: str
    id: str
    reason: str


@dataclass(frozen=True, slots=True)
class Found:
    """Relevant items, best first within each kind.

    `reuse` says so if the items were loaded ahead, and how long ago. `degraded` names what is
    missing because something was slow or down.
    """

    items: tuple[Item, ...] = ()
    dropped: tuple[Drop, ...] = ()
    reuse: str = ""
    degraded: tuple[str, ...] = ()
