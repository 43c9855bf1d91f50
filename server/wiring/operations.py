"""Telemetry, diagnostics, and the checks that every call passes."""

import os
from collections import Counter
from collections.abc import Awaitable, Callable, Sequence
from functools import partial

from memory.backends.sql.keys import KeyRecord, KeyRows
from memory.backends.sql.traces import TraceRows
from memory.errors import NotPossible
from memory.hot import HotStore
from server.rpc import Outcome, Reception
from server.security.guard import Guard
from server.security.keys import Keyring
from server.security.transport import is_loopback
from server.security.turnstile import Turnstile
from server.servicers.diagnostics import DiagnosticsServicer
from server.settings import Settings
from server.telemetry.recorder import Recorder
from server.wiring.core import Core

_FLUSH_SECONDS = 1
_SWEEP_SECONDS = 60
_COUNT_SECONDS = 5
# How long a revoked key can go on working.
_KEY_SECONDS = 1


def open_recorder(core: Core) -> Recorder:
    rows = TraceRows(core.database)
    recorder = Recorder(rows, core.settings.telemetry, core.clock)

    async def sweep() -> None:
        if await core.leases.acquire("sweeping traces", 2 * _SWEEP_SECONDS):
            await recorder.sweep()

    core.background.every("writing traces", _FLUSH_SECONDS, recorder.flush, drain=True)
    core.background.every("sweeping traces", _SWEEP_SECONDS, sweep)
    core.holders.append(rows)
    core.servicers.append(DiagnosticsServicer(rows, recorder, core.clock))
    core.queues["traces"] = lambda: recorder.waiting
    core.events["trace_dropped"] = lambda: recorder.dropped
    return recorder


def watch(
    core: Core, admission_depth: Callable[[], Awaitable[int]], prefetches: Counter[str]
) -> None:
    """Give the metrics what other areas count."""
    for event in ("started", "used", "refused"):
        core.events[f"prefetch_{event}"] = partial(prefetches.__getitem__, event)

    async def count_waiting() -> None:
        waiting = await admission_depth()
        core.queues["admission"] = lambda: waiting

    if core.settings.telemetry.metrics_listen:
        core.background.every("counting the admission queue", _COUNT_SECONDS, count_waiting)


async def open_keyring(core: Core) -> Keyring:
    keyring = Keyring(KeyRows(core.database))
    refuse_without_keys(core.settings, await keyring.refresh())
    core.background.every("following the API keys", _KEY_SECONDS, keyring.refresh)
    return keyring


def open_reception(core: Core, keyring: Keyring, hot: HotStore) -> Reception:
    security = core.settings.security
    guard = Guard(keyring, hot, security, keys_required=keys_required(core.settings))
    # Enough to keep every encoder thread and the event loop at work.
    width = 2 * (os.process_cpu_count() or 1)
    turnstile = Turnstile(width, security.max_waiting, core.encoders.idle)
    core.queues["calls"] = lambda: turnstile.waiting
    return Reception(guard, turnstile, _observers(core))


def keys_required(settings: Settings) -> bool:
    return settings.security.require_keys or not is_loopback(settings.listen)


def refuse_without_keys(settings: Settings, keys: Sequence[KeyRecord]) -> None:
    if keys_required(settings) and not keys:
        raise NotPossible(
            f"Refusing to listen on {settings.listen} with no API keys. Make one with "
            "`memory-steward keys create --tenant NAME --role admin`, with the same settings."
        )


def _observers(core: Core) -> list[Callable[[Outcome], None]]:
    settings = core.settings.telemetry
    observers: list[Callable[[Outcome], None]] = []
    if settings.metrics_listen:
        from server.telemetry.metrics import Metrics

        metrics = Metrics(settings.metrics_listen, core.queues, core.events)
        core.stack.callback(metrics.close)
        observers.append(metrics.observe)
    if settings.otlp_endpoint:
        from server.telemetry.spans import Spans

        spans = Spans(settings.otlp_endpoint)
        core.stack.callback(spans.close)
        observers.append(spans.observe)
    return observers
