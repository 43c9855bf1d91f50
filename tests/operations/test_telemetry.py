import asyncio
import json
import socket
import sqlite3
from contextlib import closing

import grpc
import httpx
import pytest
from opentelemetry.proto.collector.trace.v1 import trace_service_pb2, trace_service_pb2_grpc

from memory_steward.v1.verdict_pb2 import MODE_CASUAL, MODE_ENGINEERING
from tests.support.api import refused
from tests.support.assembly import assemble
from tests.support.memory import files_with
from tests.support.servers import cli, eventually, serving, serving_process


@pytest.fixture
def metrics_address():
    with socket.create_server(("127.0.0.1", 0)) as spare:
        return f"127.0.0.1:{spare.getsockname()[1]}"


async def scraped(address):
    async with httpx.AsyncClient(trust_env=False) as http:
        lines = (await http.get(f"http://{address}/metrics")).text.splitlines()
    samples = (line.rsplit(" ", 1) for line in lines if line.startswith("memory_steward_"))
    return {name.removeprefix("memory_steward_"): float(value) for name, value in samples}


async def test_explain_draws_the_timeline_and_gives_each_reason(api):
    [decision] = (await api.Steward.Admit(user_id="ann", input="I live in Oslo.")).decisions
    reply = await assemble(api, "Where do I live?", mode_override=MODE_CASUAL)
    assert (await api.Diagnostics.Explain(request_id=reply.request_id)).trace == reply.trace

    shown = (await cli("explain", reply.request_id, "--address", api.address)).stdout
    assert f"included  fact {decision.fact_id}: eligible and relevant" in shown
    assert "left out  reference (all): not eligible" in shown
    assert "branch casual" in shown
    assert "Oslo" not in shown


async def test_stats_sum_up_their_window_only(api, clock):
    await assemble(api, "Hello", mode_override=MODE_ENGINEERING)
    clock.advance(hours=2)
    for _ in range(3):
        await assemble(api, "Hello", mode_override=MODE_CASUAL)
    assert dict((await api.Diagnostics.GetStats()).modes) == {"casual": 3}
    shown = (await cli("stats", "--window", "1D", "--address", api.address)).stdout
    assert "4 Assemble calls" in shown
    assert "casual 3, engineering 1" in shown


@pytest.mark.parametrize("store_text", [False, True])
async def test_text_is_kept_only_on_request_masked_and_until_forget(tmp_path, store_text):
    async with serving(tmp_path, telemetry={"store_text": store_text}) as api:
        text = "Zanzibar, my password is hunter2!x"
        first = await assemble(api, text, user_id="quentin", session_id="kilimanjaro")
        assert (
            bool((await api.Diagnostics.Explain(request_id=first.request_id)).input) == store_text
        )
        assert bool(files_with(tmp_path, "Zanzibar")) == store_text
        for never in ("hunter2", "quentin", "kilimanjaro"):
            assert not files_with(tmp_path, never)

        queued = await assemble(api, text, user_id="quentin")
        await api.Memory.Forget(user_id="quentin", everything=True)
        for reply in (first, queued):
            with refused("NOT_FOUND"):
                await api.Diagnostics.Explain(request_id=reply.request_id)
        assert not files_with(tmp_path, "Zanzibar")


@pytest.mark.parametrize(("settings", "days"), [({}, 8), ({"max_traces": 1}, 0)])
async def test_traces_survive_a_restart_until_their_retention_ends(tmp_path, clock, settings, days):
    async with serving(tmp_path, clock) as api:
        await assemble(api, "Hello")
        clock.advance(days=days)
        newest = await assemble(api, "Hello")

    async with serving(tmp_path, clock, telemetry=settings) as api:

        async def swept():
            return (await api.Diagnostics.GetStats(window_seconds=10**7)).requests == 1

        await eventually(swept)
        assert await api.Diagnostics.Explain(request_id=newest.request_id)


async def test_with_the_store_frozen_replies_go_on_and_drops_are_counted(tmp_path, metrics_address):
    telemetry = {"queue_size": 5, "metrics_listen": metrics_address}
    async with serving(tmp_path, telemetry=telemetry) as api:
        with closing(sqlite3.connect(tmp_path / "records.sqlite", timeout=60)) as other:
            await asyncio.sleep(0.2)
            other.execute("BEGIN IMMEDIATE")
            for number in range(60):
                assert not (await assemble(api, f"Hello {number}", session_id="s")).degraded
            metrics = await scraped(metrics_address)
        assert metrics['queue_depth{queue="traces"}'] <= 5
        dropped = metrics['events_total{event="trace_dropped"}']
        assert dropped >= 50
        assert (await api.Diagnostics.GetStats()).requests == 60 - dropped


async def test_prometheus_gets_calls_stages_and_queues(tmp_path, metrics_address):
    async with serving(tmp_path, telemetry={"metrics_listen": metrics_address}) as api:
        await assemble(api, "Why is the sky blue?", strategy="STRATEGY_SCATTER_GATHER")
        await api.Router.Prefetch(user_id="ann", session_id="s", input="Hello")
        with refused("INVALID_INPUT"):
            await assemble(api, "")
        metrics = await scraped(metrics_address)
    method = 'method="memory_steward.v1.Router/Assemble"'
    for counted in (
        f'calls_total{{{method},reason="OK"}}',
        f'calls_total{{{method},reason="INVALID_INPUT"}}',
        'stage_seconds_count{stage="read facts"}',
        'verdicts_total{source="local"}',
        'speculation_total{outcome="won"}',
        'events_total{event="prefetch_refused"}',
    ):
        assert metrics[counted] == 1
    assert metrics['queue_depth{queue="admission"}'] == metrics["budget_drops_total"] == 0


class Collector(trace_service_pb2_grpc.TraceServiceServicer):
    def __init__(self):
        self.spans = []

    async def Export(self, request, context):
        for resource in request.resource_spans:
            self.spans += [span for scope in resource.scope_spans for span in scope.spans]
        return trace_service_pb2.ExportTraceServiceResponse()


async def test_spans_continue_the_callers_trace_and_are_sent_by_shutdown(tmp_path):
    collector, server = Collector(), grpc.aio.server()
    trace_service_pb2_grpc.add_TraceServiceServicer_to_server(collector, server)
    endpoint = f"http://127.0.0.1:{server.add_insecure_port('127.0.0.1:0')}"
    await server.start()
    trace_id, parent = "ab" * 16, "cd" * 8
    async with serving_process(tmp_path, telemetry={"otlp_endpoint": endpoint}) as api:
        await assemble(api, "Zanzibar", metadata=[("traceparent", f"00-{trace_id}-{parent}-01")])
    await server.stop(None)

    assert {span.trace_id.hex() for span in collector.spans} == {trace_id}
    [call] = [span for span in collector.spans if span.parent_span_id.hex() == parent]
    stages = {span.name for span in collector.spans if span.parent_span_id == call.span_id}
    assert call.name == "memory_steward.v1.Router/Assemble"
    assert {"prepare", "verdict", "read facts", "envelope"} <= stages
    assert "Zanzibar" not in str(collector.spans)


async def test_logs_can_be_json_lines(tmp_path, capfd):
    async with serving_process(tmp_path, telemetry={"log_format": "JSON"}) as api:
        for mode in (MODE_CASUAL, MODE_ENGINEERING):
            await assemble(api, "Hello", session_id="s", mode_override=mode)
    [line] = map(json.loads, capfd.readouterr().err.splitlines())
    assert line["message"] == "mode changed from casual to engineering: the caller set it"
    assert {"asctime", "levelname", "owner"} <= line.keys()
