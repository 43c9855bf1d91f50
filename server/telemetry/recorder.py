"""Keeps each call's trace, through a bounded queue and batched writes."""

import asyncio
from collections import deque
from datetime import timedelta

from memory.backends.sql.traces import TraceRecord, TraceRows
from memory.clock import Clock
from memory.identity import Owner
from memory.redaction import redact
from memory_steward.v1.diagnostics_pb2 import ExplainResponse
from memory_steward.v1.router_pb2 import AssembleResponse
from server.telemetry.measures import measures_of
from server.telemetry.settings import TelemetrySettings

_BATCH = 500
_KEPT_CHARACTERS = 200
# A credential that straddles the cut must still be seen whole.
_REDACTED_CHARACTERS = 4_000


class Recorder:
    def __init__(self, rows: TraceRows, settings: TelemetrySettings, clock: Clock) -> None:
        self._rows = rows
        self._settings = settings
        self._clock = clock
        self._queue: deque[TraceRecord] = deque()
        self._flushing = asyncio.Lock()
        self.dropped = 0

    @property
    def waiting(self) -> int:
        return len(self._queue)

    def record(
        self, tenant: str, owner: Owner | None, epoch: int | None, reply: AssembleResponse
    ) -> None:
        if len(self._queue) >= self._settings.queue_size:
            self.dropped += 1
            return
        now = self._clock()
        body = ExplainResponse(
            request_id=reply.request_id,
            verdict=reply.verdict,
            trace=reply.trace,
            token_count=reply.token_count,
        )
        body.answered_at.seconds = int(now.timestamp())
        if self._settings.store_text:
            envelope = reply.envelope
            body.input = _start_of(envelope.current_objective.instruction)
            entries = envelope.retrieval_context.relevance_filtered_facts
            body.included_texts.extend(_start_of(entry.text) for entry in entries)
        key, content = owner.key if owner else "", body.SerializeToString()
        self._queue.append(
            TraceRecord(reply.request_id, tenant, key, epoch, now, content, measures_of(reply))
        )

    async def flush(self) -> None:
        """Write what is queued now. A batch that fails is dropped, and counted."""
        async with self._flushing:
            for _ in range(0, len(self._queue), _BATCH):
                batch = [self._queue.popleft() for _ in range(min(_BATCH, len(self._queue)))]
                try:
                    await self._rows.add(batch)
                except Exception:
                    self.dropped += len(batch)
                    raise

    async def sweep(self) -> None:
        before = self._clock() - timedelta(days=self._settings.retention_days)
        await self._rows.sweep(before, self._settings.max_traces)


def _start_of(text: str) -> str:
    return redact(text[:_REDACTED_CHARACTERS])[:_KEPT_CHARACTERS]
