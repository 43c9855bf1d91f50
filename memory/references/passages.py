"""A passage of the docs as a point in a collection, and back."""

import re
from collections import Counter
from collections.abc import Iterable
from zlib import crc32

import numpy as np

from memory import fusion, lexical
from memory.vectors import Payload, Weights

# A constant, not the collection's mean, so that a point can go into the next edition unchanged.
_TYPICAL_TERMS = 60
_NAME_WORD = re.compile(r"[^\W\d_][^\W_]*")
_MAX_QUERY_TERMS = 48
_MAX_IDENTIFIERS = 16
_MAX_EMPHASIS = 8.0


def searched_text(payload: Payload) -> str:
    """What is encoded and indexed. The file's name and the headings say what it is about."""
    name = payload["page"].rpartition("/")[2].partition(".")[0]
    subjects = [" ".join(_NAME_WORD.findall(name)), *payload["headings"]]
    return f"{' > '.join(filter(None, subjects))}\n{payload['text']}".lstrip()


def source_of(payload: Payload) -> str:
    """Product, version and page, and those headings that the text does not begin with."""
    opening = payload["text"].partition("\n")[0]
    headings = [heading for heading in payload["headings"] if heading not in opening]
    return " > ".join([f"{payload['product']} {payload['version']}, {payload['page']}", *headings])


def passage_weights(text: str) -> Weights:
    counts = Counter(map(_number, lexical.terms(text)))
    frequencies = np.fromiter(counts.values(), np.float32, len(counts))
    weights = fusion.saturation(frequencies, frequencies.sum(keepdims=True), _TYPICAL_TERMS)
    return dict(zip(counts, weights.tolist(), strict=True))


def query_weights(terms: Iterable[str]) -> Weights:
    """Of a long paste, its identifiers, then the terms at its ends, where the question is."""
    distinct = list(dict.fromkeys(terms))
    identifiers = [term for term in distinct if "_" in term.strip("_")][:_MAX_IDENTIFIERS]
    if len(distinct) > _MAX_QUERY_TERMS:
        distinct = distinct[: _MAX_QUERY_TERMS // 2] + distinct[-_MAX_QUERY_TERMS // 2 :]
    weights = dict.fromkeys(map(_number, distinct), 1.0)
    # No identifier is in the docs by chance, so a long turn must not drown it.
    emphasis = min(max(2.0, len(distinct) / 2 / max(len(identifiers), 1)), _MAX_EMPHASIS)
    return weights | dict.fromkeys(map(_number, identifiers), emphasis)


def _number(term: str) -> int:
    return crc32(term.encode())
