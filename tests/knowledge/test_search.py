import random

import pytest
from hypothesis import given
from hypothesis import strategies as st

from memory.encoding import PASSAGE_WINDOW
from memory.references.ranking import CANDIDATES, ranked
from steward.knowledge.encoding import passage_vector
from tests.knowledge.handbook import QUESTION, handbook, queue_filler
from tests.support.knowledge import references, sync_docs
from tests.support.servers import ROOT, serving

ODD = 'The marker <|endoftext|> and "}]} stay text in a payload.'
OTHER_SCRIPTS = {
    "ja.md": "# 設定\n\n接続のタイムアウトは三十秒です。",
    "zh.md": "# 日志\n\n日志文件每天午夜轮换一次。",
    "th.md": "# คิว\n\nข้อความจะหมดอายุหลังจากเจ็ดวัน",
}


@pytest.fixture(scope="module")
async def ferry(tmp_path_factory):
    pages = handbook() | OTHER_SCRIPTS | queue_filler(120) | {"odd.md": ODD, "copy.md": ODD}
    async with serving(tmp_path_factory.mktemp("data")) as api:
        await sync_docs(api, pages, "ferry", "1.10")
        yield api


async def test_the_answer_comes_first_with_its_code_whole_and_its_source(ferry):
    best, *_ = await references(ferry, QUESTION, product="ferry")
    assert "retried 3 times" in best.text
    assert "```toml\n[delivery]\n\nretries = 3\n```" in best.text
    assert best.source.startswith("ferry 1.10, delivery.md")


@pytest.mark.parametrize(
    "text", ["good morning!", "can you help me?", "How do I prune an apple tree?", "?", "the"]
)
async def test_small_talk_and_unrelated_questions_get_nothing(ferry, text):
    assert await references(ferry, text, product="ferry") == []


@pytest.mark.parametrize(
    ("text", "page"),
    [
        ("ERR_CONN_42", "guide/security.md"),
        ("Since lunch the nightly invoice export dies with ERR_CONN_42, why?", "guide/security.md"),
        ("タイムアウトは何秒ですか", "ja.md"),
        ("日志多久轮换", "zh.md"),
        ("ข้อความหมดอายุเมื่อไร", "th.md"),
    ],
)
async def test_identifiers_and_unspaced_scripts_are_found(ferry, text, page):
    best, *_ = await references(ferry, text, product="ferry")
    assert page in best.source


async def test_a_page_on_another_subject_does_not_ride_along_behind_the_answer(ferry):
    await sync_docs(ferry, ROOT / "server/demo/samples/ferry-2.1", "jobs")
    found = await references(ferry, "How do I retry a failed job?", product="jobs")
    assert found and all("retries.md" in entry.source for entry in found)


def test_a_long_listing_does_not_drown_the_sentence_that_explains_it(encoder):
    listing = "\n".join(f"row_{n} = grid.cell({n}, {n + 1}).width * scale" for n in range(40))
    passage = f"Layout\nThis stops tall tables from splitting across pages.\n```\n{listing}\n```"
    question = encoder.encode("keep a table on one page")
    whole = encoder.encode(passage, PASSAGE_WINDOW)
    assert passage_vector(encoder, passage) @ question > whole @ question + 0.05


@given(st.lists(st.sampled_from(["```", "~~~", "\n", "a", "](", ")", "# ", " "])).map("".join))
def test_any_markup_gives_a_unit_vector(encoder, text):
    vector = passage_vector(encoder, text)
    assert vector @ vector == pytest.approx(1, abs=1e-4)


async def test_a_question_after_a_long_paste_is_answered(ferry):
    paste = "\n".join(f"worker {n} delivery failed" for n in range(20_000))
    found = await references(ferry, f"{paste}\n{QUESTION}", product="ferry")
    assert any("retried 3 times" in entry.text for entry in found)


async def test_odd_text_is_verbatim_and_a_repeated_passage_is_sent_once(ferry):
    found = await references(ferry, "Does the endoftext marker stay text?", product="ferry")
    assert [entry.text for entry in found].count(ODD) == 1


async def test_a_broad_question_gets_many_passages_in_the_same_order_every_time(ferry):
    text = "How does a consumer commit its offset in a partition?"
    first, *later = [await references(ferry, text, product="ferry") for _ in range(10)]
    assert len(first) >= 15
    assert later == [first] * 9


@given(st.lists(st.tuples(st.integers(0, 8), st.integers(0, 4)), max_size=90), st.integers())
def test_the_ranking_does_not_depend_on_how_a_store_breaks_ties(scores, seed):
    def ranking(chance):
        points = list(enumerate([(9, 1), *scores]))
        chance.shuffle(points)
        dense = [(point, cosine / 10) for point, (cosine, _) in points]
        lexical = [(point, float(words)) for point, (_, words) in points if words]
        legs = (sorted(leg, key=lambda hit: -hit[1])[:CANDIDATES] for leg in (dense, lexical))
        return ranked(*legs, terms=3, chunks=len(points), least=0.3)

    assert ranking(random.Random(seed)) == ranking(random.Random(0)) != []
