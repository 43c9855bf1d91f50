"""Dialogue state on real Redis and PostgreSQL, which are started here.

Timings are taken twice: with `appendfsync always`, as in compose.yaml, where each write waits for
this machine's disk, and with `appendfsync no`. Snapshots to PostgreSQL run throughout. A turn sets
3 of 45 typed slots in one of 200 conversations. Turns arrive on schedule, whether or not earlier
ones have ended. "At the store" is a read and then a validated update, in the server's process. The
baseline keeps the same state as one JSON document in the same Redis, with the same client: it
reads, parses, changes and rewrites it, with no validation, snapshot or guard against lost updates.
Calls over gRPC go to a server in its own process. A resume is a `GetSession` after Redis has been
emptied. The Schema-Guided Dialogue replay sends each user turn's changes and compares the whole
state. The crash rounds kill under four writers, and then look for every acknowledged write. The
vector store of the outage is a simulated Qdrant server.
"""

import asyncio
import gc
import json
import random
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

from redis.asyncio import BlockingConnectionPool, Redis

from benchmarks.harness import BadReply, Figure, at_rate, main, one_by_one
from memory.dialogue.update import Update
from memory.errors import Unavailable
from memory.identity import Conversation
from tests.support import outages
from tests.support.crashes import crash_rounds
from tests.support.dialogue import ANN, dialogues_of, saved, state, update
from tests.support.replicas import alone_and_replicated
from tests.support.schemas import register
from tests.support.servers import eventually, serving, serving_process
from tests.support.stores import NotInstalled, PostgresServer, RedisServer

FIELDS = 45
SESSIONS = [f"session {number}" for number in range(200)]
SECONDS = 3
CRASH_ROUNDS = 20

_chance = random.Random(5)


def _values(numbers):
    """Every third slot is a number."""
    return {
        f"slot_{n}": f"a value such as {_chance.random():.8f}"
        if n % 3
        else str(_chance.getrandbits(30))
        for n in numbers
    }


def _turns(count, sessions=SESSIONS):
    return [
        (_chance.choice(sessions), _values(_chance.sample(range(FIELDS), 3))) for _ in range(count)
    ]


async def _fill(api):
    fields = (f"{'string' if n % 3 else 'int32'} slot_{n} = {n + 1};" for n in range(FIELDS))
    await register(api, "bench", " ".join(fields))
    for session in SESSIONS:
        await update(api, session, domain="bench", slots=_values(range(FIELDS)))


def _within(name, timings, percent, limit):
    met = timings.p(percent) <= limit and not timings.errors
    return Figure(name, str(timings), f"p{percent} at most {limit} ms", met)


@contextmanager
def _emptied(redis, postgres):
    redis.reset()
    postgres.reset()
    with TemporaryDirectory() as folder:
        yield Path(folder), {"redis_url": redis.url, "database_url": postgres.url}


def _sync_policies(redis):
    for policy in ("always", "no"):
        redis.call("CONFIG SET", "appendfsync", policy)
        yield f"appendfsync {policy}"


async def _at_the_store(folder, stores, redis):
    async def turn(change):
        conversation = Conversation(ANN, change[0])
        try:
            await dialogues.read(conversation)
            await dialogues.update(conversation, Update(change[1]))
        except Unavailable as error:
            raise BadReply from error

    async def rewrite(change):
        document = json.loads(await client.get(change[0]))
        await client.set(change[0], json.dumps(document | change[1]))

    figures = []
    pool = BlockingConnectionPool.from_url(redis.url)
    async with serving(folder, **stores) as api, Redis.from_pool(pool) as client:
        await _fill(api)
        dialogues = dialogues_of(api)
        await client.mset({session: json.dumps(_values(range(FIELDS))) for session in SESSIONS})
        # As `memory-steward serve` does.
        gc.freeze()
        for policy in _sync_policies(redis):
            ours = await at_rate(turn, _turns(SECONDS * 1_000), 1_000)
            await eventually(lambda: saved(redis))
            baseline = await at_rate(rewrite, _turns(SECONDS * 1_000), 1_000)
            figures += [
                _within(f"Read and update at the store, 1,000 turns/s, {policy}", ours, 95, 2),
                Figure(f"Baseline: one unchecked JSON document, {policy}", str(baseline)),
            ]
    return figures


async def _write_cost(folder, stores, redis):
    costs = []
    async with serving(folder, **stores, sessions={"snapshot_seconds": 60}) as api:
        dialogues = dialogues_of(api)

        def write(change):
            return dialogues.update(Conversation(ANN, change[0]), Update(change[1]))

        for size in (FIELDS, 20 * FIELDS):
            await write((str(size), _values(range(size))))
            before = redis.call("INFO")["total_net_input_bytes"]
            timings = await one_by_one(write, _turns(500, [str(size)]))
            sent = (redis.call("INFO")["total_net_input_bytes"] - before) / 500
            costs.append((size, sent, timings.p(50)))
    (_, few_bytes, few_ms), (_, many_bytes, many_ms) = costs
    return Figure(
        "Cost of writing 3 slots",
        "; ".join(f"of {size}: {sent:.0f} bytes, p50 {ms:.2f} ms" for size, sent, ms in costs),
        "does not grow (bytes within 5%, time within 25%)",
        many_bytes <= 1.05 * few_bytes and many_ms <= 1.25 * few_ms,
    )


