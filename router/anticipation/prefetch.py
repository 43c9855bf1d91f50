"""Starting a prompt's slow retrieval before the prompt is sent."""

import asyncio
from collections import Counter
from collections.abc import Awaitable
from enum import Enum
from typing import Protocol

from memory.background import Background
from memory.errors import Unavailable
from memory.guards import leans_on_context
from memory.hot import HotStore
from memory.identity import Owner, digest
from memory.query import Inquiry, Query
from memory.verdict import Verdict
from router.anticipation.lookups import Lookup, Lookups
from router.anticipation.outside import OutsideSources
from router.anticipation.settings import PrefetchSettings
from router.views import Recall

HOUR, DAY = 3_600, 86_400
# A verdict that takes longer is waiting for an LLM, and the caller is not kept for that.
_VERDICT_SECONDS = 0.02


class Steward(Protocol):
    async def classify(self, owner: Owner, query: Query, session_id: str) -> Verdict:
        """Changes no state, and may wait for an LLM."""

    def glance(self, tenant: str, query: Query) -> Verdict:
        """The local head's verdict, at once."""


class Refusal(Enum):
    DISABLED = "Prefetch is turned off by the setting prefetch.enabled."
    NOT_QUALIFIED = "By the Steward's verdict, this prompt needs no slow retrieval."
    ALREADY_LOADED = "The result is there already, or on its way."
    HOURLY_CAP = "This user has had this hour's prefetches: see prefetch.hourly_cap."
    DAILY_BUDGET = "This tenant has had this day's prefetches: see prefetch.daily_budget."
    UNAVAILABLE = "A store is down, or too many look-ups are in flight."


class Prefetcher:
    def __init__(
        self,
        steward: Steward,
        outside: OutsideSources,
        lookups: Lookups,
        recall: Recall,
        hot: HotStore,
        background: Background,
        counts: Counter[str],
        settings: PrefetchSettings,
    ) -> None:
        self._steward = steward
        self._outside = outside
        self._lookups = lookups
        self._recall = recall
        self._hot = hot
        self._background = background
        self._counts = counts
        self._settings = settings

    async def prefetch(self, inquiry: Awaitable[Inquiry]) -> Refusal | None:
        """Returns without waiting for any source or LLM. None means that it started."""
        try:
            refusal = await self._consider(await inquiry)
        except Unavailable:
            refusal = Refusal.UNAVAILABLE
        self._counts["refused"] += refusal is not None
        return refusal

    async def _consider(self, inquiry: Inquiry) -> Refusal | None:
        owner, query = inquiry.owner, inquiry.query
        if not self._settings.enabled:
            return Refusal.DISABLED
        if leans_on_context(query.text):
            return Refusal.NOT_QUALIFIED
        # Before the verdict, so that a user past the cap spends no LLM calls here either.
        if refusal := await self._spend(owner, 0):
            return refusal
        verdict = self._background.spawn(
            "verdict for a prefetch", self._steward.classify(owner, query, inquiry.session_id)
        )
        if (await asyncio.wait([verdict], timeout=_VERDICT_SECONDS))[0]:
            return await self._start(inquiry, verdict.result())
        refusal = await self._start(inquiry, self._steward.glance(owner.tenant, query))
        if refusal is Refusal.NOT_QUALIFIED:
            self._background.spawn("late prefetch", self._start_late(inquiry, verdict))
        return refusal

    async def _start_late(self, inquiry: Inquiry, verdict: Awaitable[Verdict]) -> None:
        """The LLM may see a recall where the local head saw none."""
        await self._start(inquiry, await verdict)

    async def _start(self, inquiry: Inquiry, verdict: Verdict) -> Refusal | None:
        owner = inquiry.owner
        if verdict.intent not in self._settings.intents:
            return Refusal.NOT_QUALIFIED
        if not verdict.plan.eligibility.outside_sources:
            return Refusal.NOT_QUALIFIED
        wanted = [
            lookup
            for source in self._outside.sources(owner.tenant)
            if source.early
            for lookup, _ in await self._outside.plan(source, inquiry)
        ]
        missing = await self._missing(inquiry, wanted)
        if wanted and not missing:
            return Refusal.ALREADY_LOADED
        if self._lookups.crowded:
            return Refusal.UNAVAILABLE
        if refusal := await self._spend(owner, 1):
            return refusal
        for lookup in missing:
            self._lookups.start(owner, inquiry.revision.epoch, lookup)
        self._background.spawn("warming a user's memory", self._recall.warm(owner))
        self._counts["started"] += 1
        return None

    async def _missing(self, inquiry: Inquiry, wanted: list[Lookup]) -> list[Lookup]:
        """A result past half its life is loaded again, lest it expire before the prompt comes."""
        waiting = [
            lookup for lookup in wanted if not self._lookups.in_flight(inquiry.owner, lookup)
        ]
        results = zip(waiting, await self._lookups.held(inquiry.owner, waiting), strict=True)
        return [
            lookup
            for lookup, held in results
            if not held or held.age(inquiry.now) >= lookup.lifetime / 2
        ]

    async def _spend(self, owner: Owner, amount: int) -> Refusal | None:
        """Take one prefetch from both quotas or from neither. With 0, only see if one is left."""
        settings = self._settings
        quotas = (
            (digest("prefetches", owner.key), HOUR, settings.hourly_cap, Refusal.HOURLY_CAP),
            (digest("budget", owner.tenant), DAY, settings.daily_budget, Refusal.DAILY_BUDGET),
        )
        for place, (key, seconds, limit, refusal) in enumerate(quotas):
            if await self._hot.count(key, seconds, amount) - amount >= limit:
                for taken, window, _, _ in quotas[:place] if amount else ():
                    await self._hot.count(taken, window, -amount)
                return refusal
        return None
