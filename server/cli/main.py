"""The `memory-steward` command."""

import argparse
import importlib
import os
import sys
from collections.abc import Sequence

from memory.errors import StewardError
from server.cli.terminal import printable

# Each has a module of its name, whose `define(parser)` sets a `run(args)` default.
COMMANDS = {
    "serve": "run the server",
    "demo": "watch a short conversation become prompts, on a throwaway server",
    "assemble": "turn one input into a prompt",
    "knowledge": "deploy, inspect and roll back reference docs",
    "memory": "admit, search, correct, export, import and forget a user's memory",
    "session": "read and change dialogue state, and register slot schemas",
    "graph": "fill and read a user's context graph",
    "activation": "manage triggers and see the working set",
    "explain": "show why a request got the prompt that it did",
    "stats": "sum up recent requests",
    "health": "exit with 0 if the server is serving",
    "keys": "create, list and revoke API keys",
    "doctor": "check the settings, the stores and the model",
    "backup": "copy the embedded store, also while its server runs",
    "restore": "put a backup into a data folder",
    "reindex": "make the stored vectors again after a change of encoder",
    "train": "train the Steward's local models, with your own examples too",
    "fetch-model": "download the model, so that the server starts with no network",
}


def main(argv: Sequence[str] | None = None) -> None:
    argv = sys.argv[1:] if argv is None else argv
    # gRPC's core logs to the terminal what our messages say better.
    os.environ.setdefault("GRPC_VERBOSITY", "NONE")
    # Our matrices are small: more threads would only spin, on cores that the encoder needs.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    parser = argparse.ArgumentParser(
        prog="memory-steward", description="A control plane that stands in front of an LLM."
    )
    commands = parser.add_subparsers(required=True, metavar="COMMAND")
    for name, summary in COMMANDS.items():
        command = commands.add_parser(name, help=summary, description=summary)
        if argv and argv[0] == name:
            importlib.import_module(f"server.cli.{name.replace('-', '_')}").define(command)
    args = parser.parse_args(argv)
    try:
        args.run(args)
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        sys.exit(141)
    except (StewardError, OSError, UnicodeError) as error:
        sys.exit(f"error: {printable(str(error))}")
    except KeyboardInterrupt:
        sys.exit(130)
