"""`memory-steward explain`."""

from argparse import ArgumentParser, Namespace

from memory_steward.v1.diagnostics_pb2 import ExplainRequest
from memory_steward.v1.diagnostics_pb2_grpc import DiagnosticsStub
from server.cli import drawing
from server.cli.remote import add_connection_arguments, connected
from server.cli.terminal import printable


def define(parser: ArgumentParser) -> None:
    add_connection_arguments(parser)
    parser.add_argument("request_id", help="from the reply of Assemble")
    parser.set_defaults(run=run)


def run(args: Namespace) -> None:
    with connected(args) as channel:
        call = DiagnosticsStub(channel).Explain(ExplainRequest(request_id=args.request_id))
    print(f"request {call.request_id}, answered {call.answered_at.ToJsonString()}")
    if call.input:
        print(printable(f"> {' '.join(call.input.split())}"))
    account = drawing.account(call.verdict, call.trace, call.token_count, call.included_texts)
    print(printable(account))
