"""Prefetch and activation.

Warm turns. Each of 40 users gets one prefetch, or one calendar meeting, against a simulated source
that takes 15 s or 6 s. Once that has loaded, each user's first turn is timed, in alternation with
the same turn on a server that has the same records and no source: the ordinary `Assemble`. A warm
turn that is degraded or lacks the source's text is an error. The example source is real, and
reranks 100 recorded turns.

Look-alikes. A simulated LLM calls every turn a recall, so all qualify. One of a pair is prefetched
and the other assembled, both ways round.

Files. Each calendar is registered at weekly steps of the clock from the day before its first event,
and must give occasions within four. Each message is delivered to a Maildir of a user whose graph
has its sender, and must activate that person. Times and texts are not compared here.

Scale. 1,000 users each have a graph, and a calendar with a meeting about to start and a daily
series. Turns arrive at 50 a second: with activation off, and then while the worker, at its default
pace, loads working sets and reads every calendar again. Hot state is bounded from above by the
growth of the whole server's resident memory once all the working sets are loaded.
"""

import asyncio
import re
import subprocess
import time
from contextlib import AsyncExitStack
from datetime import UTC, datetime, timedelta
from email import message_from_bytes
from importlib.util import find_spec
from mailbox import Maildir
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.harness import BadReply, Figure, Timings, at_rate, main, one_by_one, rows
from memory.clock import system_clock
from server.simulation import simulated_llm, simulated_source
from tests.support.anticipation import (
    BEFORE_THE_CALL,
    GRAPH,
    RECALL,
    about,
    activation_when,
    context,
    loaded,
    meeting,
    put_calendar,
    put_trigger,
    reranked,
    settings_of,
)
from tests.support.memory import facts, record
from tests.support.servers import ManualClock, eventually, serving, serving_process

USERS = [f"user-{number}" for number in range(40)]
CROWD = 1_000
TOPICS = ["database migration", "billing export", "login timeout", "search index", "release plan"]


def turn(api, text, user, **fields):
    return api.Router.Assemble(user_id=user, session_id="s1", input=text, **fields)


def prefetch(api, text, user):
    return api.Router.Prefetch(user_id=user, session_id="s1", input=text)


async def warm_and_ordinary(name, warm_api, plain_api, text):
    async def warm(user):
        reply = await turn(warm_api, text, user)
        if reply.degraded or not reply.trace.reused or "source's notes" not in reply.envelope_json:
            raise BadReply

    for api in (warm_api, plain_api):
        await one_by_one(lambda user, api=api: turn(api, "Hello!", user), ["nobody"] * 20)
    pairs = [
        (
            await one_by_one(warm, [user]),
            await one_by_one(lambda u: turn(plain_api, text, u), [user]),
        )
        for user in USERS
    ]
    fast, plain = (
        Timings([ms for one in side for ms in one.ms], sum(one.errors for one in side))
        for side in zip(*pairs, strict=True)
    )
    if not fast.ms:
        return Figure(name, "no turn was warm", "within 2x of ordinary", False)
    ratio = fast.p(50) / plain.p(50)
    measured = f"{fast}; {ratio:.2f}x the ordinary p50 of {plain.p(50):.2f} ms"
    return Figure(name, measured, "within 2x of ordinary", ratio <= 2 and not fast.errors)


async def with_a_meeting(api, folder, user, *more):
    await api.ContextGraph.ImportGraph(user_id=user, content=GRAPH)
    soon = meeting(system_clock() + timedelta(minutes=20))
    await put_calendar(api, folder / f"{user}.ics", soon, *more, user_id=user)


