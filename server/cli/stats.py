"""`memory-steward stats`."""

import re
from argparse import ArgumentParser, ArgumentTypeError, Namespace
from collections.abc import Mapping

from memory_steward.v1.diagnostics_pb2 import GetStatsRequest
from memory_steward.v1.diagnostics_pb2_grpc import DiagnosticsStub
from server.cli.remote import add_connection_arguments, connected

_UNIT_SECONDS = {"s": 1, "m": 60, "h": 3_600, "d": 86_400}


def define(parser: ArgumentParser) -> None:
    add_connection_arguments(parser)
    parser.add_argument("--window", type=_seconds, default="1h", help="as in 15m, 1h or 7d")
    parser.set_defaults(run=run)


def run(args: Namespace) -> None:
    with connected(args) as channel:
        stats = DiagnosticsStub(channel).GetStats(GetStatsRequest(window_seconds=args.window))
    print(f"{stats.requests:,} Assemble calls in the last {stats.window_seconds:,} s")
    rows = {
        "latency": f"p50 {stats.p50_ms:.1f} ms, p95 {stats.p95_ms:.1f}, p99 {stats.p99_ms:.1f}",
        "mean tokens": f"{stats.mean_tokens:,.0f}",
        "modes": _tally(stats.modes),
        "verdicts": _tally(stats.verdict_sources),
        "speculation": f"{stats.speculation_won:,} won, {stats.speculation_wasted:,} wasted",
        "budget drops": f"{stats.budget_drops:,}",
        "reused": f"{stats.reused:,}",
        "degraded": f"{stats.degraded:,}",
    }
    if stats.requests:
        print(*(f"{name:14}{value}" for name, value in rows.items()), sep="\n")


def _seconds(typed: str) -> int:
    if not (window := re.fullmatch(r"([1-9][0-9]{0,3}) ?([smhd])", typed.lower())):
        raise ArgumentTypeError("give a number and s, m, h or d, as in 15m")
    return int(window[1]) * _UNIT_SECONDS[window[2]]


def _tally(counts: Mapping[str, int]) -> str:
    ranked = sorted(counts.items(), key=lambda count: (-count[1], count[0]))
    return ", ".join(f"{name} {count:,}" for name, count in ranked)
