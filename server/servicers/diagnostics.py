"""`Diagnostics`: what recent calls did, and why."""

import asyncio
from collections import Counter
from collections.abc import Sequence
from datetime import timedelta

import numpy as np

from memory.backends.sql.traces import Measures, TraceRows
from memory.clock import Clock
from memory.errors import NotFound
from memory.identity import checked_id
from memory_steward.v1.diagnostics_pb2 import (
    ExplainRequest,
    ExplainResponse,
    GetStatsRequest,
    GetStatsResponse,
)
from server.rpc import Call, Role, rpc
from server.telemetry.recorder import Recorder

_DEFAULT_WINDOW_SECONDS = 3_600


class DiagnosticsServicer:
    def __init__(self, rows: TraceRows, recorder: Recorder, clock: Clock) -> None:
        self._rows = rows
        self._recorder = recorder
        self._clock = clock

    @rpc("Diagnostics", Role.ADMIN)
    async def Explain(self, request: ExplainRequest, call: Call) -> ExplainResponse:
        request_id = checked_id("request_id", request.request_id).strip().lower()
        await self._recorder.flush()
        if not (body := await self._rows.body(call.tenant, request_id)):
            raise NotFound(
                "No trace has that request id. It may be past retention, dropped under load or "
                "erased. Another replica's traces arrive within a second."
            )
        return ExplainResponse.FromString(body)

    @rpc("Diagnostics", Role.ADMIN)
    async def GetStats(self, request: GetStatsRequest, call: Call) -> GetStatsResponse:
        window = request.window_seconds or _DEFAULT_WINDOW_SECONDS
        await self._recorder.flush()
        calls = await self._rows.measures(call.tenant, self._clock() - timedelta(seconds=window))
        reply = await asyncio.to_thread(_summary, calls) if calls else GetStatsResponse()
        reply.window_seconds = window
        return reply


def _summary(calls: Sequence[Measures]) -> GetStatsResponse:
    p50, p95, p99 = np.percentile([call.total_ms for call in calls], [50, 95, 99])
    return GetStatsResponse(
        requests=len(calls),
        p50_ms=p50,
        p95_ms=p95,
        p99_ms=p99,
        mean_tokens=sum(call.tokens for call in calls) / len(calls),
        modes=Counter(call.mode for call in calls),
        verdict_sources=Counter(call.source for call in calls),
        degraded=sum(call.degraded for call in calls),
        speculation_won=sum(call.won for call in calls),
        speculation_wasted=sum(call.wasted for call in calls),
        budget_drops=sum(call.budget_drops for call in calls),
        reused=sum(call.reused for call in calls),
    )