async def warm_turns(folder):
    async with AsyncExitStack() as stack:
        enter = stack.enter_async_context
        search, graph = [await enter(simulated_source(about, delay)) for delay in (15, 6)]
        by_query, by_entity = [settings_of(search)], [settings_of(graph, "entity")]
        plain = await enter(serving_process(folder / "plain"))
        prefetching = await enter(serving_process(folder / "prefetching", sources=by_query))
        activating = await enter(serving_process(folder / "activating", sources=by_entity))
        cold = await enter(
            serving(folder / "cold", sources=by_entity, activation={"enabled": False})
        )

        for user in USERS:
            for api in (prefetching, activating, plain):
                await with_a_meeting(api, folder, user)
            for api in (prefetching, plain):
                await prefetch(api, RECALL, user)
        await with_a_meeting(cold, folder, USERS[0])
        waited = await turn(cold, BEFORE_THE_CALL, USERS[0])
        for user in USERS:
            await loaded(activating, user)
            await prefetching.Memory.Search(user_id=user, session_id="s1", query=RECALL)

        recall = "Prefetched recall, simulated 15 s source"
        first = "First turn of a meeting, simulated 6 s source"
        figures = [
            await warm_and_ordinary(first, activating, plain, BEFORE_THE_CALL),
            await warm_and_ordinary(recall, prefetching, plain, RECALL),
        ]
        warm = await turn(activating, BEFORE_THE_CALL, USERS[0])
    same = warm.envelope_json == waited.envelope_json and about("Dana Whitfield")[0] in context(
        warm
    )
    name = "That turn's envelope against a cold one that waited"
    return [*figures, Figure(name, "equal" if same else "different", "equal", same)]


async def real_source(folder):
    questions = [f"What did we decide about the {topic} last week?" for topic in TOPICS]
    async with reranked(folder / "reranked", serving_process) as api:
        for number in range(100):
            asked = f"Can we move step {number} of the {TOPICS[number % 5]} to week {number % 9}?"
            await record(api, asked, session_id="earlier", output="Yes, that is agreed.")
        await facts(api)

        async def ask(text):
            if (await turn(api, text, "ann")).degraded:
                raise BadReply

        await turn(api, RECALL, "ann")
        cold = await one_by_one(ask, questions)
        for text in questions:
            await prefetch(api, text, "ann")
            await api.Memory.Search(user_id="ann", session_id="s1", query=text)
        warm = await one_by_one(ask, questions * 4)
    return Figure("Recall with the example cross-encoder source", f"cold {cold}; prefetched {warm}")


async def look_alikes(folder, data):
    pairs = rows(data / "steward/cache_traps.jsonl")
    pairs = [pair for pair in pairs if pair["differs_in"] in ("answer", "version")]
    verdict = {"mode": "engineering", "intent": "recall", "confidence": 0.99}
    async with simulated_llm(lambda _: verdict) as llm, simulated_source(about) as source:
        steward = {"backend": "llm", "llm": {"base_url": llm.url, "model": "simulated"}}
        async with serving(folder / "traps", steward=steward, sources=[settings_of(source)]) as api:
            shared, held = set(), 0
            for pair in pairs:
                for first, second in ("ab", "ba"):
                    user = pair["id"] + first
                    await api.Steward.Classify(user_id=user, input=pair[first])
                    await prefetch(api, pair[first], user)
                    held += bool((await turn(api, pair[first], user)).trace.reused)
                    if (await turn(api, pair[second], user)).trace.reused:
                        shared.add(pair["id"])
    measured = f"{len(shared)} of {len(pairs)} ({held} of {2 * len(pairs)} texts were prefetched)"
    return Figure("Look-alike pairs that share a prefetch", measured, "0", not shared and held > 0)


