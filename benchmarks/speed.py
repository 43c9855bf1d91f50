"""Speed beside the peers.

One user has 500 past turns with their facts, ten conversations with slots and recent turns, and a
default product's docs. Telemetry is on. The inputs are 600 turns that the server has not seen:
300 mixed prompts, 40 questions on the docs, 130 on the history and 130 short requests. They go
one at a time over gRPC, from a client on the same cores. A degraded reply is an error.

The peers run in process, on the same history and inputs, with all-MiniLM-L6-v2 through their own
Hugging Face encoder and the number of threads that suits them best. mem0 stores raw turns and
returns 20. semantic-router has 100 examples for each mode. The floor is a bare gRPC server that
encodes the text and searches the docs once. Calls per second are with eight callers; mem0's are
the better of one process and one per core.

The lead over mem0 comes from the encoder. Patched to use ours, its search alone, in process, takes
less time than a whole `Assemble` over gRPC.
"""

import time
from pathlib import Path
from tempfile import TemporaryDirectory

import psutil

from benchmarks.floor import floor
from benchmarks.harness import Figure, Timings, at_rate, main, one_by_one, peak_rate
from benchmarks.peers import ask_peers
from benchmarks.workload import USER, assembling, examples, workload
from memory.backends.hub import model_file
from memory.verdict import Mode
from tests.support.servers import serving_process

LIKE_LENGTH = range(30, 90)
LATENCY = "Median time of one call, ms"
RATE = "Calls per second"


async def measure(data):
    work = workload(data)
    alike = [text for text in work.many(1_800) if len(text) in LIKE_LENGTH]
    pasted = ["\n".join(work.many(2_000))[:100_000] for _ in range(20)]
    with TemporaryDirectory() as folder:
        async with serving_process(folder) as api:
            await work.load(api)
        began = time.perf_counter()
        async with serving_process(folder) as api:
            ready = time.perf_counter() - began
            assemble = assembling(api)
            await one_by_one(assemble, work.history[:50])
            ours = await one_by_one(assemble, work.turns)
            short = await one_by_one(assemble, alike)
            long = await one_by_one(assemble, pasted)
            classify = await one_by_one(
                lambda text: api.Steward.Classify(user_id=USER, input=text), work.many(600)
            )
            our_rate = await peak_rate(assemble, work.many(2_400))
            loaded = await at_rate(assemble, work.many(1_200), our_rate / 2)
            megabytes = psutil.Process(api.process.pid).memory_info().rss / 1e6
        async with floor(Path(folder)) as call:
            await one_by_one(call, work.history[:50])
            bare = await one_by_one(call, work.turns)
            floor_rate = await peak_rate(call, work.many(2_400))

    mem0, router = await _peers(work)
    faiss, default, int8 = (Timings(mem0[name]) for name in ("faiss", "default", "int8"))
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
        Figure("mem0's best", f"{mem0['per_second']:.0f}", bar=(RATE, "mem0", mem0["per_second"])),
        Figure.ratio("Calls per second to the floor's", our_rate / floor_rate, at_least=0.7),
        Figure.ratio("Calls per second to mem0's", our_rate / mem0["per_second"], at_least=2),
        Figure(f"Assemble arriving at {our_rate / 2:.0f} a second", str(loaded)),
        Figure("Ready to serve", f"{ready:.1f} s", "≤ 3 s", ready <= 3),
        Figure(
            "Resident memory after all this", f"{megabytes:.0f} MB", "< 500 MB", megabytes < 500
        ),
    ]


async def _peers(work):
    own = examples()
    utterances = {mode: [row["text"] for row in own if row["mode"] == mode][:100] for mode in Mode}
    files = ("onnx/model_quantized.onnx", "tokenizer.json")
    int8 = [str(model_file("Xenova/all-MiniLM-L6-v2", name)) for name in files]
    results = await ask_peers(
        mem0_speed={"history": work.history, "turns": work.turns, "int8": int8},
        semantic_router={"utterances": utterances, "turns": work.turns},
    )
    return results["mem0_speed"], Timings(results["semantic_router"])


if __name__ == "__main__":
    main(measure)
