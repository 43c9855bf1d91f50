"""What is counted about a reply, once for `stats` and for Prometheus."""

from memory.backends.sql.traces import Measures
from memory_steward.v1 import verdict_pb2
from memory_steward.v1.router_pb2 import AssembleResponse
from router.budget import OVER_BUDGET


def measures_of(reply: AssembleResponse) -> Measures:
    trace, verdict = reply.trace, reply.verdict
    early = [branch.committed for branch in trace.branches if branch.speculative]
    return Measures(
        total_ms=trace.total_ms,
        mode=verdict_pb2.Mode.Name(verdict.mode).removeprefix("MODE_").lower(),
        source=verdict_pb2.VerdictSource.Name(verdict.source).rpartition("_")[2].lower(),
        tokens=reply.token_count,
        degraded=int(reply.degraded),
        won=early.count(True),
        wasted=early.count(False),
        budget_drops=[item.reason for item in trace.dropped].count(OVER_BUDGET),
        reused=len(trace.reused),
    )
