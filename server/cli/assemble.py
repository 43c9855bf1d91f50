"""`memory-steward assemble`."""

import sys
from argparse import ArgumentParser, Namespace
from typing import Any

from memory.errors import InvalidInput
from memory_steward.text import well_formed
from memory_steward.v1.router_pb2 import AssembleRequest, Provider
from memory_steward.v1.router_pb2_grpc import RouterStub
from memory_steward.v1.trace_pb2 import Strategy
from memory_steward.v1.verdict_pb2 import Mode
from server.cli import drawing
from server.cli.remote import add_connection_arguments, connected
from server.cli.terminal import printable

_DEADLINE_SECONDS = 60
_ENUMS = {"mode": Mode, "strategy": Strategy, "provider": Provider}


def define(parser: ArgumentParser) -> None:
    add_connection_arguments(parser)
    parser.add_argument("text", help="the user's turn, or - to read it from standard input")
    parser.add_argument("--user", default="me", help="whose memory to read (default: me)")
    parser.add_argument("--session", help="the conversation")
    parser.add_argument("--product", help="whose docs to read")
    parser.add_argument("--space", action="append", help="a team space; may be repeated")
    parser.add_argument("--budget", type=int, default=0, metavar="TOKENS")
    parser.add_argument("--model", help="for the provider's request")
    for name, enum in _ENUMS.items():
        parser.add_argument(f"--{name}", type=_as_word, choices=drawing.words(enum))
    parser.add_argument("--explain", action="store_true", help="add the timeline and the reasons")
    parser.set_defaults(run=run)


def run(args: Namespace) -> None:
    """The prompt goes to standard output, and the verdict to standard error."""
    if not 0 <= args.budget < 2**32:
        raise InvalidInput("--budget must be a positive number of tokens.")
    chosen: dict[str, Any] = {
        name: drawing.words(enum).get(getattr(args, name)) for name, enum in _ENUMS.items()
    }
    request = AssembleRequest(
        user_id=args.user,
        input=well_formed(sys.stdin.read()) if args.text == "-" else args.text,
        session_id=args.session,
        product=args.product,
        spaces=args.space,
        token_budget=args.budget,
        model=args.model,
        mode_override=chosen.pop("mode"),
        **chosen,
    )
    with connected(args) as channel:
        reply = RouterStub(channel).Assemble(request, timeout=_DEADLINE_SECONDS)

    print(printable(reply.provider_request_json or reply.envelope_json), flush=True)
    if args.explain:
        texts = [entry.text for entry in reply.envelope.retrieval_context.relevance_filtered_facts]
        summary = drawing.account(reply.verdict, reply.trace, reply.token_count, texts)
    else:
        missing = [f"degraded: {cause}" for cause in reply.trace.degraded]
        summary = "\n".join([drawing.verdict(reply.verdict), *missing])
    cost = f"{reply.token_count} tokens in {reply.trace.total_ms:.1f} ms"
    print(printable(f"\n{summary}\nrequest {reply.request_id}: {cost}"), file=sys.stderr)


def _as_word(typed: str) -> str:
    return typed.lower().replace("-", "_")
