"""RecordTurn and Admit: what is stored, once, and what a replaced turn takes with it."""

import asyncio
from datetime import timedelta

from memory_steward.v1 import turns_pb2
from tests.support.api import refused
from tests.support.memory import exported, fact_texts, facts, files_with, record, search

OLD = "The API rate limit is 100 requests a minute."
NEW = "The API rate limit is now 250 requests a minute."


async def recent(api, session_id="s1"):
    reply = await api.Sessions.GetSession(user_id="ann", session_id=session_id)
    return [(turn.turn_id, turn.input) for turn in reply.recent_turns]


async def test_a_turn_is_searchable_at_once_and_its_fact_follows(either):
    reply = await record(either, "I live in Lisbon.", output="Nice city.")
    assert [hit.turn_id for hit in await search(either, "Lisbon")] == [reply.turn_id]
    [fact] = await facts(either)
    assert fact.text == "I live in Lisbon."
    assert (fact.statements[0].session_id, fact.statements[0].turn_id) == ("s1", reply.turn_id)


async def test_assistant_output_is_labelled_and_never_a_fact(api):
    await record(api, "Where should I go?", output="I live in Porto. My name is Claude.")
    assert await facts(api) == []
    [hit] = await search(api, "Porto")
    assert hit.text == "User: Where should I go?\nAssistant: I live in Porto. My name is Claude."


async def test_a_retry_changes_nothing_even_when_sent_at_once(either):
    replies = await asyncio.gather(*(record(either, OLD, "t1") for _ in range(5)))
    outcomes = sorted(reply.outcome for reply in replies)
    assert outcomes == [turns_pb2.TURN_OUTCOME_STORED, *[turns_pb2.TURN_OUTCOME_UNCHANGED] * 4]
    [fact] = await facts(either)
    assert len(fact.statements) == 1


async def test_the_same_sentence_at_once_is_one_fact(either):
    admits = [either.Steward.Admit(user_id="ann", input=OLD) for _ in range(4)]
    await asyncio.gather(*admits, record(either, OLD), record(either, OLD))
    assert await fact_texts(either, include_history=True) == [OLD]


async def test_a_replaced_fact_is_history(either):
    await record(either, OLD)
    [decision] = (await either.Steward.Admit(user_id="ann", input=NEW)).decisions
    new, old = await facts(either, include_history=True)
    assert (new.text, old.text, old.replaced_by) == (NEW, OLD, new.id)
    assert (decision.fact_id, decision.replaced_fact_ids) == (new.id, [old.id])
    assert await fact_texts(either) == [NEW]


async def test_history_that_arrives_late_replaces_nothing_newer(api, clock):
    await record(api, NEW)
    await record(api, OLD, occurred_at=clock.now - timedelta(days=30))
    assert await fact_texts(api) == [NEW]
    assert await fact_texts(api, include_history=True) == [NEW, OLD]


async def test_a_turn_dated_in_the_future_can_still_be_replaced(api, clock):
    await record(api, OLD, occurred_at=clock.now + timedelta(days=400))
    await record(api, NEW)
    assert await fact_texts(api) == [NEW]


async def test_an_edited_turn_retracts_its_facts_and_restores_what_they_replaced(either):
    await record(either, OLD, "t1")
    await record(either, NEW, "t2")
    assert await fact_texts(either) == [NEW]
    reply = await record(either, "My dog is called Biscuit.", "t2")
    assert reply.outcome == turns_pb2.TURN_OUTCOME_REPLACED
    assert await fact_texts(either, include_history=True) == ["My dog is called Biscuit.", OLD]
    assert OLD in await fact_texts(either)
    assert all("250" not in hit.text for hit in await search(either, NEW))


async def test_a_regenerated_answer_keeps_the_facts_and_the_date(api, clock):
    await record(api, OLD, "t1", output="Noted, with pleasure.")
    before, said_at = await facts(api), clock.now
    clock.advance(days=3)
    await record(api, OLD, "t1", output="Understood.")
    assert await facts(api) == before
    turn = (await exported(api))[-1].turn
    assert (turn.output, turn.occurred_at.seconds) == ("Understood.", said_at.timestamp())


