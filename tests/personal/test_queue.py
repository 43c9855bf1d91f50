"""Admission in the background: across crashes, shutdowns and replicas."""

import asyncio
import sqlite3
from contextlib import AsyncExitStack, closing

from memory.clock import system_clock
from server.settings import Settings
from server.wiring.core import RECORDS_FILE, open_core
from server.wiring.personal import reindex_personal
from tests.support.memory import exported, fact_texts, facts, recall_of, record, search
from tests.support.servers import serving, serving_process

LIMITS = [f"The API rate limit is now {100 + step} requests a minute." for step in range(40)]


def history(texts):
    return [{"turn": {"session_id": "s", "turn_id": text, "input": text}} for text in texts]


def sql(folder, statement):
    with closing(sqlite3.connect(folder / RECORDS_FILE)) as connection, connection:
        return connection.execute(statement).fetchall()


async def assert_admitted_once_and_in_order(api):
    stored = await facts(api, include_history=True)
    assert [fact.text for fact in stored] == LIMITS[::-1]
    assert [fact.replaced_by for fact in stored] == ["", *(fact.id for fact in stored[:-1])]
    assert all(len(fact.statements) == 1 for fact in stored)


async def test_a_killed_server_loses_no_turn_and_no_fact(tmp_path):
    async with serving_process(tmp_path) as api:
        await api.Memory.Import(user_id="ann", records=history(LIMITS))
        api.process.kill()
    assert sql(tmp_path, "SELECT * FROM admission_queue")
    async with serving(tmp_path) as api:
        await assert_admitted_once_and_in_order(api)


async def test_shutdown_drains_the_queue(tmp_path):
    async with serving(tmp_path) as api:
        await api.Memory.Import(user_id="ann", records=history(LIMITS))
        assert await recall_of(api).queue_depth() > 0
    assert sql(tmp_path, "SELECT count(*) FROM admission_queue") == [(0,)]
    assert sql(tmp_path, "SELECT count(*) FROM facts") == [(len(LIMITS),)]


async def test_a_turn_that_cannot_be_judged_blocks_nothing_and_is_kept(tmp_path):
    texts = ["My dog is called Biscuit.", "I live in Lisbon."]
    async with serving(tmp_path) as api:
        judged = [{"turn": {**each["turn"], "judged": True}} for each in history(texts)]
        await api.Memory.Import(user_id="ann", records=judged)
    sql(tmp_path, "INSERT INTO admission_queue SELECT serial, owner, id, 0 FROM turns")
    sql(tmp_path, "UPDATE turns SET cut = 1, whole_input = x'ff' WHERE serial = 1")
    async with serving(tmp_path) as api:
        assert await fact_texts(api) == texts[1:]
    sql(tmp_path, "UPDATE turns SET cut = 0, whole_input = NULL")
    async with serving(tmp_path) as api:
        assert sorted(await fact_texts(api)) == sorted(texts)


async def test_replicas_admit_each_turn_once_and_answer_alike(tmp_path, clock, postgres):
    async with (
        serving(tmp_path / "a", clock, database_url=postgres.url) as one,
        serving(tmp_path / "b", clock, database_url=postgres.url) as other,
    ):
        for number, text in enumerate(LIMITS):
            await record((one, other)[number % 2], text)
            await search(one, "rate limit")
        await asyncio.gather(
            *(api.Steward.Admit(user_id="ann", input="Hi!") for api in (one, other))
        )
        await assert_admitted_once_and_in_order(other)
        assert await search(one, "rate limit") == await search(other, "rate limit")

        dog = "My dog is called Biscuit."
        await asyncio.gather(*(api.Steward.Admit(user_id="bob", input=dog) for api in (one, other)))
        assert await fact_texts(one, "bob", include_history=True) == [dog]

        await other.Memory.Forget(user_id="ann", everything=True)
        await record(other, "Can hedgehogs swim?")
        assert [hit.text for hit in await search(one, "rate limit")] == ["Can hedgehogs swim?"]


async def test_reindex_makes_every_vector_again(tmp_path, clock):
    async def state(api):
        return await exported(api), await search(api, "Who is my pet?", spaces=["ops"])

    async with serving(tmp_path, clock) as api:
        await record(api, "My dog is called Biscuit.", output="A fine name.")
        await record(api, "Can hedgehogs swim?")
        await api.Steward.Admit(user_id="ann", input="We deploy on Tuesdays.", space="ops")
        await facts(api)
        before = await state(api)
    for table in ("turns", "facts"):
        sql(tmp_path, f"UPDATE {table} SET vector = x'0102'")
    async with AsyncExitStack() as stack:
        core = await open_core(Settings(data_dir=tmp_path), system_clock, stack)
        assert await reindex_personal(core) == 4
    async with serving(tmp_path, clock) as api:
        assert await state(api) == before
