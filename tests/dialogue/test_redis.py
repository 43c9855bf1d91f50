"""Redis in front of the records: snapshots, resuming, and a Redis that loses or evicts data."""

import asyncio
from contextlib import ExitStack

import pytest

from memory.backends.sql.dialogues import DialogueRows
from memory.dialogue.record import key_of
from memory.erasure import Erasure
from memory.errors import InvalidFile, NotPossible, Unavailable
from tests.support.api import refused
from tests.support.dialogue import (
    ANN,
    TRIP,
    dialogues_of,
    hot_store_of,
    saved,
    slots,
    unsaved,
    update,
)
from tests.support.servers import eventually, serving
from tests.support.stores import RedisServer, redis_cluster

NO_SNAPSHOTS = {"snapshot_seconds": 60}


@pytest.fixture
async def api(tmp_path, redis, postgres):
    stores = {"redis_url": redis.url, "database_url": postgres.url}
    async with serving(tmp_path, **stores, sessions={"snapshot_seconds": 0.02}) as api:
        yield api


def trip_hash(redis):
    (key,) = redis.call("KEYS", "*:dialogue:*")
    return key


async def test_a_changed_conversation_never_expires_until_shutdown_has_saved_it(tmp_path, redis):
    async with serving(tmp_path, redis_url=redis.url, sessions=NO_SNAPSHOTS) as api:
        await asyncio.sleep(0.2)
        await update(api, slots={"city": "Oslo"})
        assert (unsaved(redis), redis.call("TTL", trip_hash(redis))) == (1, -1)
    assert unsaved(redis) == 0 < redis.call("TTL", trip_hash(redis))
    redis.reset()
    async with serving(tmp_path, redis_url=redis.url) as api:
        assert await slots(api) == {"city": "Oslo"}


async def test_an_update_resumes_a_conversation_that_redis_no_longer_has(api, redis):
    many = {f"slot {n}": "x" for n in range(5_000)}
    await update(api, slots=many)
    await eventually(lambda: saved(redis))
    redis.reset()
    reply = await update(api, slots={"slot 0": "y"}, expected_revision=1)
    assert reply.slots == many | {"slot 0": "y"}
    assert redis.call("HLEN", trip_hash(redis)) > 5_000


async def test_only_changed_fields_are_sent(api, redis):
    await update(api, slots={f"slot {n}": "x" * 100 for n in range(1_000)})
    await eventually(lambda: saved(redis))
    before = redis.call("INFO")
    await update(api, slots={"slot 1": "y"})
    await slots(api)
    after = redis.call("INFO")
    for traffic in ("total_net_input_bytes", "total_net_output_bytes"):
        assert after[traffic] - before[traffic] < 50_000


async def test_a_snapshot_in_flight_does_not_undo_forget(api, redis, postgres):
    rows, key = DialogueRows(api.app.core.database), key_of(TRIP)
    await update(api, slots={"city": "Oslo"})
    await eventually(lambda: saved(redis))
    in_flight = await rows.load(key)
    assert in_flight.slots == {"city": "Oslo"}

    await dialogues_of(api).forget(Erasure(ANN, everything=True))
    await rows.save_snapshots({key: in_flight})
    assert "Oslo" not in str(redis.call("HGETALL", trip_hash(redis)))
    assert postgres.call("SELECT snapshot FROM dialogues") == [(b"[]",)]
    redis.reset()
    assert await slots(api) == {}


async def test_a_redis_that_comes_back_with_an_old_copy_undoes_no_saved_change(tmp_path, caplog):
    with RedisServer("--appendonly", "no") as redis:
        async with serving(tmp_path, redis_url=redis.url) as api:
            await update(api, slots={"city": "Oslo"})
            await update(api, "private", slots={"illness": "flu"})
            redis.call("SAVE")
            await update(api, slots={"city": "Rome"})
            await dialogues_of(api).forget(Erasure(ANN, session_ids=("private",)))
            await eventually(lambda: saved(redis))
            redis.kill()
            await asyncio.to_thread(redis.start)
            assert (await slots(api), await slots(api, "private")) == ({"city": "Rome"}, {})
    assert "appendonly off" in caplog.text


async def test_redis_can_be_added_taken_away_and_added_again(tmp_path, redis):
    expected = {}
    for number, url in enumerate([None, redis.url, None, redis.url]):
        expected[f"run {number}"] = "x"
        async with serving(tmp_path, redis_url=url) as api:
            assert (await update(api, slots={f"run {number}": "x"})).slots == expected


async def test_a_full_redis_refuses_writes_but_still_forgets(tmp_path):
    with RedisServer() as redis:
        async with serving(tmp_path, redis_url=redis.url) as api:
            await update(api, slots={"city": "Oslo"})
            redis.call("CONFIG SET", "maxmemory", 1)
            with refused("STORAGE_FULL", "maxmemory"):
                await update(api, slots={"city": "Rome"})
            assert await slots(api) == {"city": "Oslo"}
            await dialogues_of(api).forget(Erasure(ANN, everything=True))
            assert await slots(api) == {}


async def test_a_cluster_holds_conversations_and_hot_state_on_all_its_nodes(tmp_path):
    users = [f"user {number}" for number in range(30)]
    with ExitStack() as stack:
        nodes = await asyncio.to_thread(redis_cluster, stack)
        async with serving(tmp_path, redis_url=nodes[0].url) as api:
            for user in users:
                await update(api, user_id=user, slots={"name": user})
            hot = hot_store_of(api)
            await hot.put(ANN, "name", b"value", 60)
            assert (await hot.get(ANN, ["name"]), await hot.count("calls", 60)) == ([b"value"], 1)
            await hot.forget(Erasure(ANN))
        for node in nodes:
            assert node.call("KEYS", "*:dialogue:*") and not unsaved(node)
            node.reset()
        async with serving(tmp_path, redis_url=nodes[1].url) as api:
            assert [(await slots(api, user_id=user))["name"] for user in users] == users


async def test_a_redis_that_cannot_be_right_stops_the_start_with_the_cause(tmp_path):
    async def start(url):
        async with serving(tmp_path, redis_url=url):
            pass

    with pytest.raises(InvalidFile, match="redis://"):
        await start("no url")
    with RedisServer("--maxmemory", "100mb", "--maxmemory-policy", "allkeys-lru") as redis:
        with pytest.raises(NotPossible, match="noeviction"):
            await start(redis.url)
        redis.stop()
        with pytest.raises(Unavailable, match="Redis cannot be used"):
            await start(redis.url)
