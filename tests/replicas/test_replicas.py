import asyncio
from contextlib import AsyncExitStack

import pytest

from memory.backends.sql.database import Database
from memory.backends.sql.migrations import HEAD, migrate
from memory.clock import system_clock
from memory.errors import NotPossible
from tests.support.api import refused
from tests.support.dialogue import ANN, hot_store_of, slots, state, update
from tests.support.outages import DOCS_QUESTION, sync_docs
from tests.support.replicas import alone_and_replicated, two_replicas
from tests.support.schemas import register
from tests.support.servers import eventually, serving
from tests.support.stores import RedisServer


async def test_two_replicas_give_the_envelopes_of_one_server(tmp_path, stores):
    alone, replicated = await alone_and_replicated(tmp_path, **stores)
    assert replicated == alone
    assert len({mode for mode, _ in alone}) > 2
    assert "MySQL" in alone[18][1]


async def test_a_fact_and_a_forget_on_one_replica_hold_for_the_others_next_call(replicas):
    async def prompt(api):
        question = "Which database does the billing service use?"
        reply = await api.Router.Assemble(user_id="ann", session_id="trip", input=question)
        return reply.envelope_json

    for writer, reader in (replicas, replicas[::-1]):
        assert "CockroachDB" not in await prompt(reader)
        await writer.Steward.Admit(user_id="ann", input="Our billing service uses CockroachDB.")
        assert "CockroachDB" in await prompt(reader)
        await writer.Sessions.RecordTurn(user_id="ann", session_id="trip", input="Is Oslo far?")
        await update(writer, slots={"city": "Oslo"})
        await hot_store_of(reader).put(ANN, "loaded ahead", b"Oslo", 60)
        assert (await prompt(reader)).count("Oslo") == 2

        await writer.Memory.Forget(user_id="ann", everything=True)
        after = await prompt(reader)
        assert "CockroachDB" not in after and "Oslo" not in after
        assert await hot_store_of(reader).get(ANN, ["loaded ahead"]) == [None]


async def test_updates_that_race_across_replicas_all_land(replicas):
    await asyncio.gather(*(update(replicas[n % 2], slots={f"s{n}": "x"}) for n in range(40)))
    for api in replicas:
        held = await state(api)
        assert (len(held.slots), held.revision) == (40, 40)


async def test_a_replicas_stale_copy_neither_hides_a_change_nor_refuses_one(replicas):
    first, second = replicas
    await update(first, slots={"city": "Oslo"})
    await update(second, slots={"city": "Rome"})
    assert (await update(first, slots={"city": "Oslo"})).revision == 3
    await update(second, slots={"city": "Rome"})
    with refused("REVISION_CONFLICT"):
        await update(first, slots={"city": "Bern"}, expected_revision=3)
    await update(second, slots={"city": "Riga"})
    assert (await update(first, slots={"city": "Bern"}, expected_revision=5)).revision == 6


async def test_a_new_schema_version_holds_for_the_other_replicas_next_call(replicas):
    first, second = replicas
    await register(first, "travel", "int32 people = 1;")
    await update(second, domain="travel", slots={"people": "2"})
    await register(first, "travel", "int32 seats = 1;", rename={"people": "seats"})
    assert await slots(second) == {"seats": "2"}


async def test_without_a_qdrant_server_a_replica_lacks_the_docs_and_says_so_until_it_syncs(
    tmp_path, postgres
):
    async with two_replicas(tmp_path, system_clock, database_url=postgres.url) as (first, second):

        def ask(api):
            mode = "MODE_ENGINEERING"
            return api.Router.Assemble(user_id="ann", input=DOCS_QUESTION, mode_override=mode)

        async def degraded():
            return (await ask(second)).degraded

        await sync_docs(first, tmp_path)
        await eventually(degraded)
        await sync_docs(second, tmp_path)
        for api in (first, second):
            assert "max_retries" in (await ask(api)).envelope_json


async def test_one_replica_holds_a_lease_until_it_lapses_or_is_given_up(replicas, clock):
    first, second = (api.app.core.leases for api in replicas)
    assert sum(await asyncio.gather(*(each.acquire("job", 10) for each in (first, second)))) == 1
    clock.advance(seconds=10)
    assert [await each.acquire("job", 10) for each in (second, first, second)] == [
        True,
        False,
        True,
    ]
    await second.release("job")
    assert await first.acquire("job", 10)


async def test_replicas_that_start_together_migrate_once(postgres):
    databases = [Database(postgres.url) for _ in range(3)]
    try:
        await asyncio.gather(*map(migrate, databases))
    finally:
        for database in databases:
            database.close()
    assert postgres.call("SELECT version_num FROM alembic_version") == [(HEAD,)]


async def test_a_server_that_would_split_the_state_is_refused(tmp_path, clock, redis, postgres):
    async def refusal(name, **stores):
        with pytest.raises(NotPossible) as error:
            async with serving(tmp_path / name, clock, **stores):
                pass
        return str(error.value)

    async with AsyncExitStack() as stack:
        other_redis = stack.enter_context(RedisServer())
        records = {"database_url": postgres.url}
        await stack.enter_async_context(
            serving(tmp_path / "replica", clock, redis_url=redis.url, **records)
        )
        await stack.enter_async_context(serving(tmp_path / "embedded", clock, redis_url=redis.url))
        no_redis, another_redis, own_records = await asyncio.gather(
            refusal("a", **records),
            refusal("b", redis_url=other_redis.url, **records),
            refusal("c", redis_url=redis.url),
        )
    assert "another redis_url" in no_redis and "another redis_url" in another_redis
    assert "set database_url" in own_records
