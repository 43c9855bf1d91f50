"""Collections of vectors: open ones that change, and sealed ones that are written once."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Protocol

from memory.encoding import Vector

Payload = Mapping[str, Any]
# A sparse vector: the weight of each 32-bit term number.
Weights = Mapping[int, float]
# Point ids with their scores.
Scored = list[tuple[int, float]]


@dataclass(frozen=True, slots=True, eq=False)
class Point:
    """`id` is below 2**63, `vector` has unit length and `payload` is JSON."""

    id: int
    vector: Vector
    payload: Payload
    weights: Weights = field(default_factory=dict)


@dataclass(frozen=True, slots=True)
class Hit:
    id: int
    score: float
    payload: Payload


@dataclass(frozen=True, slots=True)
class Where:
    """Conditions on payload fields, all of which must hold."""

    equal: Mapping[str, str] = field(default_factory=dict)
    at_least: Mapping[str, float] = field(default_factory=dict)
    below: Mapping[str, float] = field(default_factory=dict)


EVERYTHING = Where()


class Workshop(Protocol):
    """The slow, blocking work on sealed collections. It can be sent to another process."""

    def read(self, name: str) -> Iterator[Point]: ...

    def write(self, name: str, points: Sequence[Point]) -> None:
        """Make a sealed collection, in place of any remains of that name."""


class VectorStore(Protocol):
    """A store that is down, or a collection that is missing, raises `Unavailable`."""

    @property
    def shared(self) -> bool:
        """Whether other replicas see the same collections."""

    @property
    def workshop(self) -> Workshop: ...

    async def ensure(
        self, name: str, dimensions: int, keywords: Sequence[str] = (), numbers: Sequence[str] = ()
    ) -> None:
        """Open or create an open collection, with an index on each payload field named.

        It is for what may be lost: one that is damaged, or has other dimensions, starts empty.
        """

    async def upsert(self, name: str, points: Sequence[Point]) -> None: ...

    async def nearest(
        self, name: str, vector: Vector, limit: int, where: Where = EVERYTHING
    ) -> list[Hit]:
        """The points of highest cosine, best first."""

    async def delete(self, name: str, where: Where) -> None: ...

    async def count(self, name: str, where: Where = EVERYTHING) -> int: ...

    async def candidates(
        self, name: str, vector: Vector, weights: Weights, limit: int
    ) -> tuple[Scored, Scored]:
        """A sealed collection's best points by cosine, and by BM25, best first.

        BM25 sums the products of the sparse weights, each times its term's rarity in the
        collection. The caller fuses the two: Qdrant's fusion does not give the same order twice.
        """

    async def fetch(self, name: str, ids: Sequence[int]) -> dict[int, Payload]:
        """The payloads of those of the points that exist."""

    async def collections(self) -> set[str]: ...

    async def drop(self, name: str) -> None:
        """Delete a collection, if there is one, and its aliases."""

    async def aliases(self) -> dict[str, str]: ...

    async def set_alias(self, alias: str, name: str | None) -> None:
        """Point an alias at a collection in one step, or remove it."""

    async def close(self) -> None: ...
