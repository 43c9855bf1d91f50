"""Hysteresis, the gate table, products and versions. A simulated LLM gives the raw readings."""

import logging
import secrets

import pytest

from memory_steward.v1.verdict_pb2 import MODE_BRAINSTORMING, VERDICT_SOURCE_OVERRIDE
from server.simulation import simulated_llm
from tests.support.assembly import (
    assemble,
    by_tag,
    docs_of,
    editions,
    entries,
    llm_steward,
    mode,
    tagged,
    texts,
)
from tests.support.knowledge import sync_docs
from tests.support.servers import ManualClock, serving

TEXT = "Please describe how the scheduler orders incoming jobs"


@pytest.fixture(scope="module")
async def world(tmp_path_factory):
    clock = ManualClock()
    async with (
        simulated_llm(by_tag) as llm,
        serving(tmp_path_factory.mktemp("data"), clock, steward=llm_steward(llm)) as api,
    ):
        for version in ("0.18.2", "0.28.1"):
            await sync_docs(api, docs_of(version), "ferry", version, default=True)
        await sync_docs(api, docs_of("14.2"), "barge", "14.2", aliases=["barge-core"])
        api.clock, api.llm = clock, llm
        yield api


@pytest.fixture
def say(world):
    session = secrets.token_hex(4)

    def say(reading="engineering", confidence=0.99, text=TEXT, intent="lookup", **fields):
        return assemble(
            world, tagged(text, reading, intent, confidence), session_id=session, **fields
        )

    say.session = session
    return say


async def test_one_doubtful_turn_holds_the_mode_and_a_second_changes_it(say, caplog):
    caplog.set_level(logging.INFO)
    await say("engineering")
    held = await say("brainstorming", 0.7)
    assert mode(held) == "engineering"
    assert "stays engineering" in held.verdict.notes[0]
    assert mode(await say("brainstorming", 0.7)) == "brainstorming"
    assert "from engineering to brainstorming: evidence 1.40" in caplog.text


async def test_evidence_decays_with_time_and_is_cleared_by_agreement(say, world):
    await say("engineering")
    await say("brainstorming", 0.7)
    world.clock.advance(hours=1)
    assert mode(await say("brainstorming", 0.7)) == "engineering"
    await say("engineering")
    assert mode(await say("brainstorming", 0.7)) == "engineering"


async def test_very_high_confidence_an_override_and_leaving_casual_are_immediate(say):
    await say("engineering")
    assert mode(await say("casual", 0.99)) == "casual"
    assert mode(await say("formal_spec", 0.7)) == "formal_spec"
    overridden = await say("formal_spec", mode_override=MODE_BRAINSTORMING)
    assert (mode(overridden), overridden.verdict.source) == (
        "brainstorming",
        VERDICT_SOURCE_OVERRIDE,
    )


async def test_yes_do_it_keeps_the_mode(api):
    await assemble(api, "Ideas for a name?", session_id="s", mode_override=MODE_BRAINSTORMING)
    assert mode(await assemble(api, "Yes, do it", session_id="s")) == "brainstorming"


async def test_a_tool_loop_is_one_step_of_hysteresis_and_one_llm_call(say, world):
    await say("engineering", turn_id="t1")
    asked = len(world.llm.requests)
    replies = [await say("brainstorming", 0.7, turn_id="t2") for _ in range(25)]
    assert {(mode(reply), reply.envelope_json) for reply in replies} == {
        ("engineering", replies[0].envelope_json)
    }
    assert len(world.llm.requests) == asked + 1
    assert mode(await say("brainstorming", 0.7, turn_id="t3")) == "brainstorming"


async def test_an_edited_turn_replaces_its_step_and_a_late_retry_takes_none(say):
    await say("engineering", turn_id="t1")
    assert mode(await say("formal_spec", turn_id="t2")) == "formal_spec"
    assert mode(await say("brainstorming", 0.7, turn_id="t2")) == "engineering"
    await say("casual", turn_id="t1")
    assert mode(await say("formal_spec", 0.7, turn_id="t3")) == "engineering"


async def test_classify_gives_assembles_verdict_and_moves_nothing(say, world):
    await say("engineering")
    text = tagged(TEXT, "brainstorming", "lookup", 0.7)
    for _ in range(3):
        told = await world.Steward.Classify(user_id="ann", session_id=say.session, input=text)
    assert told.verdict == (await say("brainstorming", 0.7)).verdict
    assert mode(told) == "engineering"


