"""What the plug-in does on the wire, against a simulated Router."""

import asyncio
from contextlib import asynccontextmanager

import grpc

from memory_steward.connection import Connection
from memory_steward.gateway.turns import PATIENCE, Gateway
from memory_steward.v1 import router_pb2_grpc
from tests.support.lone_servicer import serving_only

HELLO = [{"role": "user", "content": "Hello."}]


class Failing(router_pb2_grpc.RouterServicer):
    def __init__(self, code):
        self.code, self.calls = code, []

    async def Assemble(self, request, context):
        self.calls.append(dict(tuple(context.invocation_metadata())))
        await context.abort(self.code)


@asynccontextmanager
async def failing_with(code):
    router = Failing(code)
    async with serving_only(router_pb2_grpc.add_RouterServicer_to_server, router) as address:
        yield Gateway(Connection(address), timeout=60), router.calls


async def test_requests_stop_waiting_for_a_server_that_keeps_timing_out(caplog):
    async with failing_with(grpc.StatusCode.DEADLINE_EXCEEDED) as (gateway, calls):
        rounds = [await gateway.before(HELLO, "ann", {}) for _ in range(PATIENCE + 5)]
    assert all(round.messages is HELLO for round in rounds)
    assert len(calls) == PATIENCE
    assert caplog.text.count("passed without memory") == 1


async def test_one_callers_refused_turns_pause_nobody():
    async with failing_with(grpc.StatusCode.INVALID_ARGUMENT) as (gateway, calls):
        await asyncio.gather(*(gateway.before(HELLO, "ann", {}) for _ in range(PATIENCE)))
        await gateway.before(HELLO, "bob", {})
    assert len(calls) == PATIENCE + 1


async def test_only_a_well_formed_traceparent_is_passed_on():
    good = f"00-{'a' * 32}-{'b' * 16}-01"
    async with failing_with(grpc.StatusCode.INTERNAL) as (gateway, calls):
        for header in (good, "é\nx: y"):
            await gateway.before(HELLO, "ann", {"traceparent": header})
    assert [call.get("traceparent") for call in calls] == [good, None]
