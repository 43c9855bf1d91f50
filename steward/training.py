"""Trains all of the Steward's heads for one encoder."""

import logging
from collections.abc import Sequence
from pathlib import Path

from pydantic import BaseModel

from memory.encoding import Encoder
from memory.errors import EncoderMismatch, InputTooLarge, InvalidFile
from steward.admission import training as facts
from steward.admission import update_training as updates
from steward.classification import training as turns
from steward.classification.local import INTENT_HEAD, LocalModel
from steward.heads import (
    MAX_EXAMPLES_BYTES,
    SHIPPED_MODELS,
    head_file,
    models_folder,
    read_examples,
)

logger = logging.getLogger(__name__)

_TRAINERS = {"facts": facts.train, "turns": turns.train}


def train_heads(
    encoder: Encoder,
    data_dir: Path,
    turn_files: Sequence[Path] = (),
    fact_files: Sequence[Path] = (),
) -> list[str]:
    """Trains into the data folder and returns a report. It blocks for a minute or so.

    Where no files are given, the user's earlier examples are used again.
    """
    # A bad line is reported at once, before anything is replaced.
    given = {
        "facts": _merged(fact_files, facts.FactExample),
        "turns": _merged(turn_files, turns.TurnExample),
    }
    folder = models_folder(data_dir)
    data_dir.mkdir(mode=0o700, parents=True, exist_ok=True)
    folder.mkdir(exist_ok=True)
    report = [updates.train(encoder, folder)]
    for kind, train in _TRAINERS.items():
        # The copy lets a later training, for another encoder, keep what the user taught.
        kept = folder / f"{kind}.jsonl"
        if (content := given[kind]) is not None:
            draft = kept.with_suffix(".draft")
            draft.write_bytes(content)
            draft.replace(kept)
        report.append(train(encoder, [kept] if kept.exists() else [], folder))
    return report


def train_shipped_heads(encoder: Encoder) -> list[str]:
    report = [updates.train(encoder, SHIPPED_MODELS)]
    return report + [train(encoder, (), SHIPPED_MODELS) for train in _TRAINERS.values()]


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


def _merged(files: Sequence[Path], shape: type[BaseModel]) -> bytes | None:
    if not files:
        return None
    lines = [f"{example.model_dump_json()}\n" for example in read_examples(files, shape)]
    if len(content := "".join(lines).encode()) > MAX_EXAMPLES_BYTES:
        raise InputTooLarge(f"Together the examples are over {MAX_EXAMPLES_BYTES:,} bytes.")
    if not content:
        raise InvalidFile(f"There are no examples in {', '.join(map(str, files))}.")
    return content
