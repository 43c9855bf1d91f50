import json
from contextlib import suppress

import pytest
from hypothesis import given
from hypothesis import strategies as st

from memory.errors import InputTooLarge, InvalidFile, InvalidInput
from steward.knowledge.documents.manifest import Entry, Probe, parse_manifest

GOOD = {"product": "tide", "version": "1.0", "status": "active", "source_url": "docs"}
WRITTEN = """\
- product: Terraform
  version: 1.10
  status: Active
  source_url: docs
  aliases: Terraform-Core
  default: yes
  exclude:
  probes:
    - How do I import a resource?
    - question: What is a plan?
      expect: execution plan
"""


def parse(*entries):
    return parse_manifest(json.dumps(entries).encode())


def test_a_version_stays_as_written_and_names_are_folded():
    (entry,) = parse_manifest(WRITTEN.encode())
    assert (entry.product, entry.version, entry.status) == ("terraform", "1.10", "active")
    assert (entry.aliases, entry.default, entry.exclude) == (("terraform-core",), True, ())
    assert entry.probes == (
        Probe(question="How do I import a resource?"),
        Probe(question="What is a plan?", expect="execution plan"),
    )


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_manifest_saved_on_windows_reads_the_same(encoding):
    saved = WRITTEN.replace("\n", "\r\n").encode(encoding)
    assert parse_manifest(saved) == parse_manifest(WRITTEN.encode())


@pytest.mark.parametrize(
    ("field", "value"),
    [
        ("version", None),
        ("version", ["1"]),
        ("version", "../1"),
        ("status", "live"),
        ("source_url", " "),
        ("source_url", "docs\0"),
        ("source_url", "https://github.com/example/reef/tree/v1/docs"),
        ("sorce_url", "docs"),
        ("ref", "--upload-pack=x"),
        ("ref", "main:other"),
        ("path", "docs/../.."),
        ("default", "perhaps"),
        ("include", ["*a*a*a*a*a*a*b"]),
        ("probes", [{"expect": "x"}]),
    ],
)
def test_a_malformed_entry_is_named_with_its_field(field, value):
    with pytest.raises(InvalidFile, match=rf"knowledge.yaml, entry 2 \(reef\): {field}"):
        parse(GOOD, {**GOOD, "product": "reef", field: value})


@pytest.mark.parametrize(
    ("second", "complaint"),
    [
        ({"product": "Tide", "version": "v1.0", "status": "archived"}, "version: entry 1"),
        ({"product": "ＴIDE.", "version": "2.0"}, "status: entry 1 is already the active"),
        ({"product": "tide_core"}, "product: 'tide_core' already names the product 'tide'"),
        ({"product": "reef", "aliases": ["Tide"]}, "aliases: 'tide' already names"),
        ({"product": "reef", "default": True}, "default: entry 1"),
    ],
)
def test_entries_that_contradict_each_other_are_refused(second, complaint):
    with pytest.raises(InvalidFile, match=f"entry 2 .*{complaint}"):
        parse({**GOOD, "aliases": ["tide-core"], "default": True}, {**GOOD, **second})


@pytest.mark.parametrize("content", [b"", b"product: tide", b"just text"])
def test_a_manifest_must_be_a_list(content):
    with pytest.raises(InvalidFile, match="must be a list of entries"):
        parse_manifest(content)


def test_too_many_entries_are_refused():
    with pytest.raises(InputTooLarge, match="500 entries"):
        parse(*[GOOD] * 501)


ANYTHING = st.recursive(
    st.none() | st.text(max_size=12),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(st.text(max_size=3), inner),
    max_leaves=3,
)


@given(st.sampled_from(list(Entry.model_fields)), ANYTHING)
def test_any_value_gives_an_entry_or_a_clear_error(field, value):
    with suppress(InvalidInput):
        (entry,) = parse({**GOOD, field: value})
        assert entry.product.isprintable() and entry.version.isprintable()
