import json
from contextlib import suppress

import pytest
from hypothesis import given
from hypothesis import strategies as st

from memory.dialogue.slot_types import SlotTypes, slot_text
from memory.dialogue.update import Update
from memory.errors import InvalidInput, InvalidSlots, NotFound
from memory.identity import Conversation, Owner
from tests.support.api import refused
from tests.support.dialogue import TRIP, dialogues_of, slots, state, update
from tests.support.schemas import descriptor_set, register
from tests.support.servers import cli

IMPORTS = 'import "google/protobuf/timestamp.proto"; import "google/protobuf/struct.proto";'
TRAVEL = """
  enum Cabin { CABIN_UNSPECIFIED = 0; ECONOMY = 1; BUSINESS = 2; }
  message Place { string city = 1; Cabin lounge = 2; Place via = 3; }
  string name = 1; uint32 seats = 2; bool flexible = 3; double budget = 4; Cabin cabin = 5;
  repeated string meals = 6; google.protobuf.Timestamp departs = 7; Place to = 8;
  map<string, Cabin> upgrades = 9; optional int64 pin = 10; repeated Cabin offered = 11;
  google.protobuf.Struct extras = 12; bytes photo = 13; float weight = 14;
"""
TYPES = SlotTypes(descriptor_set(TRAVEL, IMPORTS), "")


@pytest.mark.parametrize(
    ("name", "text", "value"),
    [
        ("name", "", ""),
        ("name", "007", "007"),
        ("seats", "0", 0),
        ("seats", " 4 ", 4),
        ("flexible", "False", False),
        ("budget", "1e3", 1000.0),
        ("cabin", "BUSINESS", "BUSINESS"),
        ("cabin", "CABIN_UNSPECIFIED", "CABIN_UNSPECIFIED"),
        ("meals", "[]", []),
        ("meals", '["vegan"]', ["vegan"]),
        ("departs", "2027-05-01T10:00:00+02:00", "2027-05-01T08:00:00Z"),
        ("to", '{"city": "Oslo"}', {"city": "Oslo"}),
        ("upgrades", '{"ann": "ECONOMY"}', {"ann": "ECONOMY"}),
        ("pin", "9007199254740993", "9007199254740993"),
    ],
)
def test_a_value_takes_its_canonical_form(name, text, value):
    assert repr(TYPES[name].parse(text)) == repr(value)


@pytest.mark.parametrize(
    ("name", "text"),
    [
        *(("seats", text) for text in ("", "two", "-1", "2.5", "4294967296", "true", "null")),
        *(("cabin", text) for text in ("FIRST", "7", "")),
        *(("to", text) for text in ("Oslo", '{"town": "Oslo"}', '{"lounge": 9}', "[]", '""')),
        *(("budget", text) for text in ("NaN", '"NaN"', "true", "1,5")),
        ("flexible", "yes"),
        ("meals", "vegan"),
        ("meals", "[1]"),
        ("offered", "[9]"),
        ("upgrades", '{"ann": 9}'),
        ("departs", "next Tuesday"),
        ("departs", "2027-02-30T00:00:00Z"),
        ("photo", "not base64!"),
        pytest.param("to", '{"via":' * 40 + "{}" + "}" * 40, id="deep"),
        pytest.param("extras", '{"a":' + "[" * 300 + "]" * 300 + "}", id="deep struct"),
    ],
)
def test_a_value_that_does_not_fit_is_refused_by_the_slots_name(name, text):
    with pytest.raises(InvalidSlots, match=name):
        TYPES[name].parse(text)


_json = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.text(max_size=4),
    lambda inner: st.lists(inner) | st.dictionaries(st.sampled_from(["city", "via"]), inner),
    max_leaves=4,
)


@given(st.text(max_size=8) | _json.map(json.dumps))
def test_any_text_is_refused_or_reads_back_as_the_same_value(text):
    for slot in TYPES.by_name.values():
        try:
            value = slot.parse(text)
        except InvalidSlots:
            continue
        assert slot.parse(slot_text(value)) == value


@given(st.integers(0, 10_000), st.integers(0, 255))
def test_a_damaged_descriptor_set_is_refused_or_still_usable(position, byte):
    damaged = bytearray(descriptor_set(TRAVEL, IMPORTS))
    damaged[position % len(damaged)] = byte
    with suppress(InvalidInput):
        assert all(map(str, SlotTypes(bytes(damaged), "").by_name.values()))


async def test_typed_slots_are_checked_at_write_and_belong_to_one_tenant(api):
    schema = await register(api, "travel", TRAVEL, IMPORTS)
    assert (schema.version, schema.slots["meals"]) == (1, "list of string")
    await update(api, domain="travel", slots={"seats": "2", "meals": '[ "vegan" ]'})
    with refused("INVALID_SLOTS", "ECONOMY, BUSINESS"):
        await update(api, slots={"seats": "3", "cabin": "FIRST"}, summary="lost")
    with refused("INVALID_SLOTS", "no slot 'seets'"):
        await update(api, slots={"seets": "3"})
    with refused("INVALID_SLOTS", "credential"):
        await update(api, slots={"pin": "4821"})
    assert await slots(api) == {"seats": "2", "meals": '["vegan"]'}
    assert (await dialogues_of(api).read(TRIP)).slots == {"meals": ["vegan"], "seats": 2}
    with pytest.raises(NotFound):
        theirs = Conversation(Owner("other", "ann"), "trip")
        await dialogues_of(api).update(theirs, Update(domain="travel"))


