"""A small calibrated linear model over a text's embedding and hashed lexical features."""

import codecs
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any
from zipfile import BadZipFile
from zlib import crc32
from zlib import error as BadDeflate

import numpy as np
from numpy.typing import NDArray
from pydantic import BaseModel, ValidationError

from memory.config_file import describe
from memory.encoding import Encoder, Vector
from memory.errors import EncoderMismatch, InputTooLarge, InvalidFile

Probabilities = NDArray[np.float32]

SHIPPED_MODELS = Path(__file__).parent / "models"
SHIPPED_EXAMPLES = Path(__file__).parent / "examples"
MAX_EXAMPLES_BYTES = 20_000_000

_BUCKETS = 1 << 20
_FOLDS = 5
_RETRAIN = "Run `memory-steward train` with the same settings."


@dataclass(frozen=True, eq=False)
class Head:
    """`lexical` has a row for each of the `buckets` seen in training, and `rarity` a weight."""

    encoder: str
    labels: tuple[str, ...]
    bias: NDArray[np.float32]
    dense: NDArray[np.float32]
    buckets: NDArray[np.uint32]
    rarity: NDArray[np.float32]
    lexical: NDArray[np.float32]

    @cached_property
    def _rows(self) -> NDArray[np.int32]:
        """By bucket. One that training never saw gets row 0, which weighs nothing."""
        rows = np.zeros(_BUCKETS, np.int32)
        rows[self.buckets] = np.arange(1, len(self.buckets) + 1)
        return rows

    @cached_property
    def _weighted(self) -> NDArray[np.float32]:
        """Each row's weights times its rarity, then its part of the squared norm."""
        rarity = self.rarity[:, None]
        return np.pad(np.hstack([self.lexical * rarity, rarity * rarity]), ((1, 0), (0, 0)))

    def predict(self, vector: Vector, features: Iterable[str]) -> Probabilities:
        """One probability for each of `labels`. A feature counts once, however often it comes."""
        return self.weigh(vector, buckets_of(features))

    def weigh(self, vector: Vector, buckets: NDArray[np.intp]) -> Probabilities:
        """As `predict`, for heads that share the hashing of their features."""
        total = self._weighted.take(self._rows.take(buckets), axis=0).sum(axis=0)
        lexical = total[:-1] / (float(total[-1]) ** 0.5 or 1)
        return _softmax(vector @ self.dense + self.bias + lexical)

    def save(self, folder: Path, name: str) -> Path:
        """Replaces `folder/NAME.npz` in one step, so that a crash leaves the old head whole."""
        folder.mkdir(parents=True, exist_ok=True)
        draft = folder / f"{name}.draft.npz"
        np.savez_compressed(
            draft,
            encoder=self.encoder,
            labels=self.labels,
            buckets=self.buckets,
            **{part: getattr(self, part).astype(np.float16) for part in _WEIGHTS},
        )
        return draft.replace(head_file(folder, name))


_WEIGHTS = ("bias", "dense", "rarity", "lexical")


@dataclass(frozen=True, eq=False)
class Trained:
    """`held_out` has each example's probabilities, from a model that had not seen it."""

    head: Head
    held_out: Probabilities
    accuracy: float


def models_folder(data_dir: Path) -> Path:
    return data_dir / "models"


def head_file(folder: Path, name: str) -> Path:
    return folder / f"{name}.npz"


def load_head(name: str, data_dir: Path, encoder: Encoder) -> Head:
    """The head trained into the data folder if there is one, else the shipped one."""
    own = head_file(models_folder(data_dir), name)
    path = own if own.exists() else SHIPPED_MODELS / own.name
    try:
        with path.open("rb") as file, np.load(file, allow_pickle=False) as stored:
            head = Head(
                encoder=str(stored["encoder"]),
                labels=tuple(stored["labels"].tolist()),
                buckets=stored["buckets"],
                **{part: stored[part].astype(np.float32) for part in _WEIGHTS},
            )
    except (OSError, EOFError, KeyError, ValueError, BadZipFile, BadDeflate) as error:
        raise InvalidFile(f"{path} is not a readable model. {_RETRAIN}") from error
    if head.encoder != encoder.identity:
        raise EncoderMismatch(
            f"{path} was trained for {head.encoder}, but the encoder is {encoder.identity}. "
            f"{_RETRAIN}"
        )
    head.predict(np.zeros(encoder.dimensions, np.float32), ())  # Builds the index before any call.
    return head


