import asyncio
import random
import sqlite3
from contextlib import asynccontextmanager, closing

import pytest

from memory_steward.v1.trace_pb2 import (
    STRATEGY_AUTO,
    STRATEGY_SCATTER_GATHER,
    STRATEGY_SERIAL,
    STRATEGY_SPECULATIVE,
)
from memory_steward.v1.verdict_pb2 import MODE_ENGINEERING, VERDICT_SOURCE_FALLBACK
from server.simulation import simulated_llm, simulated_source
from tests.support.assembly import (
    assemble,
    by_tag,
    docs_of,
    llm_steward,
    source_at,
    tagged,
    texts,
)
from tests.support.knowledge import sync_docs
from tests.support.memory import facts, record
from tests.support.servers import ManualClock, eventually, serving

STRATEGIES = (STRATEGY_SERIAL, STRATEGY_SPECULATIVE, STRATEGY_SCATTER_GATHER, STRATEGY_AUTO)
MODES = ("engineering", "implementation", "brainstorming", "formal_spec", "casual")
INTENTS = ("lookup", "recall", "task", "inform", "chat")
QUESTION = "Why does Ferry retry a failed job after a pause?"
TURNS = (
    QUESTION,
    "Write a Ferry worker that handles SIGTERM cleanly.",
    "What did we decide about our database last month?",
    "Give me some names for our new worker fleet.",
    "Good morning, how is your day going so far?",
    "Specify the invariants that a retried job must keep.",
)
OUTSIDE = "Text that only the outside source has."


@asynccontextmanager
async def slow_world(folder, source_fields=(), **settings):
    async with simulated_llm(by_tag) as llm, simulated_source(lambda _: [OUTSIDE]) as source:
        sources = [source_at(source, **dict(source_fields))]
        router = {"store_deadline_seconds": 30, **settings.pop("router", {})}
        async with serving(
            folder, ManualClock(), steward=llm_steward(llm), sources=sources, router=router
        ) as api:
            await sync_docs(api, docs_of("2.1"), "ferry", "2.1", default=True)
            yield api, llm, source


def stored(folder):
    """Every table but those that a turn is meant to write."""
    with closing(sqlite3.connect(folder / "records.sqlite")) as records:
        rows = [row for row in records.iterdump() if row.startswith("INSERT")]
    return [row for row in rows if not row.startswith(('INSERT INTO "traces', 'INSERT INTO "dial'))]


async def test_all_strategies_give_the_same_bytes_and_a_losing_branch_leaves_nothing(tmp_path):
    """Random conversations, delays and verdicts. Verdicts ignore the text, so forecasts miss."""
    chance = random.Random(7)
    fates = set()
    async with slow_world(tmp_path) as (api, llm, source):
        await record(api, "We decided to use PostgreSQL as our database.", session_id="old")
        await facts(api)
        before = stored(tmp_path)
        for conversation in range(12):
            for _ in range(6):
                reading = chance.choice(MODES), chance.choice(INTENTS), chance.choice((0.7, 0.99))
                if chance.random() < 0.4:
                    reading = "engineering", "lookup", 0.99
                text = tagged(chance.choice(TURNS), *reading)
                budget = chance.choice((0, 0, 280))
                replies = []
                for strategy in STRATEGIES:
                    llm.delay, source.delay = chance.random() / 100, chance.random() / 100
                    session = f"{conversation}-{strategy}"
                    replies.append(
                        await assemble(
                            api, text, session_id=session, strategy=strategy, token_budget=budget
                        )
                    )
                for reply in replies:
                    assert not reply.degraded
                    assert reply.envelope_json == replies[0].envelope_json
                    assert reply.verdict == replies[0].verdict
                    assert [b.committed for b in reply.trace.branches].count(True) == 1
                    allowed, kinds = (
                        reply.verdict.eligibility,
                        {i.kind for i in reply.trace.included},
                    )
                    assert (
                        allowed.outside_sources or OUTSIDE.encode() not in reply.SerializeToString()
                    )
                    assert allowed.references or "reference" not in kinds
                    assert allowed.past_turns or "turn" not in kinds
                    fates |= {
                        (reply.trace.strategy, branch.committed)
                        for branch in reply.trace.branches
                        if branch.speculative
                    }
        assert stored(tmp_path) == before
    assert fates == {(s, won) for s in STRATEGIES[1:3] for won in (True, False)}