async def test_plain_slots_must_fit_the_domain_that_they_join_and_can_leave_it(api):
    await register(api, "travel", "int32 seats = 1;")
    await update(api, slots={"seats": "2", "mood": "fine"})
    with refused("INVALID_SLOTS", "mood"):
        await update(api, domain="travel")
    await update(api, domain="travel", remove_slots=["mood"])
    assert (await dialogues_of(api).read(TRIP)).slots == {"seats": 2}
    await update(api, domain="")
    assert (await dialogues_of(api).read(TRIP)).slots == {"seats": "2"}


async def test_conversations_are_migrated_through_the_chain_from_their_own_version(api):
    first = "string people = 1; string cabin = 2; string fax = 3; string meal = 4;"
    second = "int32 seats = 1; string cabin = 2; repeated string meal = 4;"
    third = """int64 seats = 1; enum C { LOW = 0; HIGH = 1; } C cabin = 2;
               repeated string meals = 4; bool insured = 5;"""
    await register(api, "travel", first)
    old = {"people": "two", "cabin": "business", "fax": "1", "meal": "vegan"}
    await update(api, domain="travel", slots=old)
    await update(api, "odd", domain="travel", slots={"people": "a few", "cabin": "roof"})
    to_seats = {"seats": {"replace": {"two": "2"}, "otherwise": "1"}}
    await register(api, "travel", second, drop=["fax"], rename={"people": "seats"}, values=to_seats)
    await update(api, "later", domain="travel", slots={"seats": "5"})
    to_cabin = {"cabin": {"replace": {"business": "HIGH"}, "otherwise": "LOW"}}
    last = {"rename": {"meal": "meals"}, "values": to_cabin, "defaults": {"insured": "false"}}
    assert (await register(api, "travel", third, **last)).version == 3
    assert (await register(api, "travel", third, **last)).version == 3

    migrated = {"seats": "2", "cabin": "HIGH", "meals": '["vegan"]', "insured": "false"}
    assert await slots(api) == migrated
    assert await slots(api, "odd") == {"seats": "1", "cabin": "LOW", "insured": "false"}
    assert await slots(api, "later") == {"seats": "5", "insured": "false"}

    assert (await update(api, expected_revision=1)).revision == 1
    await update(api, remove_slots=["insured"], slots={"seats": "3"}, expected_revision=1)
    after = await state(api)
    assert (after.schema_version, after.revision) == (3, 2)
    assert after.slots == {"seats": "3", "cabin": "HIGH", "meals": '["vegan"]'}


async def test_a_version_that_could_strand_a_value_is_refused(api):
    kept = "enum C { A = 0; B = 1; } C c = 3; message P { string x = 1; } P p = 4;"
    await register(api, "d", f"string a = 1; int64 n = 2; {kept}")
    cases = [
        ("no slot 'a'", f"int64 n = 2; {kept}", {}),
        ("from string to int32", f"int32 a = 1; int64 n = 2; {kept}", {}),
        ("from int64 to int32", f"string a = 1; int32 n = 2; {kept}", {}),
        ("'c' goes", f"string a = 1; int64 n = 2; {kept.replace('B = 1;', '')}", {}),
        ("'p' goes", f"string a = 1; int64 n = 2; {kept.replace(' x ', ' y ')}", {}),
        ("would become", f"string a = 1; {kept}", {"rename": {"n": "a"}}),
        ("no slot 'typo'", f"string a = 1; int64 n = 2; {kept}", {"drop": ["typo"]}),
        ("does not fit", f"string a = 1; int64 n = 2; {kept}", {"defaults": {"n": "many"}}),
    ]
    for cause, fields, migration in cases:
        with refused("INVALID_INPUT", cause):
            await register(api, "d", fields, **migration)
    assert [schema.version for schema in (await api.Sessions.ListSchemas()).schemas] == [1]


async def test_what_is_no_usable_schema_is_refused_with_the_cause(api):
    for content in (b"", b"message Slots {}", descriptor_set("int32 a = 1;")[:-3]):
        with refused("INVALID_INPUT", "FileDescriptorSet"):
            await api.Sessions.RegisterSchema(domain="d", descriptor_set=content)
    with refused("INPUT_TOO_LARGE"):
        await api.Sessions.RegisterSchema(domain="d", descriptor_set=bytes(300_000))
    with refused("INVALID_INPUT", "Other, Slots"):
        await register(api, "d", "int32 a = 1;", "message Other {}")
    with refused("INVALID_INPUT", "oneof"):
        await register(api, "d", "oneof o { int32 a = 1; int32 b = 2; }")
    with refused("INVALID_INPUT", "no earlier version"):
        await register(api, "d", "int32 a = 1;", drop=["a"])


async def test_the_command_registers_a_proto_file_and_changes_and_shows_state(api, tmp_path):
    async def session(*arguments):
        return await cli("session", *arguments, "--address", api.address)

    file, ids = tmp_path / "my trip.proto", ("--user", "ann", "--session", "trip")
    head = '\ufeffsyntax = "proto3";\r\nimport "google/type/date.proto";\r\n'
    file.write_text(head + "message Trip { google.type.Date day = 1; string note = 2; }")
    assert json.loads((await session("register", "travel", file)).stdout)["version"] == 1
    await session("update", *ids, "--domain", "travel", 'day={"year":2027}', "note=a=\x1b[2J")
    file.write_text(head + "message Trip { google.type.Date day = 1; string remark = 2; }")
    await session("register", "travel", file, "--rename", "note=remark")

    shown = (await session("show", *ids)).stdout
    assert json.loads(shown)["slots"] == {"day": '{"year":2027}', "remark": "a=\x1b[2J"}
    assert "\x1b" not in shown

    file.write_text("message Trip { strin note = 2 }")
    failed = await session("register", "travel", file)
    assert failed.returncode == 1 and "trip.proto:1:" in failed.stderr
