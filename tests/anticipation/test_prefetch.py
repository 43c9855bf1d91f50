import asyncio

import pytest

from memory_steward.v1 import anticipation_pb2 as pb
from server.simulation import simulated_llm
from tests.support.anticipation import GRAPH, RECALL, about, assemble, context
from tests.support.api import refused
from tests.support.memory import record
from tests.support.servers import eventually


async def prefetch(api, text=RECALL, user_id="ann", session_id="s1"):
    return await api.Router.Prefetch(user_id=user_id, session_id=session_id, input=text)


async def prefetched(api, text=RECALL):
    """A search joins the look-up in flight, so the result is held when this returns."""
    assert (await prefetch(api, text)).started
    await api.Memory.Search(user_id="ann", session_id="s1", query=text)


async def reused(api, text=RECALL, **fields):
    return " ".join((await assemble(api, text, **{"session_id": "s1", **fields})).trace.reused)


async def asked(source, times=1):
    async def check():
        return len(source.requests) >= times

    await eventually(check)


async def test_a_warm_envelope_equals_a_cold_one_and_the_trace_gives_the_age(start, source, clock):
    api = await start("query")
    cold = await assemble(api, RECALL, session_id="s1")
    await prefetched(api)
    clock.advance(seconds=11)
    for strategy in ("STRATEGY_SERIAL", "STRATEGY_SPECULATIVE", "STRATEGY_SCATTER_GATHER"):
        warm = await assemble(api, RECALL, session_id="s1", strategy=strategy)
        assert warm.envelope_json == cold.envelope_json
        assert list(warm.trace.reused) == ["source slow: prefetched 11 s ago"]
    assert context(cold) == about(RECALL)
    assert not cold.trace.reused
    assert len(source.requests) == 2


async def test_prefetch_returns_while_the_source_works_and_a_turn_joins_it(start, source):
    api = await start("query")
    source.delay = 1.5
    assert (await prefetch(api)).started
    assert (await prefetch(api)).refusal == pb.PREFETCH_REFUSAL_ALREADY_LOADED
    reply = await assemble(api, RECALL, session_id="s1")
    assert context(reply) == about(RECALL)
    assert reply.trace.reused
    assert len(source.requests) == 1


async def test_a_turn_that_cannot_wait_is_degraded_and_the_prefetch_goes_on(start, source):
    api = await start("query", of_source={"deadline_seconds": 0.05})
    source.delay = 1.5
    await prefetch(api)
    assert (await assemble(api, RECALL, session_id="s1")).degraded
    await eventually(lambda: reused(api))
    assert (len(source.requests), source.cancelled) == (1, 0)


async def test_a_search_uses_a_prefetch_and_never_calls_the_source_itself(start, source):
    api = await start("query")
    assert not (await api.Memory.Search(user_id="ann", session_id="s1", query=RECALL)).hits
    assert not source.requests
    await prefetched(api)
    reply = await api.Memory.Search(user_id="ann", session_id="s1", query=RECALL)
    assert [hit.text for hit in reply.hits] == about(RECALL)
    assert "prefetched" in reply.reused


async def test_a_similar_query_is_served_marked_and_can_be_turned_off(start):
    similar = "so what did we decide about the database migration last week"
    api = await start("query")
    await prefetched(api)
    assert "similar query" in await reused(api, similar)

    strict = await start("query", "strict", prefetch={"reuse_similar": False})
    await prefetched(strict)
    assert await reused(strict)
    assert not await reused(strict, similar)


async def test_a_look_alike_with_another_answer_gets_its_own(start):
    api = await start("query", prefetch={"intents": ["recall", "lookup", "task"]})
    for first, second in [
        ("What did we decide about pydantic 1.10?", "What did we decide about pydantic 2.0?"),
        ("Why did we turn the retries on?", "Why did we turn the retries off?"),
        ("Which database did we use for billing?", "Which database will we use for billing?"),
        ("Why did we move from Redis to Kafka?", "Why did we move from Kafka to Redis?"),
    ]:
        await prefetched(api, first)
        assert context(await assemble(api, second, session_id="s1")) == about(second)


async def test_no_other_user_or_conversation_shares_a_prefetch(start):
    api = await start("query")
    await prefetched(api)
    assert not await reused(api, session_id="s2")
    assert not await reused(api, session_id="")
    assert not await reused(api, user_id="ann:s1")
    assert await reused(api)


