"""How `Memory.Search` scales, and whether memory survives a restart and a `Forget`.

Searches are timed end to end over gRPC, against a server in its own process. The stores hold
generated turns, 100 to a user, and one user with 50,000. To build them quickly the turns are
written straight to the records, and share the vectors of 400 sentences; search is exact, so its
time does not depend on their values. A cold search is a user's first since the server started.

With the evaluation sets, each pair of `steward/updates.jsonl` that replaces a fact is admitted for
a user of its own, and the new fact is looked for in the envelope of the pair's question.
"""

import random
import time
from contextlib import AsyncExitStack
from datetime import UTC, datetime, timedelta
from itertools import product
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.harness import Figure, main, one_by_one, rows
from memory.backends.encoder import load_encoder
from memory.backends.sql.personal import PersonalRecords
from memory.backends.sql.revisions import Revisions
from memory.identity import DEFAULT_TENANT, Owner
from memory.personal.features import features_of
from memory.personal.turns import Turn
from server.settings import Settings
from server.wiring.core import open_records
from tests.support.memory import exported, facts, files_with, record, remembered, search
from tests.support.servers import serving_process

TURNS_A_USER = 100
LARGE_USER = 50_000
SEARCHES = 300

VERBS = "restart migrate profile secure cache resize monitor archive deploy debug".split()  # noqa: SIM905
THINGS = "database queue gateway scheduler importer dashboard index worker ledger proxy".split()  # noqa: SIM905
TIMES = ("before the release", "under load", "without downtime", "on the staging cluster")
QUESTIONS = [
    f"How do we {v} the {thing} {when}?" for v, thing, when in product(VERBS, THINGS, TIMES)
]


async def fill(folder, sizes):
    """Give each user that many turns, none of which waits for admission."""
    settings = Settings(data_dir=folder)
    vectors = [load_encoder(settings.encoder).encode(question) for question in QUESTIONS]
    start, chance = datetime(2026, 1, 1, tzinfo=UTC), random.Random(0)
    made = []
    for number in range(max(sizes.values())):
        pick = chance.randrange(len(QUESTIONS))
        text = f"{QUESTIONS[pick]} See ticket {number} for host h{chance.randrange(999)}."
        turn = Turn(f"s{number // 20}", f"t{number}", text, "", start + timedelta(minutes=number))
        made.append((turn, features_of(vectors[pick], text)))

    async with AsyncExitStack() as stack:
        database = await open_records(settings, stack)
        records = PersonalRecords(database, Revisions(database))
        for user, size in sizes.items():

            def work(own, revision, size=size):
                own.register()
                for turn, features in made[:size]:
                    own.turns.add(turn, features, revision.turns)

            await records.write(Owner(DEFAULT_TENANT, user), work, counters=["turns"])


async def timed(folder, users):
    """The first search of the first user in milliseconds, and warm searches across `users`."""
    chance = random.Random(1)
    async with serving_process(folder) as api:
        await search(api, "Open the connection.", "nobody")
        began = time.perf_counter()
        assert await search(api, QUESTIONS[0], users[0])
        cold = (time.perf_counter() - began) * 1000
        for user in users:
            await search(api, QUESTIONS[1], user)
        calls = [(chance.choice(QUESTIONS), chance.choice(users)) for _ in range(SEARCHES)]
        return cold, await one_by_one(lambda call: search(api, *call), calls)


async def scaling():
    users = [f"user{number}" for number in range(100_000 // TURNS_A_USER)]
    few = 10_000 // TURNS_A_USER
    with TemporaryDirectory() as folder:
        await fill(folder, dict.fromkeys(users[:few], TURNS_A_USER))
        small = await timed(folder, users[:few])
        await fill(folder, dict.fromkeys(users[few:], TURNS_A_USER))
        wide = await timed(folder, users)
        await fill(folder, {"large": LARGE_USER})
        deep = await timed(folder, ["large"])

    def figure(name, cold, warm, most=None):
        ratio = warm.p(50) / small[1].p(50)
        measured = f"{warm}; cold {cold:,.0f} ms"
        if most is None:
            return Figure(f"Search, {name}", measured)
        met = ratio < most and not warm.errors
        return Figure(f"Search, {name}", f"{ratio:.2f}x: {measured}", f"< {most}x", met)

    return [
        figure(f"10,000 turns of {few} users", *small),
        figure(f"100,000 turns of {len(users):,} users", *wide, 2),
        figure(f"one user with {LARGE_USER:,} turns", *deep, 5),
    ]


async def lifecycle():
    fact, preference = "Our Quillon service runs on PostgreSQL 15.", "Always keep answers brief."
    with TemporaryDirectory() as folder:
        async with serving_process(folder) as api:
            await record(api, fact)
            await record(api, preference)
        async with serving_process(folder) as api:
            related = await remembered(api, "Which database does Quillon use?", session_id="later")
            unrelated = await remembered(api, "Why is the sky blue?", session_id="later")
            await api.Memory.Forget(user_id="ann", everything=True)
            traces = len(files_with(Path(folder), "Quillon"))
        async with serving_process(folder) as api:
            reads = search(api, fact), remembered(api, fact), facts(api), exported(api)
            traces += sum([len(await read) for read in reads])
    kept = fact in dict(related)
    others = len(dict(unrelated).keys() - {preference})
    return [
        Figure(
            "A fact is in a later envelope after a restart", "yes" if kept else "no", "yes", kept
        ),
        Figure("Facts for an unrelated question, preferences apart", str(others), "0", not others),
        Figure("Files and replies with a forgotten user's text", str(traces), "0", not traces),
    ]


async def updates(data):
    pairs = [row for row in rows(data / "steward/updates.jsonl") if row["relation"] == "supersedes"]
    found = 0
    with TemporaryDirectory() as folder:
        async with serving_process(folder) as api:
            for pair in pairs:
                await api.Steward.Admit(user_id=pair["id"], input=pair["old"])
                reply = await api.Steward.Admit(user_id=pair["id"], input=pair["new"])
                envelope = dict(await remembered(api, pair["question"], pair["id"]))
                found += any(decision.fact in envelope for decision in reply.decisions)
    return [Figure("The new fact is in its question's envelope", f"{found} of {len(pairs)}")]


async def measure(data):
    return [*await scaling(), *await lifecycle(), *(await updates(data) if data else ())]


if __name__ == "__main__":
    main(measure)
