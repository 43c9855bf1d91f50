"""Reference docs: retrieval, a switch under load, and ingestion at 20,000 chunks.

Retrieval and the switch use the httpx docs of the evaluation sets, through `Assemble` with the
product named in the request. Retrieval sets `token_budget` to 2,000, which must hold the whole
envelope, and leaves the mode to the Steward. The large docs are generated: each section is a
heading and three of the classifier's example turns, drawn with a fixed seed. They are ingested
once, while `Assemble` is called 20 times a second, and that time, from the call to the switch, is
the one compared. The baseline encodes a sample of the same chunks with sentence-transformers on
every core and upserts them into `qdrant-client`'s local mode. Its imports, model load, parsing and
keyword index are not counted.
"""

import asyncio
import os
import random
import time
from importlib.util import find_spec
from itertools import count
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.harness import BadReply, Figure, Timings, at_rate, main, one_by_one, rows
from tests.support.knowledge import references, sync_docs, write_pages
from tests.support.servers import ROOT, serving_process

BUDGET = 2_000
CHUNKS = 20_000
SECTIONS_PER_PAGE = 20
SMALL_PAGES = 10
BASELINE_CHUNKS = 512
CALLS_PER_SECOND = 20
SMALL_TALK = [
    "morning! did you sleep well?",
    "haha, that's great",
    "cheers, have a good evening",
    "what's your favourite film?",
    "it's been raining here all week",
    "how are you doing today?",
    "any ideas for a birthday present for my dad?",
    "sorry, I was away getting coffee",
]


async def measure(data):
    figures = []
    with TemporaryDirectory() as scratch:
        folder = Path(scratch)
        async with serving_process(folder / "data") as api:
            if data:
                figures += await _httpx(api, data / "docs/httpx")
            return figures + await _at_scale(api, folder)


async def _httpx(api, docs):
    questions = rows(docs / "questions.jsonl")
    await sync_docs(api, docs / "0.18.2", "httpx", "0.18.2")
    seen, numbers = [], count()

    async def ask(_):
        text = f"How do I set a timeout of {next(numbers)} seconds on a client?"
        found = await references(api, text, product="httpx")
        seen.append(frozenset(entry.source.split(",")[0] for entry in found))

    async def switch_and_roll_back():
        await sync_docs(api, docs / "0.28.1", "httpx", "0.28.1")
        times = []
        for version in ("0.18.2", "0.28.1") * 5:
            await asyncio.sleep(0.05)
            began = time.perf_counter()
            await api.Knowledge.Rollback(product="httpx", version=version)
            times.append((time.perf_counter() - began) * 1000)
        return max(times)

    switching = asyncio.create_task(switch_and_roll_back())
    load = await one_by_one(ask, _until(switching))
    slowest = await switching
    mixed, bare = sum(len(versions) > 1 for versions in seen), seen.count(frozenset())

    async def retrieved(text):
        return await references(api, text, product="httpx", mode_override=None, token_budget=BUDGET)

    answered = 0
    for row in questions:
        found = await retrieved(row["question"])
        answered += any(answer in entry.text for answer in row["answers"] for entry in found)
    chatty = [await retrieved(text) for text in SMALL_TALK]
    return [
        Figure(
            f"Docs questions with the answering passage in an envelope of {BUDGET:,} tokens",
            f"{answered} of {len(questions)} ({answered / len(questions):.0%})",
            "at least 85%",
            answered >= 0.85 * len(questions),
        ),
        Figure(
            "Small talk that gets references",
            f"{sum(map(bool, chatty))} of {len(chatty)}",
            "none",
            not any(chatty),
        ),
        Figure(
            "`Assemble` across a switch and 10 rollbacks",
            f"{len(seen):,} calls: {load.errors} errors, {mixed} mixed, {bare} without references",
            "none of each",
            not (load.errors or mixed or bare) and len(set(seen)) == 2,
        ),
        Figure("Rollback under load, slowest", f"{slowest:.1f} ms", "under 100 ms", slowest < 100),
    ]


