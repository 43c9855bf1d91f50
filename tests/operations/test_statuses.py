"""The servicers' status mapping, on `grpcio-testing`'s server, which has no transport."""

import asyncio
from concurrent.futures import ThreadPoolExecutor

import grpc_testing
import pytest
from google.rpc import error_details_pb2, status_pb2
from grpc import StatusCode

from memory import errors
from memory.clock import system_clock
from memory.hot import LocalHotStore
from memory_steward.v1.steward_pb2 import ClassifyRequest
from server.rpc import Endpoint, Reception, Role, rpc, services
from server.security.guard import Guard
from server.security.settings import SecuritySettings
from server.security.turnstile import Turnstile
from server.statuses import STATUSES

STEWARD = services()["Steward"]


def status_for(error):
    @rpc("Steward", Role.SERVE)
    async def failing(request, call):
        raise error

    guard = Guard(None, LocalHotStore(system_clock, 1), SecuritySettings(), keys_required=False)
    method = STEWARD.methods_by_name["Classify"]
    endpoint = Endpoint(method, failing, Reception(guard, Turnstile(1, 0, lambda: True), ()))

    class Blocking:
        def Classify(self, request, context):
            with ThreadPoolExecutor() as thread:
                answering = endpoint.one_reply(request.SerializeToString(), context)
                return thread.submit(asyncio.run, answering).result()

    server = grpc_testing.server_from_dictionary(
        {STEWARD: Blocking()}, grpc_testing.strict_real_time()
    )
    _, trailers, code, message = server.invoke_unary_unary(
        method, (), ClassifyRequest(), None
    ).termination()
    info = error_details_pb2.ErrorInfo()
    status_pb2.Status.FromString(dict(trailers)["grpc-status-details-bin"]).details[0].Unpack(info)
    return code, message, info


@pytest.mark.parametrize("kind", STATUSES)
def test_each_error_has_its_status_its_message_and_a_reason_of_its_own(kind):
    code, message, info = status_for(kind("Do this instead.", field="input"))
    assert (code, info.reason) == STATUSES[kind]
    assert (message, dict(info.metadata)) == ("Do this instead.", {"field": "input"})
    assert [reason for _, reason in STATUSES.values()].count(info.reason) == 1


def test_an_unexpected_error_tells_the_caller_nothing_of_its_text():
    code, message, _ = status_for(KeyError("Zanzibar"))
    assert code is StatusCode.INTERNAL
    assert "Zanzibar" not in message


def test_a_long_message_is_cut_to_what_clients_accept():
    code, message, _ = status_for(errors.NotFound("é" * 10_000))
    assert code is StatusCode.NOT_FOUND
    assert len(message.encode()) <= 1_200
