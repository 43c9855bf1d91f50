"""The command-line options of a connection. Importing this does not import gRPC."""

from argparse import ArgumentParser, Namespace
from pathlib import Path
from typing import Any

DEFAULT_ADDRESS = "127.0.0.1:50051"

_FILES = {
    "ca_file": "trust this certificate authority",
    "cert_file": "this client's certificate, for mutual TLS",
    "key_file": "that certificate's private key",
}


def add_connection_options(parser: ArgumentParser) -> None:
    group = parser.add_argument_group(
        "connection", "Each is also read from the environment, as in MEMORY_STEWARD_API_KEY."
    )
    group.add_argument(
        "--address", metavar="HOST:PORT", help=f"the server (default: {DEFAULT_ADDRESS})"
    )
    group.add_argument("--api-key", metavar="KEY", help="other users can see a command line")
    group.add_argument("--tls", action="store_true", default=None, help="use TLS")
    for name, meaning in _FILES.items():
        flag = "--" + name.replace("_", "-")
        group.add_argument(flag, type=Path, metavar="PEM", help=f"{meaning}; implies --tls")


def connection_options(args: Namespace) -> dict[str, Any]:
    """The arguments of `Connection.configured`."""
    return {name: getattr(args, name, None) for name in ("address", "api_key", "tls", *_FILES)}
