"""Speed beside the peers.

One user has 500 past turns with their facts, ten conversations with slots and recent turns, and a
default product's docs. Telemetry is on. The inputs are 600 turns that the server has not seen:
300 mixed prompts, 40 questions on the docs, 130 on the history and 130 short requests. They go
one at a time over gRPC, from a client on the same cores. A degraded reply is an error.

The peers run in process, on the same history and inputs, with all-MiniLM-L6-v2 through their own
Hugging Face encoder and the number of threads that suits them best. mem0 stores raw turns and
returns 20. semantic-router has 100 examples for each mode. The floor is a bare gRPC server that
encodes the text and searches the docs once. All take turns, 50 inputs at a time, so that a change
in the machine's speed falls on each alike. Calls per second are the median of five such rounds,
with eight callers; mem0's are the better of one process and one per core.

The lead over mem0 comes from the encoder. Patched to use ours, its search alone, in process, takes
less time than a whole `Assemble` over gRPC.
"""

import asyncio
import os
import time
from contextlib import AsyncExitStack
from functools import partial
from pathlib import Path
from statistics import mean, median
from tempfile import TemporaryDirectory

import psutil

from benchmarks.floor import floor
from benchmarks.harness import Figure, Timings, at_rate, in_turns, main, one_by_one, peak_rate
from benchmarks.peers import peers
from benchmarks.workload import USER, assembling, examples, workload
from memory.backends.hub import model_file
from memory.verdict import Mode
from tests.support.knowledge import sync_docs
from tests.support.servers import serving_process

CORES = os.cpu_count()
LIKE_LENGTH = range(30, 90)
LATENCY = "Median time of one call, ms"
RATE = "Calls per second"


async def measure(data):
    work = workload(data)
    alike = [text for text in work.many(1_800) if len(text) in LIKE_LENGTH]
    pasted = ["\n".join(work.many(2_000))[:100_000] for _ in range(20)]
    async with AsyncExitStack() as stack:
        folder = Path(stack.enter_context(TemporaryDirectory()))
        processes = [await stack.enter_async_context(peers()) for _ in range(CORES)]
        async with serving_process(folder / "ours") as api:
            await work.load(api)
        async with serving_process(folder / "floor") as api:
            await sync_docs(api, work.docs, "httpx")
        rivals = await _rivals(processes, work)
        bare_call = await stack.enter_async_context(floor(folder / "floor"))

        began = time.perf_counter()
        api = await stack.enter_async_context(serving_process(folder / "ours"))
        ready = time.perf_counter() - began
        assemble = assembling(api)
        calls = {
            "ours": assemble,
            "floor": bare_call,
            # The number keeps it new to the server, which has just assembled that text.
            "classify": lambda text: api.Steward.Classify(user_id=USER, input=f"{text} 0"),
        }
        subjects = {name: partial(one_by_one, call) for name, call in calls.items()} | rivals
        await in_turns(subjects, work.history[:20], 20)
        rounds = await in_turns(subjects, work.turns, 50)
        ours, bare, classify, faiss, default, int8, router = map(Timings.joined, rounds.values())

        short = await one_by_one(assemble, alike)
        long = await one_by_one(assemble, pasted)
        rates = {name: partial(peak_rate, calls[name]) for name in ("ours", "floor")}
        rates["mem0"] = partial(_mem0_on_every_core, processes)
        rounds = await in_turns(rates, work.many(3_000), 600)
        our_rate, floor_rate, mem0_rate = map(median, rounds.values())
        mem0_rate = max(mem0_rate, 1000 / mean(faiss.ms))
        loaded = await at_rate(assemble, work.many(800), our_rate / 2)
        megabytes = psutil.Process(api.process.pid).memory_info().rss / 1e6

    p50 = ours.p(50)
    return [
        Figure("Assemble", str(ours), bar=(LATENCY, "Assemble", p50)),
        Figure("mem0 search, FAISS", str(faiss), bar=(LATENCY, "mem0, FAISS", faiss.p(50))),
        Figure(
            "mem0 search, its default store",
            str(default),
            bar=(LATENCY, "mem0, default", default.p(50)),
        ),
        Figure("mem0 search, FAISS, patched to use our int8 encoder", str(int8)),
        Figure("The floor", str(bare), bar=(LATENCY, "the floor", bare.p(50))),
        Figure.ratio("Assemble p50 to mem0's on FAISS", p50 / faiss.p(50), at_most=0.5),
        Figure.ratio("Assemble p50 to the floor's", p50 / bare.p(50), at_most=1.5),
        Figure.ratio(
            "p99 to p50, inputs of 30 to 89 characters", short.p(99) / short.p(50), at_most=3
        ),
        Figure.ratio("A 100 KB input to one of those", long.p(50) / short.p(50), at_most=10),
        Figure("Classify", str(classify)),
        Figure("semantic-router", str(router)),
        Figure.ratio(
            "semantic-router's p50 to Classify's", router.p(50) / classify.p(50), at_least=3
        ),
        Figure("Assemble calls per second", f"{our_rate:.0f}", bar=(RATE, "Assemble", our_rate)),
        Figure("The floor's", f"{floor_rate:.0f}", bar=(RATE, "the floor", floor_rate)),
        Figure("mem0's best", f"{mem0_rate:.0f}", bar=(RATE, "mem0", mem0_rate)),
        Figure.ratio("Calls per second to the floor's", our_rate / floor_rate, at_least=0.7),
        Figure.ratio("Calls per second to mem0's", our_rate / mem0_rate, at_least=2),
        Figure(f"Assemble arriving at {our_rate / 2:.0f} a second", str(loaded)),
        Figure("Ready to serve", f"{ready:.1f} s", "≤ 3 s", ready <= 3),
        Figure(
            "Resident memory after all this", f"{megabytes:.0f} MB", "< 500 MB", megabytes < 500
        ),
    ]


async def _rivals(processes, work):
    """Every process gets mem0 on FAISS. Returns what times each peer, in one of them."""
    own = examples()
    utterances = {mode: [row["text"] for row in own if row["mode"] == mode][:100] for mode in Mode}
    files = ("onnx/model_quantized.onnx", "tokenizer.json")
    int8 = [str(model_file("Xenova/all-MiniLM-L6-v2", name)) for name in files]
    mem0 = {"store": "faiss", "history": work.history}
    await asyncio.gather(*(ask("add_mem0", name="faiss", **mem0) for ask in processes))
    ask = processes[0]
    await ask("add_mem0", name="default", store="qdrant", history=work.history)
    await ask("add_mem0", name="int8", int8=int8, **mem0)
    await ask("add_semantic_router", name="router", utterances=utterances)
    names = ("faiss", "default", "int8", "router")
    return {name: await _at_its_best(ask, name, work.many(40)) for name in names}


async def _at_its_best(ask, name, sample):
    """With one thread or with all, whichever is quicker on the sample."""

    async def timed(threads, texts):
        return Timings(await ask("milliseconds", name=name, texts=texts, threads=threads))

    choices = {threads: partial(timed, threads) for threads in (1, CORES)}
    tried = await in_turns(choices, sample, 10)
    return choices[min(tried, key=lambda threads: Timings.joined(tried[threads]).p(50))]


async def _mem0_on_every_core(processes, texts):
    shares = (texts[number :: len(processes)] for number in range(len(processes)))
    times = await asyncio.gather(
        *(
            ask("milliseconds", name="faiss", texts=share, threads=1)
            for ask, share in zip(processes, shares, strict=True)
        )
    )
    return sum(1000 / mean(ms) for ms in times)


if __name__ == "__main__":
    main(measure)
