"""Forget and retention: what goes, what stays, and that nothing comes back."""

import asyncio
from datetime import timedelta

import grpc

from memory.errors import Unavailable
from tests.support.api import error_info, refused
from tests.support.memory import exported, fact_texts, facts, files_with, record, search
from tests.support.servers import eventually, serving

OLD = "The API rate limit is 100 requests a minute."
NEW = "The API rate limit is now 250 requests a minute."
DOG = "My dog is called Quixotebiscuit."


async def turn_ids(api, user_id="ann"):
    return [each.turn.turn_id for each in await exported(api, user_id) if each.HasField("turn")]


async def test_forget_needs_exactly_one_target(api):
    await record(api, DOG)
    for targets in ({}, {"everything": True, "session_id": "s1"}, {"everything": False}):
        with refused("INVALID_INPUT", "exactly one"):
            await api.Memory.Forget(user_id="ann", **targets)
    [fact] = await facts(api)
    with refused("NOT_FOUND"):
        await api.Memory.Forget(user_id="bob", fact_id=fact.id)
    assert await fact_texts(api) == [DOG]


async def test_a_forgotten_user_is_in_no_call_and_no_file(tmp_path, clock, store):
    user = "ann-of-zanzibar"
    async with serving(tmp_path, clock, **store) as api:
        for number in range(10):
            await record(api, f"{DOG} Why {number}? " + "Pad. " * 90 * number, user_id=user)
            await record(api, f"What is {number} squared?", user_id="bob")
        await api.Steward.Admit(user_id=user, input="We host Quixotebiscuit on AWS.", space="ops")
        await api.Sessions.UpdateSession(user_id=user, session_id="s1", summary=DOG)
        assert await search(api, DOG, user)
        reply = await api.Memory.Forget(user_id=user, everything=True)
        assert reply.turns == 10 and reply.facts >= 1
        assert await search(api, DOG, user, spaces=["ops"]) == []
        assert files_with(tmp_path, "Quixotebiscuit") == files_with(tmp_path, user) == []
    async with serving(tmp_path, clock, **store) as api:
        assert await exported(api, user) == await exported(api, "bob", space="ops") == []
        assert not (await api.Sessions.GetSession(user_id=user, session_id="s1")).ListFields()
        assert len(await turn_ids(api, "bob")) == 10
        await record(api, OLD, user_id=user)
        assert await fact_texts(api, user) == [OLD]


async def test_a_fact_takes_its_versions_its_turns_and_its_quotes_but_no_other_fact(either):
    await record(either, OLD, "old")
    await record(either, f"{NEW} {DOG}", "new")
    await record(either, NEW, "again", "s2")
    await record(either, "What did I say?", "quote", output=f"You said: {NEW.lower()}")
    await record(either, "How tall is Everest?", "other")
    [fact] = [fact for fact in await facts(either) if fact.text == NEW]
    reply = await either.Memory.Forget(user_id="ann", fact_id=fact.id)
    assert (reply.facts, reply.turns) == (2, 4)
    assert await fact_texts(either, include_history=True) == [DOG]
    assert all("limit" not in hit.text for hit in await search(either, NEW))
    session = await either.Sessions.GetSession(user_id="ann", session_id="s1")
    assert [turn.turn_id for turn in session.recent_turns] == await turn_ids(either) == ["other"]


async def test_a_fact_that_carries_the_forgotten_words_as_context_goes_too(api, tmp_path):
    await record(api, f"{DOG} He is allergic to chicken. {OLD}")
    [fact] = [fact for fact in await facts(api) if fact.text == DOG]
    await api.Memory.Forget(user_id="ann", fact_id=fact.id)
    assert OLD in await fact_texts(api)
    assert files_with(tmp_path, "Quixotebiscuit") == []


async def test_a_forgotten_conversation_is_as_if_it_never_was(either, tmp_path):
    await record(either, OLD, "kept", "s1")
    await record(either, NEW, "t", "s2")
    await record(either, DOG.upper(), "u", "s2")
    await record(either, DOG, "repeated", "s3")
    assert await fact_texts(either) == [DOG.upper(), NEW]
    reply = await either.Memory.Forget(user_id="ann", session_id="s2")
    assert (reply.facts, reply.turns) == (1, 2)
    assert await fact_texts(either) == [DOG, OLD]
    assert await turn_ids(either) == ["kept", "repeated"]
    assert files_with(tmp_path, "250 requests") == []


