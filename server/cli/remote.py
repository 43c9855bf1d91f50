"""What commands that call a running server share."""

from argparse import ArgumentParser, Namespace
from collections.abc import Iterator
from contextlib import contextmanager

import grpc

from memory.errors import StewardError
from memory_steward.client import DEFAULT_ADDRESS, Client


def add_connection_arguments(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--address", metavar="HOST:PORT", help=f"the server (default: {DEFAULT_ADDRESS})"
    )


@contextmanager
def connected(args: Namespace) -> Iterator[grpc.Channel]:
    """A channel for any stub. A failed call ends the command with the server's message."""
    with Client(args.address) as client:
        try:
            yield client.channel
        except grpc.RpcError as error:
            raise StewardError(error.details() or error.code().name) from error