async def _at_scale(api, folder):
    chance = random.Random(0)
    examples = sorted((ROOT / "steward/examples/turns").glob("*.jsonl"))
    turns = [" ".join(row["text"].split()) for file in examples for row in rows(file)]
    turns = [
        turn for turn in turns if 40 < len(turn) < 160 and turn[0].isalpha() and turn.isascii()
    ]
    sections = [" ".join(chance.sample(turns, 3)) for _ in range(CHUNKS)]
    pages = {
        f"page-{start}.md": "".join(
            f"## Topic {number}\n\n{text}\n\n"
            for number, text in enumerate(sections[start : start + SECTIONS_PER_PAGE], start)
        )
        for start in range(0, CHUNKS, SECTIONS_PER_PAGE)
    }
    await sync_docs(api, dict(list(pages.items())[:SMALL_PAGES]), "handbook")
    docs, numbers = write_pages(folder / "large", pages), count()

    async def ask(product):
        # The start of a section that both docs have, made unlike any earlier input.
        opening = chance.choice(sections[: SMALL_PAGES * SECTIONS_PER_PAGE]).split()[:14]
        text = f"Explain this, part {next(numbers)}: {' '.join(opening)}?"
        reply = await api.Router.Assemble(
            user_id="ann", input=text, product=product, mode_override="MODE_ENGINEERING"
        )
        if reply.trace.degraded:
            raise BadReply

    async def timed_sync():
        began = time.perf_counter()
        outcome = await sync_docs(api, docs, "archive")
        return outcome, time.perf_counter() - began

    await one_by_one(ask, ["handbook"] * 30)
    idle = await at_rate(ask, ["handbook"] * 100, CALLS_PER_SECOND)
    ingesting = asyncio.create_task(timed_sync())
    busy = await at_rate(ask, ("handbook" for _ in _until(ingesting)), CALLS_PER_SECOND)
    outcome, full = await ingesting

    small, large = [], []
    for _ in range(6):
        small += (await one_by_one(ask, ["handbook"] * 40)).ms
        large += (await one_by_one(ask, ["archive"] * 40)).ms
    small, large = Timings(small).p(50), Timings(large).p(50)

    write_pages(docs, {"page-0.md": pages["page-0.md"] + "## Addendum\n\nOne more thing.\n"})
    edited, again = await timed_sync()
    rate, size = outcome.chunks / full, f"{outcome.chunks:,} chunks"
    figures = [
        Figure(
            f"`Assemble` p95 while {size} are ingested",
            f"{busy.p(95):.2f} ms against {idle.p(95):.2f} ms idle, {busy.errors} errors",
            "within 2x",
            busy.p(95) <= 2 * idle.p(95) and not busy.errors,
        ),
        Figure(
            f"`Assemble` p50 on {size}",
            f"{large:.2f} ms against {small:.2f} ms on {SMALL_PAGES * SECTIONS_PER_PAGE}",
            "within 1.5x",
            large <= 1.5 * small,
        ),
        Figure(
            "Sync after a one-page edit",
            f"{again:.1f} s against {full:.1f} s in full; {edited.encoded} encoded",
            "under a tenth",
            again < full / 10,
        ),
    ]
    if not find_spec("sentence_transformers"):
        return [*figures, Figure("Ingestion", f"{rate:.0f} chunks/s")]
    sample = [
        f"page > Topic {n}\n## Topic {n}\n\n{t}" for n, t in enumerate(sections[:BASELINE_CHUNKS])
    ]
    theirs = await asyncio.to_thread(_baseline_rate, sample, folder / "baseline")
    against = f"{rate:.0f} chunks/s against {theirs:.0f} ({rate / theirs:.1f}x)"
    name = "Ingestion, against sentence-transformers and qdrant-client"
    return [*figures, Figure(name, against, "at least 2x", rate >= 2 * theirs)]


def _until(task):
    while not task.done():
        yield


def _baseline_rate(texts, folder):
    import torch
    from qdrant_client import QdrantClient, models
    from sentence_transformers import SentenceTransformer

    torch.set_num_threads(os.cpu_count())
    model = SentenceTransformer("sentence-transformers/all-MiniLM-L6-v2", device="cpu")
    dimensions = model.encode(texts[:8]).shape[1]
    client = QdrantClient(path=str(folder))
    client.create_collection("docs", models.VectorParams(size=dimensions, distance="Cosine"))
    began = time.perf_counter()
    vectors = model.encode(texts, normalize_embeddings=True)
    client.upload_collection("docs", vectors, [{"text": text} for text in texts], range(len(texts)))
    elapsed = time.perf_counter() - began
    client.close()
    return len(texts) / elapsed


if __name__ == "__main__":
    main(measure)
