"""What dialogue state and hot state promise on every store."""

import asyncio
import random

from memory.dialogue.state import DialogueState, Exchange
from memory.erasure import Erasure
from memory.identity import Conversation, Owner
from tests.support.api import error_info, refused
from tests.support.dialogue import ANN, TRIP, dialogues_of, hot_store_of, slots, state, update
from tests.support.schemas import register
from tests.support.servers import serving

ODD_TEXTS = ["", " ", "\0", "a:b", "*", "#sequence", '"}]}', "<|endoftext|>", "東京 🧳", "null"]


async def test_random_updates_leave_what_a_dict_would_hold(each_api):
    chance, expected, revision = random.Random(1), {}, 0
    names = [text for text in ODD_TEXTS if text.strip(" \0")]
    for _ in range(60):
        removed, *chosen = chance.sample(names, chance.randint(1, 4))
        change = {name: chance.choice(ODD_TEXTS) for name in chosen}
        after = {name: text for name, text in (expected | change).items() if name != removed}
        revision += after != expected
        expected = after
        reply = await update(each_api, slots=change, remove_slots=[removed])
        assert (dict(reply.slots), reply.revision) == (expected, revision)
    assert list((await dialogues_of(each_api).read(TRIP)).slots.items()) == sorted(expected.items())


async def test_concurrent_updates_all_land_and_an_expected_revision_has_one_winner(each_api):
    await asyncio.gather(*(update(each_api, slots={f"s{n}": "x"}) for n in range(20)))
    assert len(await slots(each_api)) == 20

    racers = (update(each_api, slots={"seat": str(n)}, expected_revision=20) for n in range(5))
    outcomes = await asyncio.gather(*racers, return_exceptions=True)
    losers = [error_info(outcome) for outcome in outcomes if isinstance(outcome, Exception)]
    assert [(info.reason, info.metadata["revision"]) for info in losers] == [
        ("REVISION_CONFLICT", "21")
    ] * 4


async def test_everything_outlives_a_restart(tmp_path, stores):
    async with serving(tmp_path, **stores, sessions={"snapshot_seconds": 60}) as api:
        await register(api, "travel", "int32 seats = 1;")
        await update(
            api, domain="travel", slots={"seats": "2"}, summary="Oslo", add_constraints=["no ferry"]
        )
        await dialogues_of(api).add_turn(TRIP, Exchange("t1", "hi", "hello"))
        await dialogues_of(api).set_mode_state(TRIP, "casual")
    async with serving(tmp_path, **stores) as api:
        turns = (Exchange("t1", "hi", "hello"),)
        assert await dialogues_of(api).read(TRIP) == DialogueState(
            1, "casual", "Oslo", ("no ferry",), {"seats": 2}, turns, "travel", 1
        )
        with refused("INVALID_SLOTS"):
            await update(api, slots={"seats": "two"})


async def test_recent_turns_are_bounded_and_an_edited_one_keeps_its_place(each_api):
    dialogues = dialogues_of(each_api)
    for number in range(12):
        await dialogues.add_turn(TRIP, Exchange(f"t{number}", f"question {number}", "word " * 900))
    await dialogues.add_turn(TRIP, Exchange("t5", "my password is hunter22", ""))
    turns = (await state(each_api)).recent_turns
    assert [turn.turn_id for turn in turns] == [f"t{number}" for number in range(2, 12)]
    assert turns[3].input == "my password is [REDACTED]"
    assert turns[0].output == "word " * 400 + " […]"


async def test_forget_takes_a_turn_a_conversation_or_a_user_and_nothing_else(tmp_path, stores):
    others = [
        Conversation(Owner("other", "ann"), "trip"),
        Conversation(Owner(ANN.tenant, "ann:trip"), "*"),
        Conversation(Owner(ANN.tenant, "*"), "trip"),
    ]
    work, unsaved_mode = Conversation(ANN, "work"), Conversation(ANN, "new")
    async with serving(tmp_path, **stores) as api:
        dialogues = dialogues_of(api)
        for conversation in (TRIP, work, *others):
            for turn_id in ("t1", "t2"):
                await dialogues.add_turn(
                    conversation, Exchange(turn_id, conversation.owner.user, "")
                )

        await dialogues.forget(Erasure(ANN, turns=(("trip", "t1"),)))
        assert [turn.turn_id for turn in (await state(api)).recent_turns] == ["t2"]
        await dialogues.forget(Erasure(ANN, session_ids=("trip",)))
        assert await dialogues.read(TRIP) == DialogueState()
        assert len((await dialogues.read(work)).recent_turns) == 2
        await dialogues.set_mode_state(unsaved_mode, "casual")
        await dialogues.forget(Erasure(ANN, everything=True))
    async with serving(tmp_path, **stores) as api:
        read = dialogues_of(api).read
        assert [await read(gone) for gone in (TRIP, work, unsaved_mode)] == [DialogueState()] * 3
        for kept in others:
            assert [turn.input for turn in (await read(kept)).recent_turns] == [kept.owner.user] * 2


async def test_a_turn_in_flight_does_not_bring_an_erased_mode_back(each_api):
    dialogues = dialogues_of(each_api)
    for head_start in range(8):
        await dialogues.set_mode_state(TRIP, "first")
        forgetting = asyncio.create_task(dialogues.forget(Erasure(ANN, session_ids=("trip",))))
        for _ in range(head_start):
            await asyncio.sleep(0)
        await dialogues.set_mode_state(TRIP, "second", follows="first")
        await forgetting
        await dialogues.set_mode_state(TRIP, "third", follows="first")
        assert await dialogues.read(TRIP) == DialogueState()


async def test_the_largest_conversation_can_be_written_read_and_erased(each_api):
    await update(each_api, slots={f"slot {n}": "v" * 150 for n in range(5_000)})
    with refused("INPUT_TOO_LARGE", "5,000 slots"):
        await update(each_api, slots={"one more": "x"})
    with refused("INPUT_TOO_LARGE", "bytes of slots"):
        await update(each_api, slots={f"slot {n}": "v " * 8_000 for n in range(20)})
    assert len(await slots(each_api)) == 5_000
    await dialogues_of(each_api).forget(Erasure(ANN, everything=True))
    assert await slots(each_api) == {}


async def test_hot_values_expire_and_forget_takes_them_but_no_counter(each_api, clock):
    hot, bob = hot_store_of(each_api), Owner(ANN.tenant, "bob")
    await hot.put(ANN, "brief", b"\0\xff", 10)
    await hot.put(ANN, "long", b"", 100)
    await hot.put(ANN, "deleted", b"x", 100)
    await hot.put(bob, "long", b"bob's", 100)
    await hot.delete(ANN, "deleted")
    assert await hot.get(ANN, ["deleted", "brief", "long", "no"]) == [None, b"\0\xff", b"", None]
    assert await hot.get(ANN, []) == []
    assert [await hot.count("calls", 60), await hot.count("calls", 60, 4)] == [1, 5]

    clock.advance(seconds=10)
    assert await hot.get(ANN, ["brief", "long"]) == [None, b""]
    await hot.forget(Erasure(ANN, session_ids=("trip",)))
    assert [await hot.get(owner, ["long"]) for owner in (ANN, bob)] == [[None], [b"bob's"]]
    assert await hot.count("calls", 60) == 6

    clock.advance(seconds=50)
    assert await hot.count("calls", 60) == 1
