import pytest
from hypothesis import given
from hypothesis import strategies as st

from memory.guards import cache_signature, leans_on_context, prefetch_signature, wording_signature

SIGNATURES = (wording_signature, cache_signature, prefetch_signature)


@pytest.mark.parametrize(
    ("first", "second"),
    [
        ("enable the cache", "disable the cache"),
        ("is the call safe to retry", "is the call unsafe to retry"),
        ("it should log the body", "it shouldn't log the body"),
        ("keep three replicas", "keep five replicas"),
        ("why is x < y here", "why is x > y here"),
        ("what is ERR_CONN_42", "what is ERR_CONN_43"),
        ("打开重试", "关闭重试"),
    ],
)
def test_every_signature_tells_these_apart(first, second):
    assert all(signature(first) != signature(second) for signature in SIGNATURES)


@pytest.mark.parametrize(
    ("first", "second"),
    [
        ("who owns the billing service", "who owns the search service"),
        ("who owns the billing service", "who owned the billing service"),
        ("migrate from mysql to postgres", "migrate from postgres to mysql"),
    ],
)
def test_prefetch_also_needs_the_content_words_and_the_tense(first, second):
    assert prefetch_signature(first) != prefetch_signature(second)


def test_prefetch_allows_other_filler():
    assert prefetch_signature("Who owns the billing service?") == prefetch_signature(
        "ok so who owns billing service please"
    )


@given(st.lists(st.text("abcdefghijklmnop", min_size=1, max_size=8), min_size=1, max_size=10))
def test_case_spacing_and_a_full_stop_change_no_signature(words):
    for signature in SIGNATURES:
        assert signature(" ".join(words)) == signature("  ".join(words).upper() + ".")


@given(st.text(), st.sampled_from([1, 50, 5_000]))
def test_any_text_gives_a_hash(text, times):
    assert all(len(bytes.fromhex(signature(text * times))) == 16 for signature in SIGNATURES)
    assert isinstance(leans_on_context(text * times), bool)


@pytest.mark.parametrize(
    "text",
    ["yes, do it", "Go ahead!", "the second one", "why?", "fix it", "", "[1, 2]", "Tool result: 4"],
)
def test_follow_ups_and_tool_results_lean_on_context(text):
    assert leans_on_context(text)


@pytest.mark.parametrize(
    "text", ["What is a mutex?", "good morning", "write a haiku", '{"a": 1} why is this invalid?']
)
def test_a_turn_with_a_subject_stands_alone(text):
    assert not leans_on_context(text)
