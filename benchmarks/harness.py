"""What the benchmarks share. Each module has `async def measure(data) -> list[Figure]`."""

import argparse
import asyncio
import json
import time
from dataclasses import asdict, dataclass
from pathlib import Path

import grpc
import numpy as np
import uvloop


@dataclass(frozen=True)
class Figure:
    """One row of the benchmarks page. `met` is None where there is no target.

    `bar` is a chart's title, a label and a value, for the page's plot.
    """

    name: str
    measured: str
    target: str = ""
    met: bool | None = None
    bar: tuple[str, str, float] | None = None

    @classmethod
    def ratio(cls, name, value, *, at_most=None, at_least=None):
        if at_most is None:
            return cls(name, f"{value:.2f}x", f"≥ {at_least}x", value >= at_least)
        return cls(name, f"{value:.2f}x", f"≤ {at_most}x", value <= at_most)


@dataclass(frozen=True)
class Timings:
    """Milliseconds of the good calls, and how many failed."""

    ms: list[float]
    errors: int = 0

    @classmethod
    def joined(cls, parts):
        return cls([ms for part in parts for ms in part.ms], sum(part.errors for part in parts))

    def p(self, percent: float) -> float:
        return float(np.percentile(self.ms, percent))

    def __str__(self) -> str:
        failed = f", {self.errors} errors" if self.errors else ""
        return f"p50 {self.p(50):.2f} ms, p95 {self.p(95):.2f} ms{failed}"


class BadReply(Exception):
    """Raised by a timed call whose reply counts as an error."""


async def _timed(call, argument, since: float) -> float | None:
    try:
        await call(argument)
    except grpc.RpcError, BadReply:
        return None
    return (time.perf_counter() - since) * 1000


def _timings(outcomes) -> Timings:
    return Timings([ms for ms in outcomes if ms is not None], outcomes.count(None))


async def one_by_one(call, arguments) -> Timings:
    return _timings([await _timed(call, argument, time.perf_counter()) for argument in arguments])


async def in_turns(subjects, arguments, size: int) -> dict[str, list]:
    """Each subject's result for each `size` arguments.

    A shared machine's speed drifts by more than the gaps that are measured, so subjects alternate.
    """
    results = {name: [] for name in subjects}
    for start in range(0, len(arguments), size):
        for name, subject in subjects.items():
            results[name].append(await subject(arguments[start : start + size]))
    return results


async def at_rate(call, arguments, per_second: float) -> Timings:
    """Calls arrive on schedule whether or not earlier ones have ended."""
    start = time.perf_counter()
    tasks = []
    for number, argument in enumerate(arguments):
        await asyncio.sleep(max(0, start + number / per_second - time.perf_counter()))
        tasks.append(asyncio.create_task(_timed(call, argument, time.perf_counter())))
    return _timings(await asyncio.gather(*tasks))


async def peak_rate(call, arguments, callers: int = 8) -> float:
    """Good replies per second, when each caller sends its next as soon as it has an answer."""
    start, shared = time.perf_counter(), iter(arguments)
    timings = await asyncio.gather(*(one_by_one(call, shared) for _ in range(callers)))
    return sum(len(timing.ms) for timing in timings) / (time.perf_counter() - start)


def rows(path: Path) -> list[dict]:
    return [json.loads(line) for line in path.read_text("utf-8").splitlines() if line.strip()]


def table(figures: list[Figure]) -> str:
    marks = {True: "met", False: "**missed**", None: ""}
    lines = ["| Figure | Measured | Target | |", "|---|---|---|---|"]
    lines += [f"| {f.name} | {f.measured} | {f.target} | {marks[f.met]} |" for f in figures]
    return "\n".join(lines)


def main(measure) -> None:
    parser = argparse.ArgumentParser()
    parser.add_argument("--data", type=Path, help="the folder of evaluation sets")
    parser.add_argument("--json", type=Path, help="write the figures to this file too")
    args = parser.parse_args()
    figures = uvloop.run(measure(args.data))
    print(table(figures))
    if args.json:
        args.json.write_text(json.dumps([asdict(figure) for figure in figures], default=bool))