@pytest.mark.parametrize("intent", ["lookup", "recall", "task", "inform", "chat"])
@pytest.mark.parametrize("reading", ["engineering", "implementation", "formal_spec"])
async def test_the_working_modes_gates(say, reading, intent):
    allowed = (await say(reading, intent=intent)).verdict.eligibility
    assert allowed.mode_rules
    assert not allowed.HasField("max_facts")
    assert bool(allowed.references) == (intent in ("lookup", "task"))
    assert allowed.past_turns == allowed.outside_sources == (intent in ("lookup", "task", "recall"))


@pytest.mark.parametrize("intent", ["lookup", "recall", "task", "inform", "chat"])
async def test_the_gates_of_brainstorming_and_casual(say, intent):
    unnamed = (await say("brainstorming", intent=intent)).verdict.eligibility
    named = (await say("brainstorming", text=f"{TEXT} in Ferry", intent=intent)).verdict.eligibility
    casual = (await say("casual", text=f"{TEXT} in Ferry", intent=intent)).verdict.eligibility
    assert (bool(unnamed.references), bool(named.references)) == (False, intent == "lookup")
    assert (casual.mode_rules, list(casual.references), casual.max_facts) == (False, [], 3)
    for allowed in (named, casual):
        assert allowed.past_turns == allowed.outside_sources == (intent == "recall")


async def test_a_casual_turn_gets_the_best_three_facts_and_standing_preferences(say, world):
    pets = ("a dog named Rex", "a cat named Miso", "a parrot named Pico", "a rabbit named Bo")
    told = [f"I have {pet}." for pet in pets] + ["I have a pet turtle.", "I prefer short answers."]
    for sentence in told:
        await world.Steward.Admit(user_id="keeper", input=sentence)
    question = "Tell me the names of my pets: dog, cat, parrot, rabbit and turtle"
    reply = await say("casual", text=question, user_id="keeper")
    assert [item.kind for item in reply.trace.included] == ["preference", "fact", "fact", "fact"]
    assert "this mode admits the best 3" in [item.reason for item in reply.trace.dropped]


LIVE, OLD, BARGE = ("ferry", "0.28.1"), ("ferry", "0.18.2"), ("barge", "14.2")


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("How are failed jobs retried by the queue?", [LIVE]),
        ("How does FERRY retry?", [LIVE]),
        ("How does Barge Core retry?", [BARGE]),
        ("Are barges slower than the queue?", [LIVE]),
        ("Compare barge with ferry 0.18 on retries", [BARGE, OLD]),
        ("Retries in ferry==0.18.2", [OLD]),
        ("Retries in ferry v0.18.x", [OLD]),
        ("Retries in version 0.18 of Ferry", [OLD]),
        ("How did ferry retry jobs in 0.18?", [OLD]),
        ("What changed from ferry 0.18 to 0.28?", [OLD, LIVE]),
        ("Retries in barge 14", [BARGE]),
        ("Why does ferry 404 on python 3.11 with a timeout of 0.5?", [LIVE]),
        ("Why is ferry 0.5 seconds late on python version 3.11?", [LIVE]),
        ("Retries in ferry 0.1", []),
        ("Retries in ferry 0.18.3", []),
        ("Retries in barge 13", []),
        ("How did ferry retry jobs in version 0.23?", []),
    ],
)
async def test_products_and_versions_come_from_the_text(say, text, expected):
    reply = await say(text=text)
    assert editions(reply) == expected
    assert expected or "not retained" in reply.verdict.notes[0]
    for entry in entries(reply):
        assert entry.source.startswith(tuple(" ".join(edition) for edition in expected))


async def test_the_request_beats_the_input_which_beats_the_session(say):
    assert editions(await say(text="How does ferry retry?", product="Barge")) == [BARGE]
    assert editions(await say()) == [BARGE]
    assert editions(await say(text="How does ferry 0.18 retry a job?")) == [OLD]
    following = await say(text="What happens to a worker when it gets SIGTERM?")
    assert "0.18.2" in texts(following)[0]
    assert editions(await say(text="How does ferry retry a job?")) == [LIVE]
