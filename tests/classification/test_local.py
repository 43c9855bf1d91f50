import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from memory.query import Query
from memory.verdict import Intent, Mode
from steward.classification.local import LocalModel, local_reading
from steward.classification.training import shipped_examples
from tests.support.steward import classify

TURNS = [
    ("why does my index stop being used once the table grows", "engineering", "lookup"),
    ("webp support?", "engineering", "lookup"),
    ("I raised the limit but it still rejects big files", "engineering", "lookup"),
    ("ERR_POOL_77", "engineering", "lookup"),
    ("What did we settle on for the queue's retention?", "engineering", "recall"),
    ("We run the importer on two spot instances.", "engineering", "inform"),
    ("wrte a pyhton function that flattens nested lists", "implementation", "task"),
    ("Give me some ideas for naming a weather app", "brainstorming", "task"),
    ("Specify the invariants of the seat booking service formally.", "formal_spec", "task"),
    ("Write a poem about a Kubernetes cluster", "casual", "task"),
    ("hey there, hope you're well!", "casual", "chat"),
]


@pytest.fixture(scope="module")
def model(encoder, tmp_path_factory):
    return LocalModel(tmp_path_factory.mktemp("data"), encoder)


async def test_turns_that_it_was_not_trained_on_are_read_rightly(api):
    assert {text for text, _, _ in TURNS}.isdisjoint(e.text for e in shipped_examples())
    for text, mode, intent in TURNS:
        assert await classify(api, text) == (mode, intent, "local"), text


async def test_the_request_is_found_after_a_long_paste(api):
    paste = "def total(rows):\n    return sum(row.price for row in rows)\n" * 5_000
    mode, intent, _ = await classify(api, paste + "Rewrite this function in Rust.")
    assert (mode, intent) == ("implementation", "task")


def test_the_shipped_heads_fit_the_shipped_examples_and_features(model, encoder):
    """Fails when either has changed a lot: run `memory-steward train --shipped`."""
    right = []
    for example in shipped_examples()[::20]:
        query = Query(example.text, example.text, (), encoder.encode(example.text))
        reading = local_reading(*model.rank(query))
        right.append((reading.mode, reading.intent) == (example.mode, example.intent))
    assert np.mean(right) > 0.98


@given(st.text())
def test_any_text_gets_probabilities_likeliest_first(model, encoder, text):
    for ranking in model.rank(Query(text, text, (), encoder.encode(text))):
        shares = [share for _, share in ranking]
        assert shares == sorted(shares, reverse=True)
        assert sum(shares) == pytest.approx(1, abs=1e-4)


@pytest.mark.parametrize(("likeliest", "share"), [(Mode.IMPLEMENTATION, 0.45), (Mode.CASUAL, 0.35)])
def test_unsure_means_engineering(likeliest, share):
    reading = local_reading(((likeliest, share), (Mode.ENGINEERING, 0.2)), ((Intent.TASK, 1.0),))
    assert (reading.mode, reading.confidence) == (Mode.ENGINEERING, 0.2)