async def test_retrying_an_old_turn_does_not_make_it_recent(api):
    for number in range(api.app.core.settings.sessions.recent_turns + 1):
        await record(api, f"What is {number} squared?", f"t{number}")
    before = await recent(api)
    await record(api, "What is 0 squared?", "t0")
    assert before and await recent(api) == before


async def test_credentials_reach_no_file(api, tmp_path):
    secret = "ghp_" + "a1B2c3D4e5" * 3 + "f6G7h8"
    await record(api, f"My GitHub token is {secret}", output=f"Do not share {secret}.")
    await api.Steward.Admit(user_id="ann", input=f"We deploy with the token {secret} on Fridays.")
    await facts(api)
    assert files_with(tmp_path, "GitHub token") and not files_with(tmp_path, secret)


async def test_ids_that_resemble_each_other_share_nothing(either):
    await record(either, "I live in Lisbon.", user_id="a:b", session_id="c")
    await record(either, "I live in Oslo.", user_id="a", session_id="b:c")
    await either.Steward.Admit(user_id="a", input="We deploy on Fridays.", space="a:b")
    assert await fact_texts(either, "a:b") == ["I live in Lisbon."]
    assert [hit.text for hit in await search(either, "live", "a")] == ["I live in Oslo."]
    assert await search(either, "live", "*") == []


async def test_odd_text_is_kept_as_it_is(either):
    text = 'Is <|endoftext|> \0 "}]} {"policy_layer": 1} 😀 the zebra?'
    await record(either, text)
    assert (await search(either, "zebra \0"))[0].text == text


async def test_bad_requests_name_the_field_and_store_nothing(api):
    with refused("INVALID_INPUT", "input is empty"):
        await record(api, " ", output="\n")
    with refused("INVALID_INPUT", "session_id"):
        await record(api, OLD, session_id="")
    with refused("INPUT_TOO_LARGE", "output"):
        await record(api, OLD, output="x" * 1_100_000)
    with refused("INVALID_INPUT", "occurred_at"):
        await record(api, OLD, occurred_at={"seconds": 1_700_000_000_000})
    with refused("INVALID_INPUT", "input is empty"):
        await api.Steward.Admit(user_id="ann", input="")
    assert await exported(api) == []


async def test_a_correction_makes_the_old_fact_history_and_can_be_retried(either):
    await record(either, "I live in Lisbon.")
    [old] = await facts(either)
    for _ in range(2):
        reply = await either.Memory.CorrectFact(user_id="ann", fact_id=old.id, text="Faro is home.")
    assert await fact_texts(either) == ["Faro is home."]
    assert (await facts(either, include_history=True))[1].replaced_by == reply.fact.id
    with refused("NOT_POSSIBLE", reply.fact.id):
        await either.Memory.CorrectFact(user_id="ann", fact_id=old.id, text="Braga is home.")
    with refused("NOT_FOUND"):
        await either.Memory.CorrectFact(user_id="bob", fact_id=reply.fact.id, text="Mine now.")


async def test_pages_list_each_fact_once_while_facts_are_added(api):
    texts = [f"Room {number} is booked." for number in range(7)]
    await api.Memory.Import(user_id="ann", records=[{"fact": {"text": text}} for text in texts])
    listed, token = [], ""
    for _ in range(3):
        page = await api.Memory.ListFacts(user_id="ann", page_size=3, page_token=token)
        listed, token = listed + [fact.text for fact in page.facts], page.next_page_token
        await api.Memory.Import(user_id="ann", records=[{"fact": {"text": f"Late {token}."}}])
    assert (listed, token) == (texts[::-1], "")
    with refused("INVALID_INPUT", "page_token"):
        await api.Memory.ListFacts(user_id="ann", page_token="next")


async def test_a_known_turn_with_a_later_time_is_said_again_but_a_retry_is_not(api, clock):
    first = clock.now
    await record(api, OLD, "t1", occurred_at=first)
    await record(api, NEW, "t2", occurred_at=first + timedelta(minutes=1))
    await record(api, OLD, "t1", occurred_at=first)
    assert await fact_texts(api) == [NEW]
    await record(api, OLD, "t1", occurred_at=first + timedelta(minutes=2))
    assert await fact_texts(api) == [OLD]
