"""What comes back, from Memory.Search and inside the envelope."""

import asyncio
from datetime import UTC, datetime, timedelta

import pytest

from memory.items import Kind
from tests.support.api import refused
from tests.support.memory import facts, inquiry, recall_of, record, remembered, search
from tests.support.servers import serving

OLD = "The API rate limit is 100 requests a minute."
NEW = "The API rate limit is now 250 requests a minute."
BRIEF = "Always keep your answers brief."


async def past_turns(api, text):
    await facts(api)
    return await recall_of(api).turns(await inquiry(api, text))


async def test_a_fact_reaches_a_later_conversation_after_a_restart(tmp_path, clock, store):
    async with serving(tmp_path, clock, **store) as api:
        await record(api, "We use PostgreSQL 15 in production.")
        await record(api, BRIEF, output="Will do.")
    clock.advance(days=2)
    async with serving(tmp_path, clock, **store) as api:
        preference = (BRIEF, "stated by the user on 2027-03-10")
        assert await remembered(api, "Which database do we use?", session_id="s2") == [
            preference,
            ("We use PostgreSQL 15 in production.", "stated by the user on 2027-03-10"),
        ]
        assert await remembered(api, "Why is the sky blue?") == [preference]
        assert await remembered(api, "Which database do we use?", "bob") == []


async def test_facts_that_may_conflict_come_newest_first(api, clock):
    texts = ["Our standup is at 9.", "The standup meeting starts at 10.", "Standup: 11 o'clock."]
    dated = [
        {"fact": {"text": text, "stated_at": clock.now - timedelta(days=9 - age)}}
        for age, text in enumerate(texts)
    ]
    await api.Memory.Import(user_id="ann", records=dated)
    assert [text for text, _ in await remembered(api, "When is our standup?")] == texts[::-1]


async def test_an_old_fact_does_not_stand_alone_beside_a_newer_one_like_it(api):
    texts = ["Lisbon has great trams, and is the capital.", "Moved from Lisbon to Porto."]
    await api.Memory.Import(user_id="ann", records=[{"fact": {"text": text}} for text in texts])
    assert [text for text, _ in await remembered(api, "Which capital has trams?")] == texts[::-1]


async def test_a_fact_answers_what_its_earlier_version_did(api):
    [old] = (await api.Steward.Admit(user_id="ann", input="My editor is Vim.")).decisions
    await api.Memory.CorrectFact(user_id="ann", fact_id=old.fact_id, text="Helix, since spring.")
    assert [text for text, _ in await remembered(api, "What is my editor?")] == [
        "Helix, since spring."
    ]


async def test_replaced_wording_is_left_out_or_marked(api):
    await record(api, OLD, "old", output="So 100 a minute it is.")
    await record(api, NEW, "new", "s2")
    found = await past_turns(api, "What is the API rate limit?")
    assert found.items == ()
    assert {drop.reason for drop in found.dropped} == {
        "states a fact that was replaced",
        "says no more than a fact",
    }
    [before] = (await past_turns(api, "What was the API rate limit before?")).items
    assert before.text.startswith("[Outdated") and before.origin == ("s1", "old")
    hits = await search(api, OLD)
    assert [(hit.turn_id, hit.outdated) for hit in hits] == [("new", False), ("old", True)]


async def test_the_rest_of_a_turn_outlives_its_replaced_fact(api):
    await record(api, f"{OLD} How do I add retries with jitter?", output="At 100 a minute, wait.")
    await record(api, NEW)
    [item] = (await past_turns(api, "How do I add retries with jitter?")).items
    assert "jitter" in item.text and "100" not in item.text


async def test_near_duplicates_come_once_and_crowd_nothing_out(api):
    same = ["How do I rotate the signing key?", "how do i rotate the signing key, please??"]
    texts = [*same * 30, "Where is the signing key kept?"]
    turns = [{"session_id": f"s{n}", "turn_id": "t", "input": text} for n, text in enumerate(texts)]
    await api.Memory.Import(user_id="ann", records=[{"turn": turn} for turn in turns])
    assert [hit.text for hit in await search(api, same[0], limit=2)][1:] == texts[-1:]
    found = await past_turns(api, same[0])
    assert len(found.items) == 2
    assert {drop.reason for drop in found.dropped} == {"near-duplicate"}


