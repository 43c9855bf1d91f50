from collections import Counter
from pathlib import Path

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from benchmarks.harness import rows
from steward.admission.decisions import Relation
from steward.admission.updates import relate


async def current_after(api, user, *texts):
    for text in texts:
        await api.Steward.Admit(user_id=user, input=text)
    return {fact.text for fact in (await api.Memory.ListFacts(user_id=user)).facts}


def test_few_coexisting_facts_and_most_replaced_ones_are_retired(encoder):
    """The pairs are model-labelled, and the rules were tuned on them."""
    pairs = rows(Path(__file__).with_name("pairs.jsonl"))
    totals, found = Counter(row["relation"] for row in pairs), Counter()
    for row in pairs:
        texts = row["old"], row["new"]
        found[row["relation"], relate(*texts, *map(encoder.encode, texts))] += 1
    assert found["coexists", "supersedes"] / totals["coexists"] <= 0.03
    assert found["supersedes", "supersedes"] / totals["supersedes"] >= 0.8
    assert found["duplicate", "duplicate"] / totals["duplicate"] >= 0.8
    assert found["coexists", "duplicate"] == found["supersedes", "duplicate"] == 0


async def test_the_new_fact_is_current_and_the_store_is_never_empty(api):
    for old, new in [
        ("I love Jira", "I hate Jira now"),
        ("I live in Leeds.", "just moved to Cardiff"),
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


async def test_a_fact_said_in_other_words_is_kept_once(api):
    told = ["My manager is Priya", "I report to Priya"]
    assert await current_after(api, "ann", *told) == {told[0]}


WORDS = "I we my use not is to from now 8080 Vim Emacs , and moved for a instead of replaced with"
STATEMENTS = st.lists(st.sampled_from(WORDS.split()) | st.text(max_size=3), max_size=9).map(
    " ".join
)


@given(STATEMENTS, STATEMENTS)
def test_any_two_texts_relate_and_none_replaces_itself(old, new):
    vector = np.ones(1, np.float32)
    assert relate(old, new, vector, vector) in Relation
    assert relate(old, old, vector, vector) is Relation.DUPLICATE
