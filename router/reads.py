"""Which reads of memory a plan needs. Each is a pure function of the turn, whatever the plan."""

from collections.abc import Callable, Coroutine
from dataclasses import dataclass
from functools import partial
from typing import Any

from memory.items import Found
from memory.query import Inquiry, Query
from memory.verdict import Plan
from router.views import Graph, Outside, Recall, References

# An outside source keeps its own deadline; this is for the stores around it.
_SOURCE_MARGIN_SECONDS = 0.25


@dataclass(frozen=True, slots=True)
class Read:
    """Reads of one `name` are identical, so plans share them. `early` allows speculation.

    One that is not `remote` is work for this process, which gains nothing from a task of its own.
    """

    name: str
    run: Callable[[], Coroutine[Any, Any, Found]]
    seconds: float
    remote: bool
    early: bool = True


@dataclass(frozen=True, slots=True)
class Memories:
    references: References
    recall: Recall
    graph: Graph
    outside: Outside
    store_seconds: float
    remote: bool

    def reads(self, tenant: str, query: Query, inquiry: Inquiry | None, plan: Plan) -> list[Read]:
        """In the order of the envelope. Without an inquiry there is no personal memory."""
        allowed, store = plan.eligibility, (self.store_seconds, self.remote)
        reads = [
            Read(
                f"references {edition.product} {edition.version}",
                partial(self.references.search, tenant, edition, query),
                *store,
            )
            for edition in allowed.references
        ]
        if inquiry is None:
            return reads
        if allowed.max_facts != 0:
            reads.append(Read("facts", partial(self.recall.facts, inquiry), *store))
            reads.append(Read("graph", partial(self.graph.context, inquiry), *store))
        if allowed.past_turns:
            reads.append(Read("turns", partial(self.recall.turns, inquiry), *store))
        if allowed.outside_sources:
            reads += [
                Read(
                    f"source {source.name}",
                    partial(self.outside.retrieve, source, inquiry),
                    source.deadline_seconds + _SOURCE_MARGIN_SECONDS,
                    remote=True,
                    early=source.early,
                )
                for source in self.outside.sources(tenant)
            ]
        return reads
