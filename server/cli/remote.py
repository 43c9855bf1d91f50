"""What commands that call a running server share."""

from argparse import ArgumentParser, Namespace
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace

import grpc

from memory.errors import InvalidInput, StewardError
from memory_steward.connection import Connection
from memory_steward.errors import Failure, failure
from memory_steward.options import add_connection_options, connection_options
from memory_steward.text import well_formed


def add_connection_arguments(parser: ArgumentParser) -> None:
    # Arguments with no type of their own are text for a request.
    parser.register("type", None, well_formed)
    add_connection_options(parser)


@contextmanager
def connected(args: Namespace) -> Iterator[grpc.Channel]:
    """A channel for any stub. A failed call ends the command with the server's message."""
    try:
        # A sync or a backup takes as long as it takes, and the user has Ctrl-C.
        connection = replace(Connection.configured(**connection_options(args)), timeout=None)
        channel = connection.channel()
    except ValueError as error:
        raise InvalidInput(str(error)) from error
    with channel:
        try:
            yield channel
        except grpc.RpcError as error:
            raise StewardError(_explained(failure(error), connection)) from error


def _explained(failed: Failure, connection: Connection) -> str:
    server = f"the server at {connection.address}"
    if failed.code is grpc.StatusCode.UNAUTHENTICATED and not connection.api_key:
        return f"{server} needs an API key. Set MEMORY_STEWARD_API_KEY or pass --api-key."
    if failed.reason:
        return failed.message
    if failed.code is grpc.StatusCode.DEADLINE_EXCEEDED:
        return f"{server} did not answer in time."
    if failed.code is not grpc.StatusCode.UNAVAILABLE:
        return f"the call to {server} failed with {failed}"
    if "refused" in failed.message.lower():
        return (
            f"no server is listening at {connection.address}. Start one with "
            "`memory-steward serve`, or name another with --address."
        )
    advice = (
        "that it serves TLS under that name, --ca-file, and for mutual TLS --cert-file"
        if connection.secure
        else "--address, and pass --tls or --ca-file if it serves TLS"
    )
    return f"cannot reach {server}. Check {advice}. ({failed.message})"
