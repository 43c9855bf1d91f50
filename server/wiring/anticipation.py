"""The context graph, prefetch and activation."""

from collections import Counter
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass

from memory.backends.sql.graph import GraphRecords
from memory.backends.sql.occasions import OccasionRecords
from memory.backends.sql.triggers import TriggerRecords
from memory.background import Background
from memory.erasure import Erasure, Holder
from memory.graph.graphs import Graphs
from memory.hot import HotStore
from memory.identity import digest
from memory.items import Found
from memory.personal.recall import Recall
from memory.query import Inquiry
from router.anticipation.feeds import Feeds
from router.anticipation.focus import Focus
from router.anticipation.lookups import Lookups
from router.anticipation.outside import OutsideSources
from router.anticipation.parser_process import ParserProcess
from router.anticipation.prefetch import Prefetcher, Steward
from router.anticipation.worker import Worker
from router.anticipation.working_sets import WorkingSets
from router.views import Graph, Outside, Source
from server.servicers.anticipation import ActivationServicer, PrefetchServicer
from server.servicers.graph import GraphServicer
from server.wiring.core import Core


@dataclass(frozen=True)
class Anticipation:
    """`prefetches` counts those `started` and `refused`, and the calls that `used` one."""

    graph: Graph
    outside: Outside
    prefetched: Callable[[Inquiry], Awaitable[Found]]
    prefetches: Counter[str]


@dataclass(frozen=True)
class _InOrder:
    holders: Sequence[Holder]

    async def forget(self, erasure: Erasure) -> None:
        for holder in self.holders:
            await holder.forget(erasure)


async def open_anticipation(
    core: Core, hot: HotStore, recall: Recall, sources: Sequence[Source], steward: Steward
) -> Anticipation:
    settings, clock, revisions = core.settings, core.clock, core.revisions
    counts = Counter(started=0, used=0, refused=0)
    parser = ParserProcess()
    core.stack.callback(parser.close)
    # Nothing that loads ahead is worth waiting for at shutdown.
    ahead = Background()

    graphs = Graphs(GraphRecords(core.database, revisions), recall.current_facts)
    occasions = OccasionRecords(core.database, revisions)
    triggers = TriggerRecords(core.database, revisions)
    focus = Focus(graphs)
    options = digest(*(f"{s.name} {s.address} {s.by} {s.limit}" for s in settings.sources))
    lookups = Lookups(hot, revisions, ahead, clock, settings.prefetch, options)

    activation = settings.activation
    working_sets = WorkingSets(
        graphs, occasions, revisions, sources, lookups, recall, hot, ahead, clock, activation
    )
    outside = OutsideSources(sources, focus, lookups, ahead, counts, working_sets.used)
    prefetcher = Prefetcher(
        steward, outside, lookups, recall, hot, ahead, counts, settings.prefetch
    )

    feeds = Feeds(triggers, working_sets, parser, ahead, clock, activation)
    core.stack.callback(feeds.close)
    core.stack.push_async_callback(ahead.close, 0)
    ahead.every("reading triggers", activation.poll_seconds, feeds.poll)
    worker = Worker(occasions, working_sets, core.leases, ahead, clock, activation)

    # The records go first, so that nothing new can start from them.
    core.holders.append(_InOrder((graphs, worker, lookups)))
    core.servicers.append(GraphServicer(core, graphs, parser))
    core.servicers.append(PrefetchServicer(core, prefetcher))
    core.servicers.append(ActivationServicer(core, working_sets, feeds, triggers, occasions))
    return Anticipation(focus, outside, outside.prefetched, counts)
