"""`memory-steward health`. The health service needs no key."""

from argparse import ArgumentParser, Namespace

from grpc_health.v1.health_pb2 import HealthCheckRequest, HealthCheckResponse
from grpc_health.v1.health_pb2_grpc import HealthStub

from memory.errors import Unavailable
from server.cli.remote import add_connection_arguments, connected

DEADLINE_SECONDS = 3


def define(parser: ArgumentParser) -> None:
    add_connection_arguments(parser)
    parser.set_defaults(run=run)


def run(args: Namespace) -> None:
    with connected(args) as channel:
        check = HealthStub(channel).Check  # type: ignore[attr-defined]
        reply = check(HealthCheckRequest(), timeout=DEADLINE_SECONDS)
    if reply.status != HealthCheckResponse.SERVING:
        raise Unavailable("the server is up but not serving. Its log has the cause.")
    print("serving")
