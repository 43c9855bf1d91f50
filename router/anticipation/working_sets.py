"""Loading what a user's current occasions are likely to need, and counting what gets used."""

import asyncio
from collections.abc import Sequence
from dataclasses import dataclass

from cachetools import LRUCache

from memory.backends.sql.occasions import OccasionRecords
from memory.backends.sql.revisions import Revisions
from memory.background import Background
from memory.clock import Clock
from memory.graph.graph import node_of
from memory.graph.graphs import Graphs
from memory.graph.nodes import Node
from memory.graph.occasions import Occasion, TriggerKind
from memory.graph.surroundings import Surroundings
from memory.hot import HotStore
from memory.identity import Owner, digest
from memory.items import Found, Item
from memory.query import Inquiry
from router.anticipation.focus import subjects_of
from router.anticipation.lookups import AGEING_SECONDS, Held, Lookup, Lookups
from router.anticipation.prefetch import HOUR
from router.anticipation.settings import ActivationSettings
from router.views import Recall, Source

RETRY_SECONDS = 60
_ONE_TIME_IN = 4
# These bring news of their subjects, so what was held on them is out of date.
_NEWS = (TriggerKind.MAIL, TriggerKind.CHAT, TriggerKind.SYSTEM)


@dataclass(frozen=True, slots=True)
class Loading:
    """Apart from `tasks`, nothing is due for `due_seconds`."""

    tasks: Sequence[asyncio.Task[Found]] = ()
    due_seconds: float = AGEING_SECONDS


@dataclass(frozen=True, slots=True)
class Subject:
    """A node of a working set, with the graph's context and each early source's result."""

    node: Node
    context: Sequence[Item]
    results: Sequence[tuple[str, Held | None]]


