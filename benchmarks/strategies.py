"""Strategies against a slow Steward.

Both delays are simulated: the LLM Steward takes 400 ms and an outside source 300 ms. Each figure
is the median of five turns in steady conversations, timed by the client. A wrong forecast is one
that did not foresee the call to the source. For the share of right forecasts, the simulated LLM
answers each of the 300 labelled turns with its label, in conversations of ten turns of one mode.
"""

import statistics
import time
from collections import defaultdict
from tempfile import TemporaryDirectory

from benchmarks.harness import Figure, main, rows
from memory_steward.v1.verdict_pb2 import VERDICT_SOURCE_CACHE
from server.simulation import simulated_llm, simulated_source
from tests.support.assembly import assemble, llm_steward, source_at
from tests.support.servers import serving_process

STEWARD_MS, SOURCE_MS = 400, 300
QUESTION = "Why would a connection pool in front of PostgreSQL raise tail latency?"
SMALL_TALK = "Good morning! I hope that you are having a lovely day."
READING = {"mode": "engineering", "intent": "lookup", "confidence": 0.99}


async def measure(data):
    async with (
        simulated_llm(lambda _: READING, STEWARD_MS / 1000) as llm,
        simulated_source(lambda _: ["Some text."], SOURCE_MS / 1000) as source,
    ):
        settings = {"steward": llm_steward(llm, cache=True), "sources": [source_at(source)]}
        with TemporaryDirectory() as folder:
            async with serving_process(folder, **settings) as api:
                figures = await _timings(api)
                llm.delay = source.delay = 0
                return figures + (await _forecasts(api, llm, data) if data else [])


async def _timings(api):
    async def median(strategy, text=QUESTION, users=None):
        times = []
        for number in range(5):
            who = {"user_id": f"{users or strategy + text[:4]}{number}", "session_id": "s"}
            await assemble(api, "Hello!", mode_override="MODE_ENGINEERING", **who)
            start = time.perf_counter()
            reply = await assemble(api, text, strategy=f"STRATEGY_{strategy}", **who)
            times.append((time.perf_counter() - start) * 1000)
            assert (reply.verdict.source == VERDICT_SOURCE_CACHE) == bool(users)
        return statistics.median(times)

    serial = await median("SERIAL")
    both = STEWARD_MS + SOURCE_MS
    figures = [Figure("Serial", f"{serial:.0f} ms", f"about {both} ms", abs(serial - both) < 35)]
    for name, ms, limit in (
        ("Speculative, right forecast", await median("SPECULATIVE"), STEWARD_MS + 10),
        ("Scatter-gather, right forecast", await median("SCATTER_GATHER"), STEWARD_MS + 10),
        ("Cache hit", await median("SERIAL", users=f"SERIAL{QUESTION[:4]}"), SOURCE_MS + 10),
    ):
        figures.append(Figure(name, f"{ms:.0f} ms", f"≤ {limit} ms", ms <= limit))
    wrong = await median("SPECULATIVE", SMALL_TALK)
    return [
        *figures,
        Figure("Wrong forecast", f"{wrong:.0f} ms ({round(wrong - serial):+} on serial)"),
    ]


async def _forecasts(api, llm, data):
    by_mode = defaultdict(list)
    for row in rows(data / "steward/turns.jsonl"):
        by_mode[row["mode"]].append(row)
    figures = []
    for strategy in ("SPECULATIVE", "SCATTER_GATHER"):
        right = tried = 0
        for mode, turns in by_mode.items():
            for number, row in enumerate(turns):
                label = {"mode": mode, "intent": row["intent"], "confidence": 0.9}
                llm.answer = lambda _, label=label: label
                who = {"user_id": strategy, "session_id": f"{mode}{number // 10}"}
                reply = await assemble(api, row["text"], strategy=f"STRATEGY_{strategy}", **who)
                tried += any(branch.speculative for branch in reply.trace.branches)
                right += any(b.speculative and b.committed for b in reply.trace.branches)
        name = f"Right forecasts, {strategy.lower().replace('_', '-')}"
        figures.append(Figure(name, f"{right / tried:.0%} of {tried} turns that speculated"))
    return figures


if __name__ == "__main__":
    main(measure)