async def _over_grpc(api, redis):
    await _fill(api)
    figures = []
    for policy in _sync_policies(redis):
        turns = _turns(SECONDS * 500)
        updates = await at_rate(lambda turn: update(api, turn[0], slots=turn[1]), turns, 500)
        await _evict(redis)
        resumes = await one_by_one(lambda session: state(api, session), SESSIONS)
        figures += [
            _within(f"UpdateSession over gRPC, 500 calls/s, {policy}", updates, 95, 4),
            _within(f"Resume from PostgreSQL over gRPC, {policy}", resumes, 50, 6),
        ]
    return figures


async def _evict(redis):
    await eventually(lambda: saved(redis))
    redis.reset()


def _sgd_states(dialogue):
    """The domain of a dialogue with one service, and its slots after each user turn."""
    (domain,) = dialogue["services"]
    states = [turn["frames"][0]["state"] for turn in dialogue["turns"] if turn["speaker"] == "USER"]
    return domain, [
        {
            "active_intent": each["active_intent"],
            **{
                name: json.dumps(values, separators=(",", ":"), ensure_ascii=False)
                for name, values in each["slot_values"].items()
            },
        }
        for each in states
    ]


async def _sgd(api, redis, folder):
    dialogues = json.loads((folder / "dialogues_001.json").read_text("utf-8"))
    scripts = {dialogue["dialogue_id"]: _sgd_states(dialogue) for dialogue in dialogues}
    for service in json.loads((folder / "schema.json").read_text("utf-8")):
        if any(domain == service["service_name"] for domain, _ in scripts.values()):
            intents = ["NONE", *(intent["name"] for intent in service["intents"])]
            enum = " ".join(f"{name} = {number};" for number, name in enumerate(intents))
            fields = f"enum Intent {{ {enum} }} Intent active_intent = 1;" + "".join(
                f"repeated string {slot['name']} = {number};"
                for number, slot in enumerate(service["slots"], 2)
            )
            await register(api, service["service_name"], fields)

    async def right(user, session, step):
        domain, states = scripts[session]
        before, after = states[step - 1] if step else {}, states[step]
        changed = dict(after.items() - before.items())
        reply = await update(
            api, session, user, domain=domain, slots=changed, remove_slots=before.keys() - after
        )
        return reply.slots == after

    figures = []
    for user, name in (("live", "live in Redis"), ("resumed", "resumed before every turn")):
        outcomes = []
        for step in range(max(len(states) for _, states in scripts.values())):
            if user == "resumed":
                await _evict(redis)
            going_on = [session for session in scripts if step < len(scripts[session][1])]
            outcomes += [await right(user, session, step) for session in going_on]
        measured = f"{sum(outcomes)} of {len(outcomes)} turns right"
        figures.append(Figure(f"Schema-Guided Dialogue, {name}", measured, "all", all(outcomes)))
    return figures


async def _replicas(folder, stores):
    alone, replicated = await alone_and_replicated(folder, **stores)
    same = sum(one == other for one, other in zip(alone, replicated, strict=True))
    measured = f"{same} of {len(alone)} envelopes"
    return Figure("Two replicas in turn equal one server", measured, "all", same == len(alone))


async def _outages(folder, stores, redis, postgres):
    slowest = {}
    async with serving(folder / "server", **stores) as api:
        for name, store in (("Redis", redis), ("PostgreSQL", postgres)):
            seconds = [
                await outages.outage_of_a_store(api, f) for f in (store.stopped, store.frozen)
            ]
            slowest[name] = seconds
    slowest["Simulated vector store"] = [
        await outages.outage_of_the_vector_store(folder / failure, failure)
        for failure in ("stopped", "frozen")
    ]
    return [
        Figure(
            f"{name} away: slowest degraded Assemble",
            f"stopped {stopped * 1000:.0f} ms, frozen {frozen * 1000:.0f} ms; recovers",
            f"within the call's {outages.DEADLINE_SECONDS} s",
            max(stopped, frozen) < outages.DEADLINE_SECONDS,
        )
        for name, (stopped, frozen) in slowest.items()
    ]


async def _crashes(folder, stores, redis):
    outcomes = await asyncio.gather(
        crash_rounds(folder / "embedded", CRASH_ROUNDS),
        crash_rounds(folder / "shared", CRASH_ROUNDS, redis, database_url=stores["database_url"]),
    )
    victims = ("the embedded server", "the server and Redis in turn")
    return [
        Figure(
            f"{CRASH_ROUNDS} rounds of kill -9 of {victim}",
            f"{lost} of {acknowledged:,} acknowledged writes lost",
            "none",
            lost == 0,
        )
        for victim, (acknowledged, lost) in zip(victims, outcomes, strict=True)
    ]


async def _on(redis, postgres, data):
    with _emptied(redis, postgres) as (folder, stores):
        figures = await _at_the_store(folder, stores, redis)
        figures.append(await _write_cost(folder, stores, redis))
    with _emptied(redis, postgres) as (folder, stores):
        async with serving_process(folder, **stores) as api:
            figures += await _over_grpc(api, redis)
            if data:
                figures += await _sgd(api, redis, data / "sgd")
    with _emptied(redis, postgres) as (folder, stores):
        figures.append(await _replicas(folder, stores))
        figures += await _outages(folder, stores, redis, postgres)
    with _emptied(redis, postgres) as (folder, stores):
        return figures + await _crashes(folder, stores, redis)


async def measure(data) -> list[Figure]:
    try:
        with RedisServer("--appendfsync", "always") as redis, PostgresServer() as postgres:
            return await _on(redis, postgres, data)
    except NotInstalled as error:
        return [Figure("Dialogue state on Redis and PostgreSQL", f"not run: {error}")]


if __name__ == "__main__":
    main(measure)
