"""A ten-minute soak.

It is not part of a plain `make bench`: run `make bench ARGS=soak`. Fifty users talk, record turns,
search, prefetch, trigger activations and ask to be forgotten, at 25 turns a second. The docs switch
versions every five seconds. The simulated LLM and the simulated source each hang or fail for a
while every half minute. The server shares the driver's process, so that its tasks can be counted.
The semantic cache and the cache of personal memory are set small, so that they fill early and hide
no leak. Each figure compares the third minute with the last: flat is at most 5% and five more. A
write that meets a `Forget` fails with `REVISION_CONFLICT`, as it should. Memory still creeps up
within that margin: every turn has a new word, and the capped caches of stems, token counts,
conversations and prefetched results are not full in ten minutes.
"""

import asyncio
import random
import statistics
import time
from collections import Counter
from tempfile import TemporaryDirectory

import grpc
import psutil

from benchmarks.harness import Figure, main
from benchmarks.workload import workload
from server.simulation import simulated_llm, simulated_source
from tests.support.api import error_info
from tests.support.assembly import docs_of, source_at
from tests.support.knowledge import sync_docs
from tests.support.servers import serving

MINUTES = 10
PER_SECOND = 25
READING = {"mode": "engineering", "intent": "recall", "confidence": 0.9}


async def measure(data):
    work, chance = workload(data), random.Random(1)
    outcomes, samples = Counter(), []

    async def turn(api, text):
        user = {"user_id": f"u{chance.randrange(50)}"}
        session = user | {"session_id": f"s{chance.randrange(5)}"}
        try:
            if chance.random() < 0.2:
                await api.Router.Prefetch(input=text, **session)
                await api.Memory.Search(query=text, **session)
            reply = await api.Router.Assemble(input=text, timeout=5, **session)
            outcomes["degraded" if reply.degraded else "whole"] += 1
            if chance.random() < 0.3:
                await api.Sessions.RecordTurn(input=text, output="An answer.", **session)
                await api.Sessions.UpdateSession(slots={"topic": text[:40]}, **session)
            if chance.random() < 0.02:
                await api.ContextGraph.PutNodes(nodes=[{"name": "Dana", "person": True}], **user)
                await api.Router.Activate(kind="TRIGGER_KIND_CHAT", people=["Dana"], **user)
            if chance.random() < 0.005:
                await api.Memory.Forget(everything=True, **user)
        except grpc.RpcError as error:
            outcomes[error_info(error).reason or error.code().name] += 1

    async with (
        simulated_llm(lambda _: READING) as llm,
        simulated_source(lambda subject: [f"About {subject[:40]}"]) as source,
    ):
        endpoint = {"base_url": llm.url, "model": "simulated", "deadline_seconds": 0.5}
        settings = {
            "steward": {"llm": endpoint, "cache": {"max_entries": 500}},
            "memory": {"cache_megabytes": 4},
            "sources": [source_at(source, deadline_seconds=0.5)],
        }
        with TemporaryDirectory() as folder:
            async with (
                serving(folder, **settings) as api,
                asyncio.TaskGroup() as calls,
            ):
                await sync_docs(api, docs_of("1.0"), "ferry", "1.0", default=True)
                await sync_docs(api, work.docs, "ferry", "2.0", default=True)
                start, process = time.perf_counter(), psutil.Process()
                for second in range(MINUTES * 60):
                    llm.status = 500 if second % 30 < 3 else 200
                    llm.delay = 5 if 10 <= second % 30 < 13 else 0.02
                    source.delay = 5 if 20 <= second % 30 < 23 else 0.02
                    llm.requests.clear()
                    source.requests.clear()
                    if second % 5 == 0:
                        await api.Knowledge.Rollback(product="ferry", version=f"{second % 2 + 1}.0")
                    for number, text in enumerate(work.many(PER_SECOND)):
                        await asyncio.sleep(
                            start + second + number / PER_SECOND - time.perf_counter()
                        )
                        calls.create_task(turn(api, text))
                    megabytes = process.memory_info().rss / 1e6
                    samples.append((megabytes, len(asyncio.all_tasks()), process.num_fds()))

    figures = [Figure("Turns", ", ".join(f"{n:,} {name}" for name, n in outcomes.most_common()))]
    for name, series in zip(
        ("Memory, MB", "Tasks", "File handles"), zip(*samples, strict=True), strict=True
    ):
        early, late = statistics.median(series[120:180]), statistics.median(series[-60:])
        flat = late <= 1.05 * early + 5
        figures.append(Figure(name, f"{early:.0f}, then {late:.0f}", "flat", flat))
    return figures


if __name__ == "__main__":
    main(measure)
