"""What search needs of a text, in the compact form that is stored beside it."""

import re
from collections import Counter
from dataclasses import dataclass
from zlib import crc32

import numpy as np
from numpy.typing import NDArray

from memory import lexical
from memory.encoding import Vector
from memory.guards import prefetch_signature
from memory.identity import digest

# A posting is 64 bits: the term's hash, then the row of its text, then how often it occurs there.
TERM_SHIFT = 32
ROW_SHIFT = 8
MAX_COUNT = (1 << ROW_SHIFT) - 1
POSTING = np.dtype("<u8")

# A long paste is taken in pieces that end at a space, so that other threads run in between.
_PIECE = re.compile(r".{1,4000}\S{0,200}", re.DOTALL)


@dataclass(frozen=True, slots=True)
class Features:
    """`terms` are postings for row 0. Texts with one `signature` are near-duplicates."""

    vector: bytes
    terms: bytes
    signature: int

    def unit_vector(self) -> Vector:
        vector = np.frombuffer(self.vector, np.int8).astype(np.float32)
        unit: Vector = vector / np.sqrt(vector @ vector)
        return unit


def quantised(vector: Vector) -> NDArray[np.int8]:
    """Whole numbers add up exactly in any order, so scores are the same on every machine."""
    whole: NDArray[np.int8] = np.rint(vector * (127 / np.abs(vector).max())).astype(np.int8)
    return whole


def term_key(term: str) -> int:
    return crc32(term.encode()) << TERM_SHIFT


def features_of(vector: Vector, *texts: str) -> Features:
    pieces = (piece[0] for text in texts for piece in _PIECE.finditer(text))
    counts = Counter(term_key(term) for piece in pieces for term in lexical.terms(piece))
    postings = [key | min(count, MAX_COUNT) for key, count in counts.items()]
    signature = int(digest(*map(prefetch_signature, texts))[:15], 16)
    return Features(quantised(vector).tobytes(), np.array(postings, POSTING).tobytes(), signature)
