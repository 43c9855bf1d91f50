"""Two replicas on one set of stores, and a conversation to hold with them."""

from contextlib import asynccontextmanager
from itertools import cycle

from tests.support.dialogue import update
from tests.support.servers import ManualClock, eventually, serving

CONVERSATION = [
    "Hi there, how is your day going?",
    "I prefer short answers.",
    "Our billing service runs on PostgreSQL 15.",
    "Write a Python function that retries a failed query in the billing service.",
    "Yes, do it.",
    "Brainstorm some names for the billing service.",
    "Give me more ideas, wilder ones.",
    "Our billing service runs on MySQL now.",
    "Which database does our billing service run on?",
    "What did I ask you about retries earlier?",
]


@asynccontextmanager
async def two_replicas(folder, clock, **settings):
    async with (
        serving(folder / "first", clock, **settings) as first,
        serving(folder / "second", clock, **settings) as second,
    ):
        yield first, second


async def admitted(api):
    return not (await api.Memory.ListFacts(user_id="ann")).pending_turns


async def converse(apis, clock):
    """Each call goes to the next server in turn. Gives each turn's mode and envelope."""
    servers, replies = cycle(apis), []
    for session_id in ("trip", "next day"):
        for number, text in enumerate(CONVERSATION):
            turn = {"user_id": "ann", "session_id": session_id, "turn_id": f"t{number}"}
            await update(next(servers), session_id, slots={f"slot {number % 3}": text[:12]})
            reply = await next(servers).Router.Assemble(input=text, **turn)
            assert not reply.degraded, reply.trace.degraded
            replies.append((reply.verdict.mode, reply.envelope_json))
            await next(servers).Sessions.RecordTurn(input=text, output=f"Answer {number}.", **turn)
            await eventually(lambda: admitted(apis[0]))
            clock.advance(seconds=30)
    return replies


async def alone_and_replicated(folder, **stores):
    """The same conversation with one embedded server, and with two replicas."""
    async with serving(folder / "alone", clock := ManualClock()) as api:
        alone = await converse([api], clock)
    async with two_replicas(folder, clock := ManualClock(), **stores) as replicas:
        return alone, await converse(replicas, clock)
