"""Trains the head that tells a replaced fact from a restated or a coexisting one."""

from collections.abc import Iterator, Sequence
from functools import cache
from pathlib import Path

from pydantic import BaseModel

from memory.encoding import Encoder
from steward.admission.decisions import Known, Relation
from steward.admission.updates import UPDATES_HEAD, compared
from steward.heads import SHIPPED_EXAMPLES, Head, read_examples, train_head

# Chosen by cross-validation, with the pairs of one known statement held out together.
_FLEXIBILITY = 10


class UpdateExample(BaseModel):
    """A known statement, and later ones by what they do to it."""

    known: str
    supersedes: list[str] = []
    coexists: list[str] = []
    duplicate: list[str] = []

    def pairs(self) -> Iterator[tuple[str, str, Relation]]:
        """What holds of the known statement holds of its paraphrases too."""
        for old in (self.known, *self.duplicate):
            yield from ((old, new, Relation.SUPERSEDES) for new in self.supersedes)
            yield from ((old, new, Relation.COEXISTS) for new in self.coexists)
        for same in self.duplicate:
            yield self.known, same, Relation.DUPLICATE
            yield same, self.known, Relation.DUPLICATE


def shipped_examples() -> list[UpdateExample]:
    return read_examples(sorted((SHIPPED_EXAMPLES / UPDATES_HEAD).glob("*.jsonl")), UpdateExample)


def fitted(encoder: Encoder, examples: Sequence[UpdateExample]) -> Head:
    encode = cache(encoder.encode)
    pairs = [pair for example in examples for pair in example.pairs()]
    return train_head(
        encoder,
        [encode(old) * encode(new) for old, new, _ in pairs],
        [
            compared(Known("", old, encode(old)), new, encode(new)).features()
            for old, new, _ in pairs
        ],
        [relation.value for _, _, relation in pairs],
        flexibility=_FLEXIBILITY,
    ).head


def train(encoder: Encoder, folder: Path) -> str:
    """Writes the head into `folder`. Its folds share statements, so no score is reported."""
    examples = shipped_examples()
    fitted(encoder, examples).save(folder, UPDATES_HEAD)
    return f"Updates: {sum(len(list(example.pairs())) for example in examples):,} pairs."
