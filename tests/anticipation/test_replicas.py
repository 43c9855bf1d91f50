"""Several servers on one PostgreSQL and one Redis."""

from datetime import timedelta

import pytest

from memory_steward.v1 import anticipation_pb2 as pb
from tests.support.anticipation import (
    BEFORE_THE_CALL,
    GRAPH,
    RECALL,
    about,
    activation_when,
    assemble,
    calendar,
    context,
    loaded,
    meeting,
    put_calendar,
)


@pytest.fixture
def replicas(start, postgres, redis):
    async def two(by):
        stores = {"database_url": postgres.url, "redis_url": redis.url}
        return [await start(by, name, **stores, prefetch={"hourly_cap": 1}) for name in "ab"]

    return two


async def test_a_meeting_fires_once_is_warm_on_both_and_is_forgotten_by_both(
    replicas, source, redis, tmp_path, clock
):
    one, other = await replicas("entity")
    await one.ContextGraph.ImportGraph(user_id="ann", content=GRAPH)
    await put_calendar(one, tmp_path / "work.ics")
    (tmp_path / "work.ics").write_text(calendar(meeting(clock() + timedelta(minutes=20))))
    clock.advance(minutes=5)
    await loaded(other)

    replies = [await assemble(api, BEFORE_THE_CALL) for api in (one, other)]
    assert replies[0].envelope_json == replies[1].envelope_json
    assert all(reply.trace.reused for reply in replies)
    assert len(source.requests) == 2
    [usage] = (await activation_when(one, lambda seen: seen.usage[0].used)).usage
    assert (usage.fired, usage.loaded, usage.used) == (1, 2, 2)

    await other.Memory.Forget(user_id="ann", everything=True)
    assert not context(await assemble(one, BEFORE_THE_CALL))
    assert not (await one.Triggers.GetActivation(user_id="ann")).ListFields()


async def test_a_prefetch_and_its_cap_are_shared(replicas, source):
    one, other = await replicas("query")
    assert (await one.Router.Prefetch(user_id="ann", session_id="s1", input=RECALL)).started
    await one.Memory.Search(user_id="ann", session_id="s1", query=RECALL)
    assert context(await assemble(other, RECALL, session_id="s1")) == about(RECALL)
    assert len(source.requests) == 1
    second = await other.Router.Prefetch(user_id="ann", input=RECALL)
    assert second.refusal == pb.PREFETCH_REFUSAL_HOURLY_CAP


async def test_with_redis_down_prefetch_fails_closed_and_a_turn_asks_the_source(replicas, redis):
    one, _ = await replicas("query")
    with redis.stopped():
        reply = await one.Router.Prefetch(user_id="ann", input=RECALL)
        assert reply.refusal == pb.PREFETCH_REFUSAL_UNAVAILABLE
        assert context(await assemble(one, RECALL)) == about(RECALL)
