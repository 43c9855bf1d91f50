"""Prometheus metrics. No label holds a tenant, a user or anybody's text."""

from collections.abc import Callable, Iterator, Mapping

from prometheus_client import CollectorRegistry, Counter, Histogram, ProcessCollector
from prometheus_client import start_http_server as start_exporter
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, Metric
from prometheus_client.registry import Collector

from memory.errors import NotPossible
from memory_steward.v1.router_pb2 import AssembleResponse
from server.rpc import Outcome
from server.telemetry.measures import measures_of

_PREFIX = "memory_steward"
_BUCKETS = (0.0005, 0.001, 0.002, 0.004, 0.008, 0.016, 0.04, 0.1, 0.25, 0.5, 1, 2.5, 10)

Readings = Mapping[str, Callable[[], float]]


class Metrics(Collector):
    """`queues` and `events` are read when Prometheus scrapes, so later entries count too."""

    def __init__(self, listen: str, queues: Readings, events: Readings) -> None:
        self._queues = queues
        self._events = events
        registry = CollectorRegistry()
        registry.register(self)
        ProcessCollector(registry=registry)

        def counter(name: str, meaning: str, *labels: str) -> Counter:
            return Counter(name, meaning, labels, _PREFIX, registry=registry)

        def seconds(name: str, meaning: str, label: str) -> Histogram:
            return Histogram(name, meaning, [label], _PREFIX, registry=registry, buckets=_BUCKETS)

        self._calls = counter("calls", "Calls, by their error's reason or OK", "method", "reason")
        self._latency = seconds("call_seconds", "Time to answer a call", "method")
        self._stages = seconds("stage_seconds", "Time in each stage of Assemble", "stage")
        self._verdicts = counter("verdicts", "Verdicts; the source cache is a hit", "source")
        self._branches = counter("speculation", "Branches begun before the verdict", "outcome")
        self._budget_drops = counter("budget_drops", "Items left out for the token budget")
        self._reused = counter("reused", "Results of prefetch or activation that Assemble used")
        self._degraded = counter("degraded", "Replies that lack something slow or down")

        host, _, port = listen.rpartition(":")
        try:
            self._exporter, _ = start_exporter(int(port), host.strip("[]"), registry)
        except OSError as error:
            raise NotPossible(
                f"Cannot serve metrics on {listen}: {error.strerror}. Change "
                "telemetry.metrics_listen."
            ) from error

    def observe(self, outcome: Outcome) -> None:
        self._calls.labels(outcome.method, outcome.reason).inc()
        self._latency.labels(outcome.method).observe(outcome.seconds)
        if isinstance(reply := outcome.reply, AssembleResponse):
            for stage in reply.trace.stages:
                # "read references httpx 0.28.1" counts as "read references".
                name = " ".join(stage.name.split()[:2])
                self._stages.labels(name).observe(stage.duration_ms / 1000)
            measures = measures_of(reply)
            self._verdicts.labels(measures.source).inc()
            self._branches.labels("won").inc(measures.won)
            self._branches.labels("wasted").inc(measures.wasted)
            self._budget_drops.inc(measures.budget_drops)
            self._reused.inc(measures.reused)
            self._degraded.inc(measures.degraded)

    def collect(self) -> Iterator[Metric]:
        depth = GaugeMetricFamily(f"{_PREFIX}_queue_depth", "Work that waits", labels=["queue"])
        events = CounterMetricFamily(f"{_PREFIX}_events", "Background events", labels=["event"])
        for family, readings in ((depth, self._queues), (events, self._events)):
            for name, read in list(readings.items()):
                family.add_metric([name], read())
            yield family

    def close(self) -> None:
        self._exporter.shutdown()
        self._exporter.server_close()
