"""The Router: it retrieves around the verdict, and builds the envelope that the verdict allows."""

from collections.abc import Awaitable, Callable, Mapping
from dataclasses import dataclass, replace
from functools import partial

from memory.deadline import Deadline
from memory.envelope import Envelope, TokenCounter, frame_of
from memory.items import Found
from memory.policy import Policy
from memory.query import Inquiry, Query
from memory.verdict import Forecast, Verdict
from router.barrier import Barrier
from router.budget import Fitted, fit
from router.candidates import Candidates, Dialogue
from router.reads import Memories
from router.settings import RouterSettings
from router.strategy import Strategy, choose
from router.timeline import Timeline


@dataclass(frozen=True, slots=True)
class Turn:
    """A turn, read and encoded. `inquiry` is None with no user, or with their records down."""

    tenant: str
    query: Query
    inquiry: Inquiry | None
    dialogue: Dialogue
    deadline: Deadline
    timeline: Timeline


class Router:
    def __init__(self, memories: Memories, counter: TokenCounter, settings: RouterSettings) -> None:
        self._memories = memories
        self._counter = counter
        self._settings = settings
        self._speculating = 0

    async def retrieve(
        self,
        turn: Turn,
        strategy: Strategy | None,
        forecast: Callable[[], Forecast],
        verdict: Callable[[], Awaitable[Verdict]],
        *,
        settled: bool,
    ) -> tuple[Verdict, dict[str, Found]]:
        settings = self._settings
        turn.timeline.strategy, early = choose(
            strategy or settings.strategy,
            forecast,
            branches=settings.branches,
            worthwhile=not settled and self._speculating < settings.max_speculating,
        )
        reads_of = partial(self._memories.reads, turn.tenant, turn.query, turn.inquiry)
        self._speculating += bool(early)
        try:
            return await Barrier(reads_of, turn.deadline, turn.timeline).commit(early, verdict)
        finally:
            self._speculating -= bool(early)

    def envelope(
        self,
        turn: Turn,
        policy: Policy,
        verdict: Verdict,
        found: Mapping[str, Found],
        budget: int | None,
    ) -> Fitted:
        start, plan = turn.timeline.now(), verdict.plan
        frame = frame_of(policy, plan.mode if plan.eligibility.mode_rules else None)
        candidates = Candidates(self._counter, verdict)
        candidates.add_dialogue(turn.dialogue)
        candidates.add_found(found)
        fitted = fit(
            Envelope(frame, turn.query.text),
            candidates.by_value(),
            self._counter,
            budget,
            self._settings.context_tokens,
        )
        if turn.inquiry:
            self._memories.outside.used(turn.inquiry, fitted.measured.envelope.items)
        turn.timeline.degraded += [cause for result in found.values() for cause in result.degraded]
        turn.timeline.stage("envelope", start)
        return replace(fitted, dropped=[*candidates.dropped, *fitted.dropped])
