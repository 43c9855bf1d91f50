from contextlib import suppress
from dataclasses import replace
from datetime import UTC, datetime

from hypothesis import given
from hypothesis import strategies as st

from memory.errors import NotPossible
from memory.references.records import EditionRecord, ProductRecord
from steward.knowledge import transitions
from steward.knowledge.documents.manifest import Entry
from tests.support.knowledge import entry

NOW = datetime(2027, 3, 10, tzinfo=UTC)
NEW = ProductRecord("default", "ferry")


def deployed(product, version, content=""):
    collection = product.collection_for(version, content, "encoder")
    edition = product.find(collection) or EditionRecord(version, collection, content, "", NOW)
    listing = transitions.Listing((Entry(**entry("docs", "ferry", version)),))
    changed, _ = transitions.deploy({"ferry": product}, listing, [edition], collection, "", NOW)
    return changed[0] if changed else product


def rolled_back(product):
    return transitions.roll_back(product, "", NOW)[0][0]


def test_a_rollback_never_returns_to_the_edition_that_one_left():
    product = deployed(rolled_back(deployed(deployed(deployed(NEW, "1"), "2"), "3")), "4")
    for version in ("2", "1"):
        product = rolled_back(product)
        assert product.find(product.live).version == version


def test_versions_are_offered_highest_first():
    product = NEW
    for version in ("1.10", "2.0", "1.9", "2.0rc1", "v1.10.1"):
        product = deployed(product, version)
    assert [e.version for e in product.retained] == ["2.0", "2.0rc1", "v1.10.1", "1.10", "1.9"]


def test_only_one_product_is_the_default():
    listing = transitions.Listing((Entry(**entry("docs", "ferry", default=True)),))
    products = {"ferry": NEW, "barge": replace(NEW, name="barge", default=True)}
    changed, _ = transitions.deploy(products, listing, [], None, "", NOW)
    assert {product.name: product.default for product in changed} == {"ferry": True, "barge": False}


@given(st.lists(st.tuples(st.sampled_from("12"), st.sampled_from("abcde")) | st.booleans()))
def test_whatever_happens_the_live_edition_is_retained_and_editions_are_bounded(steps):
    product = deployed(NEW, "1")
    for step in steps:
        if step is True:
            with suppress(NotPossible):
                product = rolled_back(product)
        elif step is False:
            [product] = transitions.prune([product], 0, NOW)[0] or [product]
        else:
            product = deployed(product, *step)
        assert product.find(product.live) in product.retained
        assert len(product.ready) <= 2 * transitions.EDITIONS_PER_VERSION


@given(st.sets(st.tuples(st.text(max_size=6), st.text("aA+#_ ./é", min_size=1)), max_size=8))
def test_each_tenants_product_has_a_safe_alias_of_its_own(pairs):
    aliases = {ProductRecord(*pair).alias for pair in pairs}
    assert len(aliases) == len(pairs)
    assert all(alias.isascii() and not set(alias) & set("/ #+*") for alias in aliases)