async def files(folder, data):
    calendars, messages = sorted(data.glob("calendars/*.ics")), sorted(data.glob("mail/*.eml"))
    clock, good, problems = ManualClock(), 0, 0
    async with serving(folder / "files", clock, activation={"poll_seconds": 0.02}) as api:
        for path in calendars:
            events = path.read_text("utf-8").split("BEGIN:VEVENT")[1:]
            day = min(re.search(r"DTSTART.*:(\d{8})", event)[1] for event in events)
            clock.now = datetime.fromisoformat(day).replace(tzinfo=UTC) - timedelta(days=1)
            weeks = []
            for _ in range(4):
                weeks.append(await put_trigger(api, "calendar", location=str(path.absolute())))
                clock.advance(weeks=1)
            good += any(week.occasions for week in weeks)
            problems += len({problem for week in weeks for problem in week.status.problems})
        for path in messages:
            user, inbox = path.name, Maildir(folder / path.name)
            header = dict(message_from_bytes(path.read_bytes()).raw_items())["From"]
            written = header.encode(errors="surrogateescape").decode()
            address = re.search(r"[^\s<]+@[^\s>]+", written)[0]
            sender = {"name": "Sender", "person": True, "addresses": [address]}
            await api.ContextGraph.PutNodes(user_id=user, nodes=[sender])
            before = await put_trigger(api, "mail", user_id=user, location=str(folder / path.name))
            inbox.add(path.read_bytes())
            clock.advance(minutes=1)

            def read(seen, since=before.status.read_at):
                return seen.triggers[0].read_at != since

            await activation_when(api, read, user)
            seen = await api.Triggers.GetActivation(user_id=user)
            good += [active.subjects[0].name for active in seen.working_set] == ["Sender"]
            problems += len(seen.triggers[0].problems)
    total = len(calendars) + len(messages)
    measured = f"{good} of {total}, with {problems} events or messages reported as broken"
    return Figure("Real calendars and messages that activate", measured, "all", good == total)


def resident_megabytes(api):
    return int(subprocess.check_output(["ps", "-o", "rss=", "-p", str(api.process.pid)])) / 1024


async def scale(folder, crowd=CROWD):
    users = [f"crowd-{number}" for number in range(crowd)]
    daily = meeting(system_clock() + timedelta(hours=5), uid="daily", more=["RRULE:FREQ=DAILY"])
    questions = [f"How does the {TOPICS[n % 5]} handle error {n}?" for n in range(400)]

    async def timed(api):
        await one_by_one(lambda text: turn(api, text, "ann"), questions[:20])
        return await at_rate(lambda text: turn(api, text, "ann"), questions, 50)

    async with simulated_source(lambda name: [f"{name} {n} " * 20 for n in range(5)]) as source:

        def server(**activation):
            sources = [settings_of(source, "entity")]
            return serving_process(folder / "crowd", sources=sources, activation=activation)

        # Calendars are due again at once, but this server never looks.
        async with server(enabled=False, calendar_seconds=1, poll_seconds=3_600) as api:
            for start in range(0, crowd, 10):
                batch = users[start : start + 10]
                await asyncio.gather(*(with_a_meeting(api, folder, u, daily) for u in batch))
            idle = await timed(api)
        async with server() as api:
            busy = await timed(api)
            worked = len(source.requests)
        source.requests.clear()
        async with server(pace=1_000) as api:
            before, began = resident_megabytes(api), time.monotonic()

            async def all_asked():
                return len(source.requests) >= 2 * crowd

            await eventually(all_asked, 300)
            await loaded(api, users[-1])
            grown, took = resident_megabytes(api) - before, time.monotonic() - began
    ratio = busy.p(95) / idle.p(95)
    return [
        Figure(
            f"`Assemble` while the worker serves {crowd:,} users",
            f"{busy}; {ratio:.2f}x the idle p95 of {idle.p(95):.2f} ms",
            "p95 within 1.5x of idle",
            ratio <= 1.5 and worked > 0 and not busy.errors,
        ),
        Figure(
            f"Server memory added by {crowd:,} users' working sets and graphs",
            f"{grown:.0f} MB, loaded unpaced in {took:.0f} s",
            "under 100 MB",
            grown < 100,
        ),
    ]


async def measure(data):
    with TemporaryDirectory() as name:
        folder = Path(name)
        figures = await warm_turns(folder)
        if find_spec("sentence_transformers"):
            figures.append(await real_source(folder))
        if data:
            figures += [await look_alikes(folder, data), await files(folder, data)]
        return [*figures, *await scale(folder)]


if __name__ == "__main__":
    main(measure)
