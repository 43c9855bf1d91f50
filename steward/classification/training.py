"""Trains the local head from the shipped examples and the user's own."""

from collections.abc import Sequence
from pathlib import Path

from pydantic import Field

from memory.encoding import Encoder
from steward.classification.features import turn_features
from steward.classification.llm_reader import Labels
from steward.classification.local import HEAD_NAME, joint_label
from steward.heads import SHIPPED_EXAMPLES, read_examples, train_head


class TurnExample(Labels):
    text: str = Field(pattern=r"\S")


def train(encoder: Encoder, extra_files: Sequence[Path], folder: Path) -> str:
    shipped = sorted((SHIPPED_EXAMPLES / "turns").glob("*.jsonl"))
    examples = read_examples([*shipped, *extra_files], TurnExample)
    trained = train_head(
        encoder,
        [encoder.encode(example.text) for example in examples],
        [turn_features(example.text) for example in examples],
        [joint_label(example.mode, example.intent) for example in examples],
    )
    trained.head.save(folder, HEAD_NAME)
    return str(trained.accuracy)