@pytest.mark.parametrize(
    ("said", "asked"),
    [
        ("我的猫叫什么名字比较好？", "猫的名字"),
        ("東京で一番おいしいラーメン屋はどこですか？", "ラーメン屋"),
        ("ร้านกาแฟที่เชียงใหม่อยู่ที่ไหน", "กาแฟเชียงใหม่"),
        ("Why does the worker die with ERR_CONN_42?", "ERR_CONN_42"),
    ],
)
async def test_other_scripts_and_identifiers_are_found(api, said, asked):
    for other in ("明天北京的天气怎么样？", "วันนี้อากาศดีไหม", "Is ERR_CONN_43 fatal?"):
        await record(api, other, session_id=other)
    await record(api, said)
    assert (await search(api, asked))[0].text == said
    assert (await past_turns(api, asked)).items[0].text == said
    assert (await past_turns(api, "量子计算机如何工作？")).items == ()


async def test_a_match_deep_in_a_long_turn_is_shown_in_a_short_excerpt(either):
    log = "".join(f"line {n}: all quiet on this host\n" for n in range(3_000))
    await record(either, f"What is wrong here?\n{log}fatal ERR_CONN_42 on shard nine\n{log}")
    [hit] = await search(either, "ERR_CONN_42")
    assert "fatal ERR_CONN_42 on shard nine" in hit.text and len(hit.text) < 800


async def test_an_answer_is_found_by_the_question_beside_it(api):
    await record(api, "Which tent should we take to the glacier?", "question")
    await record(api, "The orange one, surely?", "answer")
    for number in range(5):
        await record(api, f"Should we order {number} oranges?", session_id=f"other{number}")
    hits = await search(api, "tent for the glacier", limit=2)
    assert [hit.turn_id for hit in hits] == ["question", "answer"]


async def test_a_date_in_the_question_picks_the_turns_of_that_time(api, clock):
    days = {"may": datetime(2026, 5, 20, tzinfo=UTC), "week": clock.now - timedelta(days=7)}
    await record(api, "Is the kiln hot enough for porcelain?", "now", "s0")
    await record(api, "Is the kiln hot enough for stoneware?", "may", "s1", occurred_at=days["may"])
    await record(api, "Can hedgehogs swim?", "week", "s2", occurred_at=days["week"])
    assert (await search(api, "What did I ask about the kiln in May?"))[0].turn_id == "may"
    [item] = (await past_turns(api, "What did we talk about last week?")).items
    assert (item.text, item.source) == ("Can hedgehogs swim?", "said by the user on 2027-03-03")
    assert (await past_turns(api, "Who won the election last week?")).items == ()


async def test_a_read_gives_about_one_budget_of_text(api):
    answer = "Tune the cache size, then measure the hit rate again. " * 40
    for number in range(20):
        await record(api, f"How do I tune cache {number}?", output=answer)
    items = (await past_turns(api, "How do I tune the cache?")).items
    assert 5_000 < sum(len(item.text) for item in items) < 8_000


async def test_a_space_is_recalled_only_by_requests_that_list_it(either):
    text, question = "We deploy to production on Tuesdays.", "When do we deploy to production?"
    await either.Steward.Admit(user_id="bob", input=text, space="ops")
    await either.Steward.Admit(user_id="bob", input="I deploy to production from my laptop.")
    assert await remembered(either, question) == await remembered(either, question, "ops") == []
    assert await remembered(either, question, spaces=["ops", "none"]) == [
        (text, "stated by bob in team space ops on 2027-03-10")
    ]
    assert [hit.text for hit in await search(either, question, spaces=["ops"])] == [text]


async def test_cached_facts_are_the_items_that_a_read_gives(api):
    await api.Steward.Admit(user_id="ann", input=OLD)
    asked = await inquiry(api, OLD)
    [fact] = await recall_of(api).current_facts(asked.owner)
    [item] = (await recall_of(api).facts(asked)).items
    assert fact.item(item.relevance) == item and item.kind is Kind.FACT


async def test_limits_are_refused_by_name(api):
    with refused("INPUT_TOO_LARGE", "limit"):
        await search(api, "anything", limit=201)
    with refused("INPUT_TOO_LARGE", "spaces"):
        await search(api, "anything", spaces=map(str, range(17)))
    with refused("INVALID_INPUT", "query"):
        await search(api, " ")


async def test_the_cache_is_bounded_and_eviction_changes_no_answer(tmp_path, clock):
    async with serving(tmp_path, clock, memory={"cache_megabytes": 1}) as api:
        turns = [
            {"session_id": "s", "turn_id": f"t{n}", "output": f"Glaze {n}."} for n in range(99)
        ]
        records = [{"turn": {**turn, "output": turn["output"] + " " * 2_900}} for turn in turns]
        users = [f"user{number}" for number in range(5)]
        await asyncio.gather(*(api.Memory.Import(user_id=user, records=records) for user in users))
        answers = [await search(api, "glaze 7", user) for user in users * 2]
        assert answers[0] and all(answer == answers[0] for answer in answers)
        assert 1 << 19 < recall_of(api)._indexes.size <= 1 << 20
