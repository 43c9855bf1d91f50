"""A store is stopped or frozen under a running server, and then comes back."""

import asyncio
import signal

import pytest

from tests.support.crashes import crash_rounds
from tests.support.dialogue import saved, slots, update
from tests.support.outages import outage_of_a_store, outage_of_the_vector_store
from tests.support.servers import eventually, serving, serving_process


@pytest.mark.parametrize("failure", ["stopped", "frozen"])
@pytest.mark.parametrize("store", ["redis", "postgres"])
async def test_assemble_degrades_writes_fail_and_all_recovers(
    tmp_path, redis, postgres, store, failure
):
    outage = getattr(redis if store == "redis" else postgres, failure)
    async with serving(tmp_path, redis_url=redis.url, database_url=postgres.url) as api:
        await outage_of_a_store(api, outage)


@pytest.mark.parametrize("failure", ["stopped", "frozen"])
async def test_assemble_does_without_the_docs_while_the_vector_store_is_away(tmp_path, failure):
    await outage_of_the_vector_store(tmp_path, failure)


async def test_live_conversations_go_on_without_postgres_and_are_saved_when_it_is_back(
    tmp_path, redis, postgres
):
    async with serving(tmp_path, redis_url=redis.url, database_url=postgres.url) as api:
        await update(api, slots={"city": "Oslo"})
        with postgres.stopped():
            await update(api, slots={"city": "Rome"})
            assert not await saved(redis)
        await eventually(lambda: saved(redis))
        redis.reset()
        assert await slots(api) == {"city": "Rome"}


async def test_the_first_call_after_a_restart_of_postgres_succeeds(tmp_path, postgres):
    async with serving(tmp_path, database_url=postgres.url) as api:
        await update(api, slots={"city": "Oslo"})
        with postgres.stopped():
            pass
        assert await slots(api) == {"city": "Oslo"}


async def test_sigterm_ends_the_server_while_its_stores_are_frozen(tmp_path, redis, postgres):
    stores = {"redis_url": redis.url, "database_url": postgres.url}
    async with serving_process(tmp_path, **stores, shutdown_seconds=0.1) as api:
        await update(api, slots={"city": "Oslo"})
        with redis.frozen(), postgres.frozen():
            api.process.send_signal(signal.SIGTERM)
            assert await asyncio.to_thread(api.process.wait, 60) == 0


async def test_kill_9_of_the_embedded_server_loses_no_acknowledged_write(tmp_path):
    acknowledged, lost = await crash_rounds(tmp_path, 2)
    assert lost == 0 < acknowledged


async def test_kill_9_of_the_server_and_of_redis_loses_no_acknowledged_write(
    tmp_path, redis, postgres
):
    acknowledged, lost = await crash_rounds(tmp_path, 4, redis, database_url=postgres.url)
    assert lost == 0 < acknowledged
