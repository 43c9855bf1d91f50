from hypothesis import given
from hypothesis import strategies as st

from steward.knowledge.documents.chunking import chunks_of
from steward.knowledge.documents.formats.markdown import outline_of

SENTENCE = "The pool keeps idle connections open for a while. "


def chunks(text):
    return list(chunks_of("page.md", outline_of(text)))


def test_chunks_follow_headings():
    page = (
        "# Guide\n\n## Install\n\nRun it.\n\n### On [Linux](l.md) {#l}\n\nUse apt.\n\nUse\n---\nGo."
    )
    assert [(chunk.headings, chunk.text) for chunk in chunks(page)] == [
        (("Guide", "Install"), "# Guide\n\n## Install\n\nRun it."),
        (("Guide", "Install", "On Linux"), "### On [Linux](l.md) {#l}\n\nUse apt."),
        (("Guide", "Use"), "Use\n---\nGo."),
    ]


def test_code_stays_whole_with_the_sentence_that_introduces_it():
    code = "```python\n" + "# not a heading\nclient.get(url)\n\n" * 60 + "```"
    found = chunks(f"# Pool\n\n{SENTENCE * 17}\n\nCall it like this:\n\n{code}\n\n{SENTENCE * 9}")
    assert sum(f"Call it like this:\n\n{code}" in chunk.text for chunk in found) == 1
    assert {chunk.headings for chunk in found} == {("Pool",)}


def test_long_prose_is_cut_between_sentences_to_fit_the_window():
    found = chunks("# Pool\n\n" + SENTENCE * 200)
    assert len(found) > 5
    assert all(chunk.text.endswith("while.") and len(chunk.text.split()) < 220 for chunk in found)


def test_text_without_spaces_is_cut_too():
    found = chunks("连接池会保留空闲连接。" * 200)
    assert all(len(chunk.text) < 256 and chunk.text.endswith("。") for chunk in found)


def test_code_that_no_budget_could_hold_is_cut_between_lines():
    lines = [f"setting_{number} = {number}" for number in range(2000)]
    found = chunks("\n".join(["```", *lines, "```"]))
    assert [line for chunk in found for line in chunk.text.split("\n")][1:-1] == lines
    assert max(len(chunk.text) for chunk in found) < 6000


PIECES = ["# T\n", "## U\n", "\n", "\n\n", "```\n", "- ", "> ", "    ", "|a|b|\n|-|-|\n", "===\n"]
WORDS = ["word ", "x" * 900, SENTENCE * 15, "水" * 300, "\u2028", "\x0c", "[a]: b\n"]


@given(st.lists(st.sampled_from(PIECES + WORDS), max_size=30).map("".join))
def test_chunks_are_verbatim_in_order_and_lose_no_word(page):
    position, found = 0, chunks(page)
    for chunk in found:
        position = page.index(chunk.text, position) + len(chunk.text)
        assert chunk.text.strip() and len(chunk.text) < 10_000
    kept = "".join(chunk.text for chunk in found)
    assert list(filter(str.isalnum, kept)) == list(filter(str.isalnum, page))
