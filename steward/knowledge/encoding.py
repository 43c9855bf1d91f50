"""Chunks become points, on every core."""

import os
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from itertools import chain

import numpy as np

from memory.encoding import PASSAGE_WINDOW, Encoder, Vector
from memory.references.passages import passage_weights, searched_text
from memory.vectors import Payload, Point, Weights

_CHUNKS_PER_JOB = 16
_FENCE = re.compile(r"^[ \t]*(?:```|~~~).*", re.MULTILINE)
_MARKUP = re.compile(r"\]\([^()\s]*\)|[`*\[\]]|^#+ |!!!", re.MULTILINE)
_CODE_SHARE = 0.7
# The start of a listing says what it is about.
_CODE_WINDOW = 128


def passage_vector(encoder: Encoder, text: str) -> Vector:
    """Prose and code are encoded apart: together, the code drowns the words that people ask in."""
    parts = _FENCE.split(text)
    prose, code = _MARKUP.sub("", "".join(parts[::2])), "".join(parts[1::2])
    vector = encoder.encode(prose, PASSAGE_WINDOW)
    if not code.strip():
        return vector
    subject = prose.partition("\n")[0]
    both = vector + encoder.encode(subject + code, _CODE_WINDOW) * np.float32(_CODE_SHARE)
    unit: Vector = both / np.linalg.norm(both)
    return unit


class Points:
    """The points of one edition in the making. A text is encoded once, or not at all if known."""

    def __init__(self, payloads: Sequence[Payload]) -> None:
        self._payloads = payloads
        self._texts = list(map(searched_text, payloads))
        self._known: dict[str, tuple[Vector, Weights]] = {}

    @property
    def missing(self) -> list[str]:
        return [text for text in dict.fromkeys(self._texts) if text not in self._known]

    def borrow(self, earlier: Iterable[Point]) -> None:
        for point in earlier:
            self._known[searched_text(point.payload)] = (point.vector, point.weights)

    def encode(self, encoder: Encoder, progress: Callable[[int, int], None]) -> None:
        def job(texts: list[str]) -> list[tuple[Vector, Weights]]:
            return [(passage_vector(encoder, text), passage_weights(text)) for text in texts]

        missing = self.missing
        with ThreadPoolExecutor(os.process_cpu_count()) as pool:
            encoded = chain.from_iterable(pool.map(job, _jobs(missing)))
            for done, (text, both) in enumerate(zip(missing, encoded, strict=True), 1):
                self._known[text] = both
                progress(done, len(missing))

    def centre(self) -> tuple[float, ...]:
        total = sum(self._known[text][0].astype(np.float64) for text in self._texts)
        return tuple(np.round(total / len(self._texts), 5).tolist())

    def numbered(self) -> list[Point]:
        """In reading order, which is also the order that breaks a tie in a search."""
        return [
            Point(number, self._known[text][0], payload, self._known[text][1])
            for number, (text, payload) in enumerate(zip(self._texts, self._payloads, strict=True))
        ]


def _jobs(texts: list[str]) -> Iterator[list[str]]:
    for start in range(0, len(texts), _CHUNKS_PER_JOB):
        yield texts[start : start + _CHUNKS_PER_JOB]
