from importlib.util import find_spec

import pytest

from tests.support.anticipation import RECALL, assemble, reranked
from tests.support.memory import facts, record
from tests.support.servers import serving


@pytest.mark.skipif(not find_spec("sentence_transformers"), reason="needs that extra")
async def test_the_example_source_finds_the_relevant_turn_for_a_prefetch(tmp_path):
    async with reranked(tmp_path, serving) as api:
        await record(api, "Can we run the database migration on Sunday?", output="Yes, agreed.")
        await record(api, "What is a good recipe for pancakes?", output="Flour, milk and eggs.")
        await facts(api)
        assert (await api.Router.Prefetch(user_id="ann", session_id="s2", input=RECALL)).started
        found = await api.Memory.Search(user_id="ann", session_id="s2", query=RECALL)
        [best] = [hit.text for hit in found.hits if hit.source.startswith("reranker")]
        assert "migration on Sunday" in best
        assert "prefetched" in (await assemble(api, RECALL, session_id="s2")).trace.reused[0]
