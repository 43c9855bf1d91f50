from collections import Counter
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from benchmarks.harness import rows
from steward.admission.decisions import Known, Relation
from steward.admission.update_training import shipped_examples
from steward.admission.updates import UPDATES_HEAD, UpdateModel
from steward.heads import load_head


async def current_after(api, user, *texts):
    for text in texts:
        await api.Steward.Admit(user_id=user, input=text)
    return {fact.text for fact in (await api.Memory.ListFacts(user_id=user)).facts}


@pytest.fixture(scope="module")
def relate(encoder, tmp_path_factory):
    model = UpdateModel(load_head(UPDATES_HEAD, tmp_path_factory.mktemp("data"), encoder))
    return lambda old, new: model.relate(
        Known("", old, encoder.encode(old)), new, encoder.encode(new)
    )


def test_few_coexisting_facts_and_most_replaced_ones_are_retired(relate):
    """The pairs are model-labelled. Nothing was trained or tuned on them."""
    pairs = rows(Path(__file__).with_name("pairs.jsonl"))
    taught = {(old, new) for example in shipped_examples() for old, new, _ in example.pairs()}
    assert not taught & {(row["old"], row["new"]) for row in pairs}
    totals, found = Counter(row["relation"] for row in pairs), Counter()
    for row in pairs:
        found[row["relation"], relate(row["old"], row["new"])] += 1
    assert found["coexists", "supersedes"] / totals["coexists"] <= 0.03
    assert found["supersedes", "supersedes"] / totals["supersedes"] >= 0.65
    assert found["duplicate", "duplicate"] / totals["duplicate"] >= 0.4
    assert found["coexists", "duplicate"] == found["supersedes", "duplicate"] == 0


async def test_the_new_fact_is_current_and_the_store_is_never_empty(api):
    for old, new in [
        ("I love Jira", "I hate Jira now"),
        ("I live in Leeds.", "just moved to Cardiff"),
        ("I live in Denver.", "I live in Austin."),
        ("I live in Madrid now.", "I live in Berlin."),
        ("Keep your answers short.", "I want detailed answers from now on"),
    ]:
        assert await current_after(api, old, old, new) == {new}


async def test_near_facts_never_merge(api):
    told = [
        "the API is on port 8080",
        "the admin API is on port 8443",
        "the worker is on port 9090",
        "I like tea",
        "I like coffee",
    ]
    assert await current_after(api, "ann", *told) == {*told}


async def test_a_fact_stays_while_any_part_of_it_holds(api):
    told = ["I live in Lisbon and work at Acme", "I moved to Berlin"]
    assert await current_after(api, "ann", *told) == {*told}


def test_a_place_that_is_no_new_home_replaces_nothing(relate):
    for old, new in [
        ("I live in Porto.", "I live in Portugal."),
        ("I live in Porto.", "I also live in Berlin."),
        ("I do not live in Porto.", "I do not live in Berlin."),
        ("I lived in Porto.", "I lived in Berlin."),
    ]:
        assert relate(old, new) is Relation.COEXISTS, new


def test_a_change_of_another_person_thing_or_use_replaces_nothing(relate):
    for old, new in [
        ("I live in Ghent", "My aunt moved to Bruges"),
        ("The photo service uses MySQL", "We migrated the video service to Postgres"),
        ("I use Perl for reports", "I switched to Ruby for scraping"),
        ("I speak Welsh", "I speak Danish now"),
        ("I speak Welsh and Danish", "I don't speak Danish anymore"),
        ("I live in Ghent", "I might move to Bruges"),
        ("I used to live in Ghent", "I live in Bruges now"),
        ("The limit is > 5", "The limit is < 5"),
        ("The cart calls the ledger", "The ledger calls the cart"),
    ]:
        assert relate(old, new) is Relation.COEXISTS, new


async def test_a_change_replaces_only_its_own_fact_among_many(api):
    told = [
        "I work at a shipyard.",
        "I'm vegetarian.",
        "I drive a Volvo.",
        "My sister lives in Turku.",
        "We use Slack.",
        "I prefer dark mode.",
    ]
    change = "I moved to Tampere last month."
    assert await current_after(api, "ann", "I live in Oulu.", *told, change) == {*told, change}


async def test_a_fact_said_in_other_words_is_kept_once(api):
    told = ["My manager is Priya", "I report to Priya"]
    assert await current_after(api, "ann", *told) == {told[0]}


WORDS = "I we my use not is to from now 8080 Vim Emacs , and moved for a instead of replaced with"
STATEMENTS = st.lists(st.sampled_from(WORDS.split()) | st.text(max_size=3), max_size=9).map(
    " ".join
)


@given(STATEMENTS, STATEMENTS)
def test_any_two_texts_relate_and_none_replaces_itself(relate, old, new):
    assert relate(old, new) in Relation
    assert relate(old, old) is Relation.DUPLICATE
