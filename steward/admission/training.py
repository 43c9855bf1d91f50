"""Trains the admission head from the shipped examples and the user's own."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
from pydantic import BaseModel, Field, field_validator

from memory.encoding import Encoder
from steward.admission.local import (
    HEAD_NAME,
    KEEP_ABOVE,
    KEPT_LABELS,
    REJECTED_LABELS,
    statement_features,
)
from steward.heads import SHIPPED_EXAMPLES, read_examples, train_head

# Chosen by cross-validation on the shipped examples.
_FLEXIBILITY = 20
_LEXICAL_WEIGHT = 1.4
_OWN_IMPORTANCE = 5
# People state their own facts far more often than common knowledge, which looks just like them.
_RARE_IN_USE = {"not_a_fact": 0.3}


class FactExample(BaseModel):
    text: str = Field(pattern=r"\S")
    label: str

    @field_validator("label")
    @classmethod
    def _known(cls, label: str) -> str:
        if (plain := label.strip().lower()) not in (labels := (*KEPT_LABELS, *REJECTED_LABELS)):
            raise ValueError(f"must be one of {', '.join(labels)}")
        return plain


def shipped_examples() -> list[FactExample]:
    return read_examples(sorted((SHIPPED_EXAMPLES / "facts").glob("*.jsonl")), FactExample)


def train(encoder: Encoder, extra_files: Sequence[Path], folder: Path) -> str:
    """Writes the head into `folder`, and says how it did on examples held out in turn."""
    own = {example.text: example.label for example in read_examples(extra_files, FactExample)}
    labels = {example.text: example.label for example in shipped_examples()} | own
    trained = train_head(
        encoder,
        [encoder.encode(text) for text in labels],
        [statement_features(text) for text in labels],
        list(labels.values()),
        flexibility=_FLEXIBILITY,
        lexical_weight=_LEXICAL_WEIGHT,
        importance=[
            _OWN_IMPORTANCE if text in own else _RARE_IN_USE.get(label, 1)
            for text, label in labels.items()
        ],
    )
    trained.head.save(folder, HEAD_NAME)
    kept = trained.held_out[:, np.isin(trained.head.labels, KEPT_LABELS)].sum(axis=1) > KEEP_ABOVE
    wanted = np.isin(list(labels.values()), KEPT_LABELS)
    return (
        f"Facts: {len(labels):,} examples, {len(own):,} of them yours. Cross-validated, before "
        f"the structural rules: precision {wanted[kept].mean():.3f}, "
        f"recall {kept[wanted].mean():.3f}."
    )