async def test_the_gates_still_apply(start):
    api = await start("query", prefetch={"intents": ["lookup"]})
    question = "How does the connection pool in our Postgres driver handle timeouts?"
    await prefetched(api, question)
    assert context(await assemble(api, question, session_id="s1"))
    assert not context(await assemble(api, question, session_id="s1", mode_override="MODE_CASUAL"))


@pytest.mark.parametrize("change", ["expiry", "new memory", "forget"])
async def test_a_result_is_invalidated(start, clock, change):
    api = await start("query")
    await prefetched(api)
    if change == "expiry":
        clock.advance(seconds=300)
    elif change == "new memory":
        await record(api, "Thanks a lot!", session_id="other")
    else:
        await api.Memory.Forget(user_id="ann", everything=True)
    assert not await reused(api)


async def test_forget_cancels_a_prefetch_in_flight(start, source):
    api = await start("query")
    source.delay = 30
    await prefetch(api)
    await asked(source)
    await api.Memory.Forget(user_id="ann", everything=True)
    source.delay = 0
    assert not await reused(api)

    async def cancelled():
        return source.cancelled

    await eventually(cancelled)


async def test_only_prompts_that_qualify_and_sources_that_are_safe_are_prefetched(start, source):
    api = await start("query", of_source={"safe_to_call_early": False})
    for text in ("Hello there, good morning!", "yes, do it", "Write a Python function to sort."):
        reply = await prefetch(api, text)
        assert (reply.started, reply.refusal) == (False, pb.PREFETCH_REFUSAL_NOT_QUALIFIED)
        assert reply.reason
    await prefetched(api)
    assert not source.requests


async def test_the_llm_may_qualify_a_prompt_after_the_reply(start, source):
    verdict = {"mode": "engineering", "intent": "recall", "confidence": 0.99}
    async with simulated_llm(lambda _: verdict, delay=0.5) as llm:
        steward = {"backend": "llm", "llm": {"base_url": llm.url, "model": "simulated"}}
        api = await start("query", steward=steward)
        assert not (await prefetch(api, "Write a Python function to sort.")).started
        await asked(source)


async def test_a_prefetch_loads_the_entities_that_the_prompt_names(start, source):
    api = await start("entity")
    await api.ContextGraph.ImportGraph(user_id="ann", content=GRAPH)
    question = "What did we decide about the Cheyenne variance last week?"
    assert (await prefetch(api, question)).started
    assert await reused(api, "Explain the cause of the Cheyenne variance.")
    assert [request.entity for request in source.requests] == ["Cheyenne variance"]


async def test_the_caps_hold_under_concurrency_and_forget_resets_neither(start, source, clock):
    api = await start("query", prefetch={"hourly_cap": 3, "daily_budget": 7})

    async def started(user_id):
        texts = (f"What did we decide about ticket {number} last week?" for number in range(6))
        replies = await asyncio.gather(*(prefetch(api, text, user_id) for text in texts))
        return sum(reply.started for reply in replies), {reply.refusal for reply in replies} - {0}

    assert await started("ann") == (3, {pb.PREFETCH_REFUSAL_HOURLY_CAP})
    await api.Memory.Forget(user_id="ann", everything=True)
    assert await started("ann") == (0, {pb.PREFETCH_REFUSAL_HOURLY_CAP})
    clock.advance(hours=1)
    assert (await started("ann"))[0] == 3
    assert (await started("bob"))[0] == 1
    assert await started("bob") == (0, {pb.PREFETCH_REFUSAL_DAILY_BUDGET})


async def test_prefetch_can_be_turned_off_and_bad_input_is_named(start):
    api = await start("query", prefetch={"enabled": False})
    assert (await prefetch(api)).refusal == pb.PREFETCH_REFUSAL_DISABLED
    with refused("INVALID_INPUT", "input is empty"):
        await prefetch(api, " ")
    with refused("INPUT_TOO_LARGE"):
        await prefetch(api, "x" * 1_100_000)


async def test_results_are_masked_and_bounded_alike_warm_and_cold(start, source):
    api = await start("query")
    source.answer = lambda _: ["x " * 20_000, "The database password is hunter2secret99"]
    cold = await assemble(api, RECALL, session_id="s1")
    await prefetched(api)
    warm = await assemble(api, RECALL, session_id="s1")
    assert warm.envelope_json == cold.envelope_json
    assert len(context(warm)) == 1
    assert "hunter2secret99" not in warm.envelope_json
    assert any("at most 32,000" in drop.reason for drop in warm.trace.dropped)
