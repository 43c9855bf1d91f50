"""The classifier and its semantic cache."""

from typing import Any

from server.wiring.core import Core
from steward.classification.classifier import Classifier
from steward.classification.llm_reader import LlmReader
from steward.classification.local import HEAD_NAME, LocalModel
from steward.heads import load_head


async def open_classifier(core: Core, vectors: Any) -> Classifier:
    settings = core.settings.steward
    local = LocalModel(load_head(HEAD_NAME, core.settings.data_dir, core.encoders.encoder))
    if not core.llm or settings.chosen_backend == "local":
        return Classifier(settings, local)
    return Classifier(settings, local, LlmReader(core.llm))
