"""Overload and a frozen telemetry store.

The workload is that of the speed section. Calls arrive on schedule for six seconds at three times
the peak rate, with a deadline of two seconds. The client runs on the same cores, and its own work
on the refused calls counts against the server. The quiet tenant calls 20 times a second during
another tenant's flood. To freeze the telemetry store, another process holds SQLite's write lock,
in five rounds that alternate with ordinary ones.
"""

import asyncio
import sqlite3
import time
from collections import Counter
from contextlib import closing
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

import grpc

from benchmarks.harness import Figure, at_rate, main, one_by_one, peak_rate
from benchmarks.workload import assembling, workload
from tests.support.api import Api
from tests.support.servers import cli, serving_process

SECONDS = 6


async def measure(data):
    work = workload(data)
    with TemporaryDirectory() as folder:
        key = (
            await cli("keys", "create", "--tenant", "quiet", "--data-dir", folder)
        ).stdout.strip()
        async with serving_process(folder) as api, Api(api.address, key) as quiet:
            await work.load(api)
            assemble, statuses = assembling(api, timeout=2), Counter()

            async def counted(text):
                try:
                    await assemble(text)
                except grpc.RpcError as error:
                    statuses[error.code()] += 1
                    raise

            peak = await peak_rate(assemble, work.many(2_400))
            before = await one_by_one(assemble, work.many(600))
            texts, began = work.many(int(3 * peak * SECONDS)), time.perf_counter()
            flood, other = await asyncio.gather(
                at_rate(counted, texts, 3 * peak),
                at_rate(assembling(quiet, timeout=2), work.many(20 * SECONDS), 20),
            )
            good = (len(flood.ms) + len(other.ms)) / (time.perf_counter() - began)
            after = await one_by_one(assemble, work.many(600))

            with closing(sqlite3.connect(Path(folder, "records.sqlite"), timeout=60)) as frozen:
                ratios = []
                for _ in range(5):
                    usual = await one_by_one(assemble, work.many(300))
                    frozen.execute("BEGIN IMMEDIATE")
                    unheard = await one_by_one(assemble, work.many(300))
                    frozen.rollback()
                    assert not unheard.errors
                    ratios.append(unheard.p(50) / usual.p(50))

    shed = statuses[grpc.StatusCode.RESOURCE_EXHAUSTED]
    return [
        Figure.ratio("Good replies at 3x capacity, to the peak rate", good / peak, at_least=0.8),
        Figure("Errors that are RESOURCE_EXHAUSTED", f"{shed:,} of {flood.errors:,}"),
        Figure("The flooding tenant's good calls", f"p50 {flood.p(50):.0f} ms"),
        Figure("The quiet tenant meanwhile", str(other), "no errors", not other.errors),
        Figure("Before the flood", str(before)),
        Figure("Straight after it", str(after), "no errors", not after.errors),
        Figure.ratio("p50 with the telemetry store frozen", median(ratios), at_most=1.1),
    ]


if __name__ == "__main__":
    main(measure)
