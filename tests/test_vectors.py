"""One contract for every vector store. Set QDRANT_TEST_URL to hold a real server to it too."""

import os
import secrets

import numpy as np
import pytest

from memory.backends.qdrant.edge import EdgeStore
from memory.backends.qdrant.remote import RemoteStore
from memory.errors import InvalidFile, Unavailable
from memory.fusion import rarity
from memory.vectors import Point, Where
from tests.support.qdrant import simulated_qdrant

REAL_URL = os.environ.get("QDRANT_TEST_URL")


def unit(seed, dimensions=16):
    vector = np.random.default_rng(seed).normal(size=dimensions).astype(np.float32)
    return vector / np.linalg.norm(vector)


def passages(count):
    return [
        Point(n, unit(n), {"text": f"\0 {n} 東京"}, {7: 1.0, 100 + n: 2.0}) for n in range(count)
    ]


@pytest.fixture
def name():
    return f"test_{secrets.token_hex(6)}"


@pytest.fixture(params=["edge", "local mode", *(["server"] if REAL_URL else [])])
async def store(request, tmp_path, name):
    with simulated_qdrant() as simulated:
        url = REAL_URL if request.param == "server" else simulated.url
        store = EdgeStore(tmp_path) if request.param == "edge" else RemoteStore(url, deadline=30)
        yield store
        for collection in await store.collections():
            if collection.startswith(name):
                await store.drop(collection)
        await store.close()


async def test_filters_hold_in_search_count_and_delete(store, name):
    await store.ensure(name, 16, ["owner"], ["expires"])
    rows = [("ann", 1.8e9), ("ann", 1.8e9 + 1), ("ann:*", 1.8e9 + 1), ("bo", 1.8e9 + 2)]
    await store.upsert(
        name, [Point(n, unit(n), {"owner": o, "expires": e}) for n, (o, e) in enumerate(rows)]
    )
    fresh = Where({"owner": "ann"}, at_least={"expires": 1.8e9 + 1})
    assert [hit.id for hit in await store.nearest(name, unit(0), 5, fresh)] == [1]
    best = (await store.nearest(name, unit(3), 2))[0]
    assert (best.id, best.payload["owner"], best.score) == (3, "bo", pytest.approx(1, abs=1e-5))

    await store.delete(name, Where(below={"expires": 1.8e9 + 1}))
    assert await store.count(name) == 3
    await store.delete(name, Where({"owner": "ann"}))
    assert {hit.id for hit in await store.nearest(name, unit(0), 5)} == {2, 3}


async def test_an_open_collection_is_kept_until_its_dimensions_change(store, name):
    await store.ensure(name, 16, ["owner"])
    for owner in ("ann", "bo"):
        await store.upsert(name, [Point(2**63 - 1, unit(1), {"owner": owner})])
    await store.ensure(name, 16, ["owner"])
    assert [hit.payload for hit in await store.nearest(name, unit(1), 5)] == [{"owner": "bo"}]
    await store.ensure(name, 8)
    assert await store.count(name) == 0
    await store.upsert(name, [Point(1, unit(1, 8), {})])


async def test_a_sealed_collection_gives_back_what_was_written(store, name):
    store.workshop.write(name, passages(400))
    store.workshop.write(name, points := passages(300))
    dense, sparse = await store.candidates(name, unit(5), {109: 1.5, 999_999: 1.0}, 3)
    assert (dense[0][0], len(dense)) == (5, 3)
    assert sparse == [(9, pytest.approx(1.5 * 2.0 * rarity(300, 1)))]
    assert (await store.candidates(name, unit(5), {}, 3))[1] == []
    assert await store.fetch(name, [4, 4_000]) == {4: points[4].payload}
    for read, written in zip(store.workshop.read(name), points, strict=True):
        assert (read.id, read.payload, read.weights) == (
            written.id,
            written.payload,
            written.weights,
        )
        assert (read.vector == written.vector).all()


async def test_an_alias_moves_in_one_step_and_goes_with_its_collection(store, name):
    alias = f"{name}_active"
    for size in (1, 2):
        store.workshop.write(f"{name}_{size}", passages(size))
        await store.set_alias(alias, f"{name}_{size}")
        assert await store.count(alias) == size
    await store.set_alias(alias, None)
    await store.set_alias(alias, None)
    await store.set_alias(alias, f"{name}_1")
    await store.drop(f"{name}_1")
    await store.drop(f"{name}_1")
    assert alias not in await store.aliases()
    assert {found for found in await store.collections() if name in found} == {f"{name}_2"}


async def test_a_missing_collection_is_unavailable(store, name):
    with pytest.raises(Unavailable):
        await store.candidates(name, unit(1), {}, 3)
    with pytest.raises(Unavailable):
        list(store.workshop.read(name))


async def test_edge_keeps_points_and_aliases_across_a_restart_and_replaces_a_damaged_cache(
    tmp_path,
):
    store = EdgeStore(tmp_path)
    store.workshop.write("docs", passages(3))
    await store.set_alias("active", "docs")
    for name in ("cache", "damaged"):
        await store.ensure(name, 16)
        await store.upsert(name, [Point(1, unit(1), {})])
    await store.close()
    for state in (tmp_path / "damaged").rglob("*.json"):
        state.write_text("{")

    store = EdgeStore(tmp_path)
    for name in ("cache", "damaged"):
        await store.ensure(name, 16)
    assert [await store.count(name) for name in ("active", "cache", "damaged")] == [3, 1, 0]
    await store.close()


async def test_edge_finds_the_exact_best_in_a_quantised_shard(tmp_path):
    store = EdgeStore(tmp_path)
    store.workshop.write("docs", points := passages(2_500))
    cosines = np.stack([point.vector for point in points]) @ unit(9_999)
    dense, _ = await store.candidates("docs", unit(9_999), {}, 20)
    assert dense[:5] == [(n, pytest.approx(cosines[n], abs=1e-5)) for n in np.argsort(-cosines)[:5]]
    await store.close()


async def test_a_server_that_is_slow_or_gone_is_unavailable():
    with simulated_qdrant() as simulated:
        store = RemoteStore(simulated.url, deadline=0.05)
        simulated.delay = 0.5
        with pytest.raises(Unavailable, match="in time"):
            await store.collections()
    with pytest.raises(Unavailable, match="qdrant_url"):
        await store.drop("docs")
    await store.close()


def test_a_url_without_a_scheme_is_refused():
    with pytest.raises(InvalidFile, match="qdrant_url"):
        RemoteStore("qdrant:6333")
