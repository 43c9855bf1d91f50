"""A passage of the docs as a point in a collection, and back."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from zlib import crc32

import numpy as np

from memory import fusion, lexical
from memory.encoding import Vector
from memory.vectors import Payload, Point, Weights

# A constant, not the collection's mean, so that a point can go into the next edition unchanged.
_TYPICAL_TERMS = 60
_MAX_QUERY_TERMS = 48


@dataclass(frozen=True, slots=True)
class Passage:
    """`heading` is the path of headings above it. `file` is a digest of its page's content."""

    page: str
    heading: str
    text: str
    file: str

    @classmethod
    def of(cls, payload: Payload) -> "Passage":
        return cls(payload["page"], payload["heading"], payload["text"], payload["file"])

    @property
    def searched(self) -> str:
        """What is encoded. The headings say what a bare example is about."""
        return f"{self.heading}\n{self.text}"

    def point(self, number: int, vector: Vector) -> Point:
        payload = {"page": self.page, "heading": self.heading, "text": self.text, "file": self.file}
        counts = Counter(map(_number, lexical.terms(self.searched)))
        frequencies = np.fromiter(counts.values(), np.float32, len(counts))
        weights = fusion.saturation(frequencies, frequencies.sum(), _TYPICAL_TERMS)
        return Point(number, vector, payload, dict(zip(counts, weights.tolist(), strict=True)))


def query_weights(terms: Iterable[str]) -> Weights:
    """Of a long paste, the first and last terms, which is where the question is."""
    distinct = list(dict.fromkeys(terms))
    if len(distinct) > _MAX_QUERY_TERMS:
        distinct = distinct[: _MAX_QUERY_TERMS // 2] + distinct[-_MAX_QUERY_TERMS // 2 :]
    return dict.fromkeys(map(_number, distinct), 1.0)


def _number(term: str) -> int:
    return crc32(term.encode())
