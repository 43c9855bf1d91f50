"""Trains the mode and intent heads from the shipped examples and the user's own."""

from collections import Counter
from collections.abc import Sequence
from pathlib import Path

from pydantic import Field

from memory.encoding import Encoder
from memory.query import EXCERPT_CHARACTERS, head_and_tail
from steward.classification.features import turn_features
from steward.classification.llm_reader import Labels
from steward.classification.local import INTENT_HEAD, MODE_HEAD
from steward.heads import SHIPPED_EXAMPLES, read_examples, train_head

# Chosen by cross-validation on the shipped examples.
_FLEXIBILITY = 10
_LEXICAL_WEIGHT = 2
# A team writes few examples, and writes them where the shipped ones are wrong for it.
_OWN_IMPORTANCE = 5


class TurnExample(Labels):
    text: str = Field(pattern=r"\S")


def shipped_examples() -> list[TurnExample]:
    return read_examples(sorted((SHIPPED_EXAMPLES / "turns").glob("*.jsonl")), TurnExample)


def train(encoder: Encoder, extra_files: Sequence[Path], folder: Path) -> str:
    """Writes both heads into `folder`, and says how they did on examples held out in turn."""
    own = read_examples(extra_files, TurnExample)
    # Of two examples with one text, the later stands.
    examples = list({example.text: example for example in [*shipped_examples(), *own]}.values())
    own_texts = {example.text for example in own}
    vectors = [encoder.encode(example.text) for example in examples]
    features = [turn_features(head_and_tail(e.text, EXCERPT_CHARACTERS)) for e in examples]

    scores = []
    for name, labels in (
        (MODE_HEAD, [example.mode.value for example in examples]),
        (INTENT_HEAD, [example.intent.value for example in examples]),
    ):
        # How many examples a label has says nothing of how often users mean it.
        sizes = Counter(labels)
        importance = [
            len(labels) / len(sizes) / sizes[label] * (_OWN_IMPORTANCE if is_own else 1)
            for label, is_own in zip(labels, (e.text in own_texts for e in examples), strict=True)
        ]
        trained = train_head(
            encoder,
            vectors,
            features,
            labels,
            flexibility=_FLEXIBILITY,
            lexical_weight=_LEXICAL_WEIGHT,
            importance=importance,
        )
        trained.head.save(folder, name)
        scores.append(f"{name} {trained.accuracy:.3f}")
    return (
        f"Turns: {len(examples):,} examples, {len(own_texts):,} of them yours. "
        f"Cross-validated accuracy: {', '.join(scores)}."
    )