def train_head(
    encoder: Encoder,
    vectors: Sequence[Vector],
    features: Sequence[Iterable[str]],
    labels: Sequence[str],
    *,
    flexibility: float = 10.0,
    lexical_weight: float = 1.0,
    importance: Sequence[float] | None = None,
) -> Trained:
    """The same examples give the same head. Every label needs five examples or more.

    `flexibility` is the inverse strength of regularisation, scikit-learn's `C`. `importance`
    weighs each example.
    """
    from scipy import sparse
    from scipy.optimize import minimize_scalar
    from sklearn.linear_model import LogisticRegression
    from sklearn.model_selection import StratifiedKFold

    buckets, rarity, lexical = _lexical_matrix(features)
    inputs = sparse.hstack([np.array(vectors), lexical * lexical_weight], "csr", np.float32)
    names, truth = np.unique(labels, return_inverse=True)
    weighted = np.ones(len(truth)) if importance is None else np.array(importance)

    def fitted(rows: Any) -> tuple[Any, Any]:
        model = LogisticRegression(alpha=1 / flexibility, max_iter=300)
        model.fit(inputs[rows], truth[rows], weighted[rows])
        weights, bias = model.coef_.T, model.intercept_
        if len(names) == 2:
            return np.hstack([-weights, weights]) / 2, np.hstack([-bias, bias]) / 2
        return weights, bias

    scores = np.zeros((len(truth), len(names)), np.float32)
    for seen, unseen in StratifiedKFold(_FOLDS, shuffle=True, random_state=0).split(inputs, truth):
        weights, bias = fitted(seen)
        scores[unseen] = inputs[unseen] @ weights + bias

    def surprise(sharpness: float) -> float:
        return float(-np.log(_softmax(scores * sharpness)[range(len(truth)), truth] + 1e-9).mean())

    # Temperature scaling on held-out scores makes the probabilities mean what they say.
    sharpness = float(minimize_scalar(surprise, bounds=(0.1, 10)).x)
    weights, bias = ((part * sharpness).astype(np.float32) for part in fitted(slice(None)))
    dense, by_bucket = np.split(weights, [encoder.dimensions])
    head = Head(
        encoder.identity,
        tuple(names.tolist()),
        bias,
        dense,
        buckets,
        rarity,
        np.ascontiguousarray(by_bucket * lexical_weight),
    )
    accuracy = float((scores.argmax(axis=1) == truth).mean())
    return Trained(head, _softmax(scores * sharpness), accuracy)


def read_examples[Example: BaseModel](paths: Iterable[Path], shape: type[Example]) -> list[Example]:
    """UTF-8 files with one JSON object a line. Blank lines are skipped."""
    examples = []
    for path in paths:
        try:
            with path.open("rb") as file:
                content = file.read(MAX_EXAMPLES_BYTES + 1)
        except OSError as error:
            raise InvalidFile(f"Cannot read {path}: {error.strerror}.") from error
        if len(content) > MAX_EXAMPLES_BYTES:
            raise InputTooLarge(f"{path} is larger than {MAX_EXAMPLES_BYTES:,} bytes.")
        for number, line in enumerate(content.removeprefix(codecs.BOM_UTF8).splitlines(), 1):
            try:
                if line.strip():
                    examples.append(shape.model_validate_json(line))
            except ValidationError as error:
                raise InvalidFile(
                    f"{path}, line {number}: {describe(error)}. "
                    "The file must be UTF-8, with one JSON object a line."
                ) from error
    return examples


def buckets_of(features: Iterable[str]) -> NDArray[np.intp]:
    return np.fromiter(_hashed(features), np.intp)


def _hashed(features: Iterable[str]) -> dict[int, None]:
    # In the order given, so that the sums come out the same in every process.
    return {code % _BUCKETS: None for code in map(crc32, map(str.encode, features))}


def _lexical_matrix(features: Sequence[Iterable[str]]) -> tuple[Any, Any, Any]:
    """The buckets that two examples or more have, their IDF, and a unit row for each example."""
    from scipy import sparse
    from sklearn.preprocessing import normalize

    hashed = [_hashed(example) for example in features]
    columns = [bucket for example in hashed for bucket in example]
    starts = np.cumsum([0, *map(len, hashed)])
    present = sparse.csr_matrix((np.ones(len(columns)), columns, starts), (len(hashed), _BUCKETS))
    counts = np.bincount(columns)
    buckets = np.flatnonzero(counts > 1).astype(np.uint32)
    rarity = (1 + np.log(len(hashed) / counts[buckets])).astype(np.float32)
    return buckets, rarity, normalize(present[:, buckets].multiply(rarity).tocsr())


def _softmax(scores: NDArray[np.float32]) -> Probabilities:
    odds = np.exp(scores - scores.max(axis=-1, keepdims=True))
    shares: Probabilities = odds / odds.sum(axis=-1, keepdims=True)
    return shares
