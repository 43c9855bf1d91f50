"""What an edition must pass before it is offered. Each failure says what was measured."""

import numpy as np

from memory.encoding import EncoderPool
from memory.errors import CheckFailed
from memory.query import prepare
from memory.references.library import Library
from memory.references.records import EditionRecord
from memory.verdict import Edition
from steward.knowledge.documents.manifest import Probe
from steward.knowledge.reports import Survey
from steward.knowledge.settings import Thresholds

# With fewer, a mean vector says more about one page than about the docs.
_ENOUGH_CHUNKS = 20
_HARMLESS_DUPLICATES = 2
_OVERRIDE = "If that is intended, sync with --force."

# What `--force` checks against.
WAIVED = Thresholds(
    min_chunk_ratio=0, max_duplicate_share=1, max_mean_similarity=1, min_live_similarity=-1
)


def check_chunks(survey: Survey, live: EditionRecord | None, limits: Thresholds) -> None:
    if not survey.chunks:
        raise CheckFailed(
            f"The source has no text to ingest ({len(survey.skipped)} files were skipped). Check "
            "source_url, path, include and exclude."
        )
    if live and survey.chunks < live.chunks * limits.min_chunk_ratio:
        raise CheckFailed(
            f"The chunk count falls from {live.chunks:,} in the live version to "
            f"{survey.chunks:,}. {_OVERRIDE}"
        )
    if survey.duplicates > max(_HARMLESS_DUPLICATES, survey.chunks * limits.max_duplicate_share):
        raise CheckFailed(
            f"{survey.duplicates:,} of the {survey.chunks:,} chunks are duplicates. {_OVERRIDE}"
        )


def check_vectors(new: EditionRecord, live: EditionRecord | None, limits: Thresholds) -> None:
    centre = np.array(new.centre)
    if not np.isfinite(centre).all():
        raise CheckFailed("The encoder gave vectors that are not numbers. Check the model.")
    if new.chunks < _ENOUGH_CHUNKS:
        return
    # For unit vectors, the mean cosine of all pairs is the squared length of their mean.
    if (alike := min(centre @ centre, 1)) > limits.max_mean_similarity:
        raise CheckFailed(
            f"The embeddings have collapsed: the mean similarity of two chunks is {alike:.3f}, so "
            f"a search cannot tell them apart. {_OVERRIDE}"
        )
    if live and live.chunks >= _ENOUGH_CHUNKS and live.encoder == new.encoder:
        cosine = centre @ live.centre / (np.linalg.norm(centre) * np.linalg.norm(live.centre))
        if cosine < limits.min_live_similarity:
            raise CheckFailed(
                f"The embeddings have drifted: their similarity to the live version's is "
                f"{cosine:.2f}, as for docs on another subject. {_OVERRIDE}"
            )


async def check_probe(
    probe: Probe, tenant: str, edition: Edition, library: Library, encoders: EncoderPool
) -> None:
    """Asks through the same search as a turn does."""
    found = await library.search(tenant, edition, await prepare(probe.question, encoders))
    if not found.items:
        raise CheckFailed(f"The probe {probe.question!r} finds no passage.")
    expected = _plain(probe.expect or "")
    if not any(expected in _plain(item.text) for item in found.items):
        raise CheckFailed(f"The probe {probe.question!r} finds no passage with {probe.expect!r}.")


def _plain(text: str) -> str:
    return " ".join(text.casefold().split())