async def test_a_team_keeps_what_another_member_also_stated(either):
    for user, text in (("bob", OLD), ("ann", NEW), ("ann", DOG), ("bob", DOG)):
        await either.Steward.Admit(user_id=user, input=text, space="ops")
    await either.Memory.Forget(user_id="ann", everything=True)
    left = await facts(either, "cy", space="ops")
    assert [fact.text for fact in left] == [DOG, OLD]
    assert {said.author for fact in left for said in fact.statements} == {"bob"}
    await either.Memory.Forget(user_id="cy", fact_id=left[0].id, space="ops")
    assert await fact_texts(either, "bob", space="ops") == [OLD]


async def test_nothing_that_was_acknowledged_before_comes_back(either, tmp_path):
    for number in range(12):
        await record(either, f"Server {number} of Quixotebiscuit runs on port 80{number}.")
    await either.Memory.Forget(user_id="ann", everything=True)
    await either.app.core.background.settled()
    assert await exported(either) == []
    assert files_with(tmp_path, "Quixotebiscuit") == []


async def test_a_write_in_flight_is_refused_or_whole(either):
    """A turn is in both the records and the dialogue state, or in neither."""
    writes = [asyncio.create_task(record(either, f"Why {n}?", "t", f"s{n}")) for n in range(12)]
    await writes[0]
    await either.Memory.Forget(user_id="ann", everything=True)
    outcomes = await asyncio.gather(*writes, return_exceptions=True)
    stored = {each.turn.session_id for each in await exported(either)}
    assert "s0" not in stored
    for number, outcome in enumerate(outcomes):
        session = await either.Sessions.GetSession(user_id="ann", session_id=f"s{number}")
        assert bool(session.recent_turns) == (f"s{number}" in stored)
        if isinstance(outcome, grpc.RpcError):
            assert error_info(outcome).reason == "REVISION_CONFLICT"
            assert f"s{number}" not in stored


async def test_forgetting_a_fact_loses_no_other_waiting_turn(api):
    [decision] = (await api.Steward.Admit(user_id="ann", input=OLD)).decisions
    turns = [{"session_id": "s", "turn_id": text, "input": text} for text in (OLD.upper(), DOG)]
    await api.Memory.Import(user_id="ann", records=[{"turn": turn} for turn in turns])
    await api.Memory.Forget(user_id="ann", fact_id=decision.fact_id)
    assert await fact_texts(api, include_history=True) == [DOG]


class Down:
    async def forget(self, erasure):
        raise Unavailable("This holder is down.")


async def test_an_erasure_that_was_cut_short_is_finished_at_the_next_start(tmp_path, store):
    async with serving(tmp_path, **store) as api:
        await record(api, DOG)
        api.app.core.holders[:] = [Down()]
        with refused("UNAVAILABLE", "will be finished"):
            await api.Memory.Forget(user_id="ann", everything=True)
        assert (await api.Sessions.GetSession(user_id="ann", session_id="s1")).recent_turns
    async with serving(tmp_path, **store) as api:
        assert not (await api.Sessions.GetSession(user_id="ann", session_id="s1")).recent_turns
        assert files_with(tmp_path, "Quixotebiscuit") == []


async def test_retention_erases_what_is_old_and_keeps_what_was_said_again(tmp_path, clock, store):
    long_ago = clock.now - timedelta(days=31)
    async with serving(tmp_path, clock, **store) as api:
        await record(api, DOG, "dog", occurred_at=long_ago)
        await record(api, OLD, "first", occurred_at=long_ago)
        await record(api, OLD, "second")
        assert len(await facts(api)) == 2
    async with serving(tmp_path, clock, memory={"retention_days": 30}, **store) as api:

        async def swept():
            return await turn_ids(api) == ["second"] and not files_with(tmp_path, "Quixotebiscuit")

        await eventually(swept)
        assert await fact_texts(api) == [OLD]
