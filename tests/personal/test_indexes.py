"""Invariants of the indexes and the ledger, and the reading of dates."""

from dataclasses import replace
from datetime import UTC, date, datetime, timedelta
from functools import cache

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from memory import lexical
from memory.backends.encoder import load_encoder
from memory.encoding import EncoderSettings
from memory.personal.corpus import Changes
from memory.personal.fact_index import FactIndex
from memory.personal.facts import Fact, Statement
from memory.personal.features import features_of
from memory.personal.periods import named_periods
from memory.personal.relevance import Standard
from memory.personal.turn_index import TurnIndex
from memory.personal.turns import SHOWN_CHARACTERS, Turn
from memory.query import Query
from steward.keeping.ledger import Ledger

NOW = datetime(2027, 3, 10, tzinfo=UTC)
STANDARD = Standard(0.3, legible=True)
TEXTS = ["the red kiln", "kiln kiln glaze", "glaze recipes", "a red bicycle", "🙂", "東京の窯"]

texts = st.sampled_from(TEXTS)


@cache
def query(text):
    vector = load_encoder(EncoderSettings()).encode(text)
    return Query(text, text, tuple(lexical.terms(text)), vector)


def features(text):
    return features_of(query(text).vector, text)


def built_both_ways(empty, batches, entry):
    """Updated batch by batch, and loaded whole. Each write is a place and what to put there."""
    warm, rows = empty, {}
    for batch in batches:
        changed = {}
        for place, text, *rest in batch:
            serial = min(place, len(rows))
            rows[serial] = changed[serial] = (serial, entry(serial, text, *rest), features(text))
        warm = warm.updated(Changes(1, len(rows), [changed[serial] for serial in sorted(changed)]))
    return warm, empty.updated(Changes(1, len(rows), list(rows.values())))


writes = st.tuples(st.integers(0, 12), texts, st.integers(0, 3), st.integers(0, 3))
histories = st.lists(st.lists(writes, max_size=4), min_size=1, max_size=6)


@given(histories, texts)
def test_turns_rank_the_same_warm_and_cold(batches, asked):
    def turn(serial, text, session, age):
        return Turn(f"s{session}", f"t{serial}", text, "", NOW - timedelta(age))

    warm, cold = built_both_ways(TurnIndex(), batches, turn)
    question = query(f"{asked} yesterday"), NOW.date(), STANDARD, 4, True
    assert warm.rank(*question) == cold.rank(*question)
    assert (warm.corpus.entries, warm.size) == (cold.corpus.entries, cold.size)


@given(histories, texts)
def test_facts_rank_the_same_warm_and_cold_even_with_broken_links(batches, asked):
    def fact(serial, text, successor, age):
        said = Statement(text, NOW - timedelta(age), "s", f"t{age}")
        return Fact(
            f"f{serial}", "fact", False, (said,), features(text), f"f{successor}" * (age % 2)
        )

    warm, cold = built_both_ways(FactIndex(), batches, fact)
    assert warm.closest(query(asked), STANDARD, 4) == cold.closest(query(asked), STANDARD, 4)
    assert warm.current == cold.current
    assert all(warm.stated_in(("s", f"t{n}")) == cold.stated_in(("s", f"t{n}")) for n in range(4))


@given(st.lists(texts, min_size=1, max_size=6), st.lists(st.integers(0, 5)))
def test_withdrawing_versions_leaves_the_latest_other_one_current(encoder, versions, withdrawn):
    ledger, previous = Ledger({}), None
    for number, text in enumerate(versions):
        fact = ledger.add(Statement(text, NOW, "s", str(number)), "fact", False, features(text))
        if previous:
            ledger.retire(previous, fact.id)
        previous = fact
    for number in map(str, withdrawn):
        ledger.withdraw(lambda said, number=number: said.turn_id == number, encoder)
    left = [str(number) for number in range(len(versions)) if number not in withdrawn]
    assert [fact.latest.turn_id for fact in ledger] == left
    assert [fact.latest.turn_id for fact in ledger if not fact.replaced_by] == left[-1:]


def test_erasing_ends_on_facts_that_replace_each_other():
    first = Fact("a", "fact", False, (Statement("x", NOW),), features(TEXTS[0]), "b")
    ledger = Ledger({"a": first, "b": replace(first, id="b", replaced_by="a")})
    ledger.erase("a")
    assert list(ledger) == []


@pytest.mark.parametrize(
    ("words", "first", "last"),
    [
        ("yesterday", "2027-03-09", "2027-03-09"),
        ("LAST WEEK", "2027-03-01", "2027-03-07"),
        ("last weekend", "2027-03-06", "2027-03-07"),
        ("on Wednesday", "2027-03-03", "2027-03-03"),
        ("last month", "2027-02-01", "2027-02-28"),
        ("two days ago", "2027-03-08", "2027-03-08"),
        ("in the past 3 days", "2027-03-07", "2027-03-10"),
        ("in May", "2026-05-01", "2026-05-31"),
        ("last March", "2026-03-01", "2026-03-31"),
        ("in Dec 2025", "2025-12-01", "2025-12-31"),
        ("on 3rd June, 2024", "2024-06-03", "2024-06-03"),
        ("on June 3, 2024", "2024-06-03", "2024-06-03"),
        ("on 2026-11-30", "2026-11-30", "2026-11-30"),
        ("in 2025", "2025-01-01", "2025-12-31"),
    ],
)
def test_dates_are_read_as_people_write_them(words, first, last):
    [period], _ = named_periods(f"What did I say {words}?", NOW.date(), range(2026, 2027))
    assert [date.fromordinal(day).isoformat() for day in period] == [first, last]


@pytest.mark.parametrize("text", ["May I ask Jan?", "on 31 February", "port 2025", "2026-13-45"])
def test_other_words_and_numbers_name_no_date(text):
    assert named_periods(text, NOW.date(), range(2026, 2027))[0] == []


@settings(max_examples=60)
@given(st.text(), st.integers(1, 400), st.text(min_size=1, max_size=5))
def test_any_text_is_shown_within_bounds_and_verbatim(text, repeats, term):
    shown = Turn("s", "t", text * repeats, "", NOW).shown([term])
    assert len(shown) <= SHOWN_CHARACTERS + 8
    assert shown.removeprefix("[…] ").removesuffix(" […]") in text * repeats
