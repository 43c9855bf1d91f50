"""The local classifier's accuracy and the semantic cache's hits, through `Steward.Classify`.

Accuracy: each turn is classified alone, and is right if it equals the label or its alternative.
The labels are model-labelled, and no turn is among the training examples. Calibration error is
the mean gap between confidence and accuracy of the mode, over ten bins weighted by their size.

Cache: the Steward is a simulated LLM with no delay. Each trap pair and each repeat has a user of
its own. Repeats are the turns again in another letter case or punctuation; turns that are never
cached count as misses. CLINC150 is replayed in a shuffled order as one user. The simulated LLM
answers with a confidence that encodes the text's CLINC intent, so a hit shows whose entry it got,
and is false if that was another intent's. That counts the set's own labelling slips too.
"""

import random
import re
from json import loads
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from benchmarks.harness import Figure, main, rows
from memory_steward.v1.verdict_pb2 import VERDICT_SOURCE_CACHE
from tests.support.servers import serving
from tests.support.steward import ANSWER, classify, serving_with_llm, source_of

RESPELLINGS = (
    str.lower,
    str.upper,
    lambda text: text.rstrip(".?! ") if text.endswith((".", "?", "!")) else text + ".",
    lambda text: re.sub(r"[,.?!](?=\s|$)", "", text).lower(),
    lambda text: text.rstrip(".?! ") + "!",
)


def at_least(name, share, target, count):
    return Figure(name, f"{share:.3f} of {count:,}", f"at least {target}", bool(share >= target))


async def accuracy(api, turns):
    right, confidences = {"mode": [], "intent": []}, []
    for turn in turns:
        mode, intent, _ = await classify(api, turn["text"])
        for name, label in (("mode", mode), ("intent", intent)):
            right[name].append(label in (turn[name], turn[f"{name}_alt"]))
        reply = await api.Steward.Classify(user_id="ann", input=turn["text"])
        confidences.append(reply.verdict.confidence)
    bins = np.minimum(np.array(confidences) * 10, 9).astype(int)
    gaps = np.bincount(bins, np.subtract(confidences, right["mode"]))
    return [
        *(at_least(f"Local {n} accuracy", np.mean(right[n]), 0.85, len(turns)) for n in right),
        Figure("Local mode calibration error", f"{np.abs(gaps).sum() / len(turns):.3f}"),
    ]


async def second_hits(api, user, first, second):
    await source_of(api, first, user)
    return await source_of(api, second, user) == "cache"


async def traps(api, pairs):
    hits = [await second_hits(api, f"trap {n}", p["a"], p["b"]) for n, p in enumerate(pairs)]
    return Figure("Cache hits on trap pairs", f"{sum(hits)} of {len(hits)}", "0", not any(hits))


async def repeats(api, turns):
    hits = []
    for number, text in enumerate(turn["text"] for turn in turns):
        shift = number % len(RESPELLINGS)
        respelt = (respell(text) for respell in RESPELLINGS[shift:] + RESPELLINGS[:shift])
        again = next(other for other in respelt if other != text)
        hits.append(await second_hits(api, f"repeat {number}", text, again))
    return at_least("Cache hits on respelt repeats", np.mean(hits), 0.95, len(hits))


async def replay(api, pairs):
    random.Random(0).shuffle(pairs)
    codes = {name: 0.8 + n / 1000 for n, name in enumerate(sorted({name for _, name in pairs}))}
    hits = false = 0
    for text, intent in pairs:
        api.llm.answer = lambda _, code=codes[intent]: ANSWER | {"confidence": code}
        verdict = (await api.Steward.Classify(user_id="replay", input=text)).verdict
        if verdict.source == VERDICT_SOURCE_CACHE:
            hits += 1
            false += abs(verdict.confidence - codes[intent]) > 1e-4
    share = false / len(pairs)
    return [
        Figure("Cache hit rate, CLINC150 replay", f"{hits / len(pairs):.1%} of {len(pairs):,}"),
        Figure(
            "False cache hits, CLINC150 replay",
            f"{false}: {share:.2%} of turns, {false / max(hits, 1):.2%} of hits",
            "at most 0.5% of turns",
            share <= 0.005,
        ),
    ]


async def measure(data):
    if not data:
        return []
    turns = rows(data / "steward/turns.jsonl")
    with TemporaryDirectory() as folder:
        async with serving(Path(folder, "local")) as api:
            figures = await accuracy(api, turns)
        async with serving_with_llm(Path(folder, "llm")) as api:
            figures.append(await traps(api, rows(data / "steward/cache_traps.jsonl")))
            figures.append(await repeats(api, turns))
            figures += await replay(api, loads((data / "clinc150/train.json").read_bytes()))
    return figures


if __name__ == "__main__":
    main(measure)