class WorkingSets:
    def __init__(
        self,
        graphs: Graphs,
        records: OccasionRecords,
        revisions: Revisions,
        sources: Sequence[Source],
        lookups: Lookups,
        recall: Recall,
        hot: HotStore,
        background: Background,
        clock: Clock,
        settings: ActivationSettings,
    ) -> None:
        self._graphs = graphs
        self._records = records
        self._revisions = revisions
        self._sources = [source for source in sources if source.early and source.by == "entity"]
        self._lookups = lookups
        self._recall = recall
        self._hot = hot
        self._background = background
        self._clock = clock
        self._settings = settings
        # Digests of the uses that are counted already, so that a meeting's later turns cost no SQL.
        self._counted: LRUCache[str, bool] = LRUCache(50_000)

    async def around(self, owner: Owner) -> tuple[Surroundings, int]:
        """The user's surroundings now, and the erase epoch that they were read in."""
        revision = await self._revisions.current(owner)
        return await self._graphs.around(owner, revision, self._clock()), revision.epoch

    async def refresh(self, owner: Owner) -> float:
        """Load all that is missing or ageing. Returns the seconds until more will be."""
        # The worker saw a change in the records, and will not come back for the same one.
        revision = await self._revisions.stored(owner)
        around = await self._graphs.around(owner, revision, self._clock())
        await self._recall.warm(owner)
        # News first, so that a meeting loads again whatever the news invalidates.
        current = sorted(around.current(self._clock()), key=lambda o: o.kind not in _NEWS)
        loads = [await self.load(around, revision.epoch, occasion) for occasion in current]
        due = min((load.due_seconds for load in loads), default=AGEING_SECONDS)
        if tasks := {task for load in loads for task in load.tasks}:
            await asyncio.wait(tasks)
        failed = any(task.cancelled() or task.result().degraded for task in tasks)
        return min(due, RETRY_SECONDS) if failed else due

    async def load(
        self, around: Surroundings, epoch: int, occasion: Occasion, *, insist: bool = False
    ) -> Loading:
        """Fire the occasion if nobody has, and start its look-ups.

        Unless the caller does `insist`, a trigger that has long gone unused is mostly skipped.
        """
        owner = around.owner
        has_source = any(source.serves(owner.tenant) for source in self._sources)
        nodes = [n for n in around.predicted(occasion) if has_source or n.id in around.graph.nodes]
        if not nodes or not self._settings.enabled:
            return Loading()

        def skips(idle: int) -> bool:
            beyond = idle - self._settings.patience
            return not insist and beyond >= 0 and (beyond + 1) % _ONE_TIME_IN != 0

        firing = await self._records.fire(owner, occasion, [node.id for node in nodes], skips)
        if not firing:
            return Loading()
        wanted = [lookup for node in nodes for lookup in self._lookups_of(node, around, epoch)]
        if firing.first and occasion.kind in _NEWS:
            for lookup in wanted:
                await self._lookups.invalidate(owner, lookup)
        if firing.skipped and not insist:
            return Loading()
        return await self._start(owner, epoch, occasion.kind, wanted)

    async def describe(self, around: Surroundings, epoch: int, occasion: Occasion) -> list[Subject]:
        subjects = []
        for node in around.predicted(occasion):
            wanted = self._lookups_of(node, around, epoch)
            results = zip(wanted, await self._lookups.held(around.owner, wanted), strict=True)
            context = around.graph.walk([node], around.links, (), self._clock())
            subjects.append(Subject(node, context, [(w.source.name, held) for w, held in results]))
        return subjects

    def used(self, inquiry: Inquiry, items: Sequence[Item]) -> None:
        if items and self._graphs.expects_something(inquiry.owner, inquiry.now):
            self._background.spawn("counting used context", self._count_use(inquiry, items))

    def _lookups_of(self, node: Node, around: Surroundings, epoch: int) -> list[Lookup]:
        sources = (source for source in self._sources if source.serves(around.owner.tenant))
        return [self._lookups.by_entity(source, node, around, epoch) for source in sources]

    async def _start(
        self, owner: Owner, epoch: int, kind: TriggerKind, wanted: Sequence[Lookup]
    ) -> Loading:
        flights = [self._lookups.in_flight(owner, lookup) for lookup in wanted]
        tasks = [flight.task for flight in flights if flight]
        missing, due = [], float(AGEING_SECONDS)
        results = await self._lookups.held(owner, wanted)
        for lookup, flight, held in zip(wanted, flights, results, strict=True):
            if held and (left := AGEING_SECONDS - held.age(self._clock())) > 0:
                due = min(due, left)
            elif not flight:
                missing.append(lookup)
        if not missing:
            return Loading(tasks, due)
        if self._lookups.crowded:
            return Loading(tasks, RETRY_SECONDS)

        subjects = list(dict.fromkeys(lookup.subject for lookup in missing))
        quota = digest("activations", owner.key, kind)
        before = await self._hot.count(quota, HOUR, len(subjects)) - len(subjects)
        allowed = subjects[: max(0, self._settings.hourly_cap - before)]
        started = [self._lookups.start(owner, epoch, m) for m in missing if m.subject in allowed]
        if started:
            self._background.spawn("refunding look-ups", self._refund(quota, started, len(allowed)))
        return Loading(tasks + started, due if allowed == subjects else min(due, RETRY_SECONDS))

    async def _refund(self, quota: str, tasks: Sequence[asyncio.Task[Found]], amount: int) -> None:
        """Retries against a source that is down must leave some quota for when it is back."""
        await asyncio.wait(tasks)
        if all(not task.cancelled() and task.result().degraded for task in tasks):
            await self._hot.count(quota, HOUR, -amount)

    async def _count_use(self, inquiry: Inquiry, items: Sequence[Item]) -> None:
        owner = inquiry.owner
        around = await self._graphs.around(owner, inquiry.revision, inquiry.now)
        nodes, ids = {node_of(item) for item in items}, {item.id for item in items}
        used = {
            node.id
            for node in subjects_of(inquiry, around)
            if node.id in nodes or any(fact.id in ids for fact in around.links.get(node.id, ()))
        }
        for occasion in around.current(inquiry.now) if used else ():
            mine = sorted(used.intersection(node.id for node in around.predicted(occasion)))
            key = digest(occasion.id, f"{occasion.starts_at} {inquiry.revision.epoch}", *mine)
            if mine and not self._counted.get(key):
                self._counted[key] = await self._records.count_use(owner, occasion, mine)
