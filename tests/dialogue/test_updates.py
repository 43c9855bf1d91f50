import pytest
from hypothesis import given
from hypothesis import strategies as st
from sqlalchemy import event

from memory.dialogue.record import SLOT, TURN, Record
from memory.hot import LocalHotStore
from tests.support.api import refused
from tests.support.dialogue import ANN, TRIP, dialogues_of, slots, state, update
from tests.support.servers import serving


async def test_an_unknown_conversation_is_empty_and_an_empty_update_changes_nothing(api):
    assert (await state(api)).ByteSize() == 0
    assert (await update(api, expected_revision=0)).ByteSize() == 0


async def test_constraints_keep_their_order_and_what_is_not_named_stays(api):
    await update(api, summary="Planning a trip", add_constraints=["cheap", "by train", "cheap"])
    reply = await update(api, add_constraints=["in May"], remove_constraints=["cheap"])
    assert (reply.summary, reply.constraints) == ("Planning a trip", ["by train", "in May"])
    reply = await update(api, summary="", clear_constraints=True, add_constraints=["by air"])
    assert (reply.summary, reply.constraints) == ("", ["by air"])


async def test_credentials_are_masked_also_where_only_the_slots_name_shows_one(api):
    secret = "the password is hunter22"
    reply = await update(
        api,
        slots={"note": secret, "password": "hunter22", "city": "Oslo"},
        summary=secret,
        add_constraints=[secret],
    )
    assert "hunter22" not in str(reply)
    assert reply.slots["city"] == "Oslo"
    assert not (await update(api, remove_constraints=[secret])).constraints


async def test_a_bad_update_is_refused_whole_and_names_its_cause(api):
    too_large = {
        "slot's name": {"remove_slots": ["n" * 129]},
        "the summary": {"summary": "s" * 16_385},
        "in a constraint": {"add_constraints": ["c" * 2_049]},
        "64 constraints": {"add_constraints": [str(n) for n in range(65)]},
        "slots in an update": {"remove_slots": [str(n) for n in range(5_001)]},
    }
    for cause, change in too_large.items():
        with refused("INPUT_TOO_LARGE", cause):
            await update(api, slots={"city": "Oslo"}, **change)
    with refused("INPUT_TOO_LARGE", "'city'"):
        await update(api, slots={"city": "x" * 16_385})
    with refused("INVALID_SLOTS", "both set and removed"):
        await update(api, slots={"city": "Oslo"}, remove_slots=["city"])
    with refused("INVALID_SLOTS", "empty"):
        await update(api, slots={"city": "Oslo", " ": "x"})
    with refused("NOT_FOUND", "session register"):
        await update(api, slots={"city": "Oslo"}, domain="travel")
    with refused("INVALID_INPUT", "session_id"):
        await update(api, "", slots={"city": "Oslo"})
    assert await slots(api) == {}


async def test_a_warm_turn_runs_no_sql_and_an_update_writes_only_what_changed(tmp_path):
    async with serving(tmp_path, sessions={"snapshot_seconds": 60}) as api:
        await update(api, slots={f"s{n}": "old" for n in range(45)})
        await api.app.core.background.settled()
        statements = []

        @event.listens_for(api.app.core.database.engine, "before_cursor_execute")
        def note(connection, cursor, statement, parameters, *_):
            if "dialogue" in statement:
                statements.append(parameters)

        dialogues = dialogues_of(api)
        await dialogues.set_mode_state(TRIP, "casual")
        assert (await dialogues.read(TRIP)).mode_state == "casual"
        assert statements == []

        await update(api, slots={"s1": "new", "s2": "old"})
        assert [row[1] for row in statements[-1]] == ["slot:s1", "revision"]


@pytest.mark.parametrize("size", [100, 5_000])
async def test_hot_state_in_process_stays_within_its_bytes(clock, size):
    hot = LocalHotStore(clock, 20_000)
    names = [str(number) for number in range(100)]
    for name in names:
        await hot.put(ANN, name, b"x" * size, 60)
    held = await hot.get(ANN, names)
    assert held[-1] and not held[0]
    assert sum(len(value) for value in held if value) <= 20_000


_changes = st.dictionaries(
    st.builds(str.__add__, st.sampled_from([SLOT, TURN]), st.sampled_from("abcd")),
    st.none() | st.integers(0, 99).map(lambda n: b'[%d,"in","out"]' % n),
)


@given(st.lists(_changes, max_size=6))
def test_a_record_changed_step_by_step_equals_one_decoded_afresh(changes):
    record = Record()
    for change in changes:
        assert record.state is not None
        record = record.changed(change, record.next_sequence())
    fresh = Record(record.sequence, record.fields)
    assert (repr(record.state), record.size) == (repr(fresh.state), fresh.size)
