"""One turn's raw mode and intent, by the backend that the settings choose."""

import asyncio
import logging
from dataclasses import dataclass, replace

from memory.errors import StewardError
from memory.guards import leans_on_context
from memory.identity import Owner
from memory.query import Query
from memory.verdict import Intent, Mode, Reading, VerdictSource
from steward.classification.cached_reader import CachedReader
from steward.classification.llm_reader import LlmReader
from steward.classification.local import LocalModel, local_reading
from steward.classification.settings import StewardSettings

logger = logging.getLogger(__name__)


@dataclass(frozen=True, slots=True)
class Estimate:
    """The local head's calibrated probabilities, likeliest first, and its own reading.

    `leans_on_context` marks a follow-up such as "yes, do it". `settled` means that `read` would
    return `reading` without asking anyone.
    """

    modes: tuple[tuple[Mode, float], ...]
    intents: tuple[tuple[Intent, float], ...]
    reading: Reading
    leans_on_context: bool
    settled: bool


class Classifier:
    def __init__(
        self,
        settings: StewardSettings,
        local: LocalModel,
        llm: LlmReader | None = None,
        cached: CachedReader | None = None,
    ) -> None:
        self._local = local
        self._llm = llm
        self._cached = cached
        self._cascade = settings.chosen_backend == "cascade"
        self._confident = settings.cascade_confidence

    def estimate(self, query: Query) -> Estimate:
        modes, intents = self._local.rank(query)
        reading = local_reading(modes, intents)
        confident = min(reading.confidence, intents[0][1]) >= self._confident
        leans = leans_on_context(query.excerpt)
        # The LLM sees one turn, so it knows no more about "yes, do it" than the head does.
        settled = not self._llm or (self._cascade and (confident or leans))
        return Estimate(modes, intents, reading, leans, settled)

    async def read(
        self, owner: Owner | None, query: Query, estimate: Estimate, seconds: float | None = None
    ) -> Reading:
        """Never fails, and takes at most `seconds`. With no owner, the cache is not used."""
        if estimate.settled or not self._llm:
            return estimate.reading
        try:
            async with asyncio.timeout(seconds):
                if self._cached and owner and not estimate.leans_on_context:
                    odds = sorted((*estimate.modes, *estimate.intents))
                    return await self._cached.read(owner, query, [share for _, share in odds])
                return await self._llm.read(query.text)
        except (StewardError, TimeoutError) as error:
            logger.warning("Using the local reading. %s", str(error) or "The call's time ran out.")
            return replace(estimate.reading, source=VerdictSource.FALLBACK)
