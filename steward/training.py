"""Trains all of the Steward's heads for one encoder."""

import codecs
import logging
from collections.abc import Sequence
from pathlib import Path

from memory.encoding import Encoder
from memory.errors import EncoderMismatch
from steward.classification import training as turns
from steward.classification.local import INTENT_HEAD, LocalModel
from steward.heads import SHIPPED_MODELS, head_file, models_folder, read_examples

logger = logging.getLogger(__name__)


def own_examples(data_dir: Path, kind: str) -> Path:
    """A copy of the examples last given, so that a later training does not lose them."""
    return models_folder(data_dir) / f"{kind}.jsonl"


def train_heads(
    encoder: Encoder,
    data_dir: Path,
    turn_files: Sequence[Path] = (),
    fact_files: Sequence[Path] = (),
) -> list[str]:
    """Trains into the data folder and returns a report. It blocks for a minute or so.

    Where no files are given, the user's earlier examples are used again.
    """
    data_dir.mkdir(mode=0o700, parents=True, exist_ok=True)
    # A bad line is reported at once, before any head is replaced.
    read_examples(turn_files, turns.TurnExample)
    report = []
    for kind, train, files in (("turns", turns.train, turn_files),):
        kept = own_examples(data_dir, kind)
        earlier = [kept] if kept.exists() else []
        report.append(train(encoder, files or earlier, models_folder(data_dir)))
        if files:
            contents = [file.read_bytes().removeprefix(codecs.BOM_UTF8) for file in files]
            draft = kept.with_suffix(".draft")
            draft.write_bytes(b"\n".join(contents))
            draft.replace(kept)
    return report


def train_shipped_heads(encoder: Encoder) -> list[str]:
    return [train(encoder, (), SHIPPED_MODELS) for train in (turns.train,)]


def open_local_model(encoder: Encoder, data_dir: Path) -> LocalModel:
    """Trains first if the shipped heads are of another encoder and there are no others."""
    try:
        return LocalModel(data_dir, encoder)
    except EncoderMismatch:
        # It is written last, so a training that was cut short starts again.
        if head_file(models_folder(data_dir), INTENT_HEAD).exists():
            raise
    logger.warning("Training the heads for %s. This is done once, in minutes.", encoder.identity)
    train_heads(encoder, data_dir)
    return LocalModel(data_dir, encoder)
