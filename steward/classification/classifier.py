"""One turn's raw mode and intent, by the backend that the settings choose."""

from dataclasses import dataclass
from typing import Protocol

from memory.identity import Owner
from memory.query import Query
from memory.verdict import Intent, Mode, Reading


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


class Classifier(Protocol):
    def estimate(self, query: Query) -> Estimate: ...

    async def read(
        self, owner: Owner | None, query: Query, estimate: Estimate, seconds: float | None = None
    ) -> Reading:
        """Never fails, and takes at most `seconds`. With no owner, the cache is not used."""