async def test_a_losing_branchs_call_to_a_source_is_cancelled(tmp_path):
    async with slow_world(tmp_path) as (api, llm, source):
        llm.delay, source.delay = 0.5, 3_600
        reply = await assemble(api, tagged(QUESTION, "casual", "chat"))

        async def cancelled():
            return source.cancelled == 1

        await eventually(cancelled)
    assert not reply.degraded
    assert any(b.eligibility.outside_sources and not b.committed for b in reply.trace.branches)


async def test_plans_share_one_call_to_a_source(tmp_path):
    async with slow_world(tmp_path, router={"branches": 4}) as (api, _, source):
        reply = await assemble(api, tagged(QUESTION, "formal_spec"))
    assert len(reply.trace.branches) >= 4
    assert OUTSIDE in texts(reply)
    assert len(source.requests) == 1


async def test_a_source_not_declared_safe_is_never_called_before_the_verdict(tmp_path):
    async with slow_world(tmp_path, {"safe_to_call_early": False}) as (api, llm, source):
        llm.delay = 0.2
        await assemble(api, tagged(QUESTION, "casual", "chat"))
        assert not source.requests
        assert OUTSIDE in texts(await assemble(api, tagged(QUESTION, "engineering")))


async def test_speculation_needs_a_steady_conversation(tmp_path):
    async def ran(mode="engineering", **fields):
        fields = {"session_id": "s", "strategy": STRATEGY_SPECULATIVE, **fields}
        return (await assemble(api, tagged(QUESTION, mode), **fields)).trace.strategy

    async with slow_world(tmp_path) as (api, _, _):
        assert await ran() == STRATEGY_SERIAL
        assert await ran() == STRATEGY_SPECULATIVE
        assert await ran(mode_override=MODE_ENGINEERING) == STRATEGY_SERIAL
        assert await ran("formal_spec") == STRATEGY_SPECULATIVE
        assert await ran("formal_spec") == STRATEGY_SERIAL


async def test_auto_is_serial_with_the_verdict_at_hand_or_under_load(api, tmp_path):
    assert (await assemble(api, QUESTION)).trace.strategy == STRATEGY_SERIAL
    async with slow_world(tmp_path / "slow", router={"max_speculating": 1}) as (api, llm, _):
        llm.delay = 1
        calls = (assemble(api, tagged(text, "engineering")) for text in TURNS[:2])
        ran = {reply.trace.strategy for reply in await asyncio.gather(*calls)}
    assert ran == {STRATEGY_SERIAL, STRATEGY_SCATTER_GATHER}


async def test_a_late_source_is_left_out_and_the_reply_says_so(tmp_path):
    async with slow_world(tmp_path, {"deadline_seconds": 0.05}) as (api, _, source):
        source.delay = 3_600
        reply = await assemble(api, tagged(QUESTION, "engineering"))
    assert reply.degraded
    assert "wiki" in reply.trace.degraded[0]
    assert texts(reply)
    assert OUTSIDE not in texts(reply)


async def test_the_reply_comes_inside_the_callers_deadline_when_all_else_hangs(tmp_path):
    async with slow_world(tmp_path) as (api, llm, source):
        llm.delay = source.delay = 3_600
        reply = await assemble(api, tagged(QUESTION, "engineering"), timeout=4)
    assert reply.verdict.source == VERDICT_SOURCE_FALLBACK
    assert len(reply.trace.degraded) == 2


async def test_a_callers_cancellation_stops_the_work_behind_it(tmp_path):
    async with slow_world(tmp_path) as (api, llm, source):
        llm.delay = source.delay = 3_600
        call = api.Router.Assemble(user_id="ann", input=tagged(QUESTION, "engineering"))

        async def under_way():
            return source.requests

        async def stopped():
            return source.cancelled

        await eventually(under_way)
        call.cancel()
        await eventually(stopped)
        with pytest.raises(asyncio.CancelledError):
            await call
