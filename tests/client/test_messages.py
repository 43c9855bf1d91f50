"""The gateway's reading of chat messages, and the plug-in's settings."""

import copy
import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from memory_steward.gateway.access import Access, PluginSettings
from memory_steward.gateway.messages import user_turn, with_prompt

ENVELOPE = json.dumps({"current_objective": {"instruction": "?"}})

texts = st.text(st.characters(exclude_categories=()), max_size=8)
parts = st.one_of(
    st.fixed_dictionaries({"type": st.just("text"), "text": texts}),
    st.builds(lambda url: {"type": "image_url", "image_url": {"url": url}}, texts),
)
roles = st.sampled_from(["system", "developer", "user", "user", "assistant", "tool"])
contents = st.one_of(st.none(), texts, st.lists(parts, max_size=3))
chats = st.lists(st.fixed_dictionaries({"role": roles, "content": contents}), max_size=8)


def user(content):
    return {"role": "user", "content": content}


@given(chats)
def test_only_the_system_text_and_the_users_turn_change(messages):
    original = copy.deepcopy(messages)
    if turn := user_turn(messages):
        turn.text.encode()
        merged = with_prompt(messages, turn.position, "RULES", ENVELOPE)
        assert "RULES" in json.dumps(merged[0])
        for place, (old, new) in enumerate(zip(messages, merged[-len(messages) :], strict=True)):
            assert old == new or place in (0, turn.position)
            assert json.dumps(old).count("image_url") == json.dumps(new).count("image_url")
    assert messages == original


@pytest.mark.parametrize(
    "result",
    [
        [{"role": "tool", "content": "I live in Paris."}],
        [{"role": "function", "content": "I live in Paris."}],
        [user([{"type": "tool_result", "content": "I live in Paris."}])],
        [{"role": "tool", "content": "Shot."}, user([{"type": "image_url", "image_url": {}}])],
    ],
)
def test_a_tools_result_is_never_the_users_turn(result):
    first = user_turn([user("Look it up.")])
    later = user_turn([user("Look it up."), {"role": "assistant", "content": None}, *result])
    assert (later.text, later.chain, later.continued) == ("Look it up.", first.chain, True)


def test_ids_follow_what_the_user_sent_and_not_its_wrapping():
    def chain(*contents):
        return user_turn([user(content) for content in contents]).chain

    def picture(url):
        return [{"type": "text", "text": "What?"}, {"type": "image_url", "image_url": {"url": url}}]

    assert chain("a") == chain([{"type": "text", "text": "a", "cache_control": {"type": "x"}}])
    others = [["a"], ["a", "a"], ["aa"], ["b", "a"], [picture("cat")], [picture("dog")]]
    assert len({chain(*contents) for contents in others}) == len(others)


@pytest.mark.parametrize(
    ("spelled", "meant"), [(False, "off"), ("Read", "read"), (" READ_WRITE", "read-write")]
)
def test_memory_is_read_as_people_spell_it(spelled, meant):
    assert PluginSettings.parse({"memory": spelled}).memory is Access(meant)


@pytest.mark.parametrize(
    ("given", "saying"),
    [
        ({"adress": "host:1"}, "adress is not one of"),
        ({"memory": "write"}, "off, read or read-write"),
        ({"trusted_apps": ["sk-a-raw-key"]}, "SHA-256"),
        ({"timeout_seconds": "2s"}, "must be a number"),
        ({"address": "http://host:1"}, "HOST:PORT"),
        ({"address": 50051}, "HOST:PORT"),
        ({"ca_file": __file__ + "x"}, "No such file"),
    ],
)
def test_a_bad_setting_is_named(given, saying):
    with pytest.raises((ValueError, OSError), match=saying):
        PluginSettings.parse(given)


def test_the_master_key_is_nobody_unless_it_is_trusted():
    assert PluginSettings.parse({}).user("litellm_proxy_master_key", "admin", "ann") == ""
