"""Crashes, prunes, another encoder, tenants and replicas."""

import asyncio
import os
import shutil
import signal
import subprocess
from contextlib import AsyncExitStack, asynccontextmanager, closing, suppress

import pytest

from memory.backends.qdrant.edge import EdgeStore
from memory.backends.sql.database import Database, sqlite_url
from memory.backends.sql.references import ReferenceRows
from memory.encoding import EncoderPool
from memory.errors import Unavailable
from memory.query import prepare
from memory.references.catalog import Catalog
from memory.references.library import Library
from server.wiring.core import RECORDS_FILE
from server.wiring.knowledge import SCRATCH_FOLDER
from steward.knowledge.reindexing import reindex
from tests.knowledge.handbook import (
    QUESTION,
    audit,
    collections,
    handbook,
    queue_filler,
    served,
    states,
    word,
)
from tests.support.api import refused
from tests.support.knowledge import entry, sync, sync_docs, write_manifest, write_pages
from tests.support.qdrant import simulated_qdrant
from tests.support.servers import eventually, serving, serving_process

BUILDS = f"{SCRATCH_FOLDER}/builds"


def builders(data_dir):
    """The process groups of the builds that use this data folder."""
    listed = subprocess.check_output(["ps", "-Aww", "-o", "pgid=,args="], text=True).splitlines()
    return {int(line.split()[0]) for line in listed if f"{data_dir}/{BUILDS}/" in line}


async def cleared(data_dir):
    async def check():
        left = [*data_dir.glob(f"{BUILDS}/*"), *data_dir.glob("vectors/.scratch/ref_*")]
        return not left and not builders(data_dir)

    await eventually(check)


async def sync_until(api, manifest, step):
    call = api.Knowledge.Sync(manifest=str(manifest))
    while word((await call.read()).progress, "step") != step:
        pass
    return call


@asynccontextmanager
async def library_of(data_dir, encoder):
    """The docs of a server that has stopped."""
    with closing(Database(sqlite_url(data_dir / RECORDS_FILE))) as database:
        catalog, store = Catalog(ReferenceRows(database)), EdgeStore(data_dir / "vectors")
        await catalog.refresh()
        yield Library(catalog, store, encoder.identity)
        await store.close()


@pytest.fixture
def second_version(tmp_path):
    write_pages(tmp_path / "docs", handbook(5) | queue_filler(300))
    return write_manifest(tmp_path, entry("docs", "ferry", "2"))


@pytest.fixture(scope="module")
async def two_versions(tmp_path_factory):
    async with serving(folder := tmp_path_factory.mktemp("data")) as api:
        for version in ("1", "2"):
            await sync_docs(api, handbook(version), "ferry", version)
    return folder


@pytest.fixture
def data_dir(two_versions, tmp_path):
    """A stopped server's folder, with version 2 live and 1 archived."""
    subprocess.run(["cp", "-R", two_versions, tmp_path / "data"], check=True)
    return tmp_path / "data"


@pytest.mark.parametrize("step", ["reading", "indexing"])
async def test_after_kill_9_the_old_version_serves_and_the_next_sync_clears_up(
    tmp_path, second_version, step
):
    data = tmp_path / "data"
    async with serving_process(data) as api:
        await sync_docs(api, handbook(), "ferry", "1")
        await sync_until(api, second_version, step)
        api.process.kill()
    async with serving(data) as api:
        # The build may win the race with the signal, but it is never half live.
        assert await served(api) in ([{"1"}] if step == "reading" else [{"1"}, {"2"}])
        await sync(api, second_version)
        assert await states(api) == [("2", "live"), ("1", "archived")]
        assert len(collections(data)) == 2
        await cleared(data)


async def test_a_git_fetch_that_hangs_ends_with_the_server(tmp_path):
    callers = asyncio.Queue()
    silent = await asyncio.start_server(lambda *ends: callers.put_nowait(ends), "127.0.0.1", 0)
    url = f"http://127.0.0.1:{silent.sockets[0].getsockname()[1]}/knowledge.git"
    async with silent, serving_process(tmp_path) as api, asyncio.timeout(60):
        call = api.Knowledge.Sync(manifest=url)
        reader, writer = await callers.get()
        request = await reader.readline()
        api.process.kill()
        await reader.read()
        writer.close()
        call.cancel()
    assert b"git-upload-pack" in request


async def test_a_build_that_is_cancelled_or_killed_leaves_nothing(api, tmp_path, second_version):
    (await sync_until(api, second_version, "reading")).cancel()
    await cleared(tmp_path / "data")
    call = await sync_until(api, second_version, "reading")
    # A Git command that the build has started has a group of its own, and may end by itself.
    for group in builders(tmp_path / "data"):
        with suppress(ProcessLookupError):
            os.killpg(group, signal.SIGKILL)
    with refused("UNAVAILABLE", "build process ended"):
        while await call.read():
            pass
    await cleared(tmp_path / "data")
    assert await states(api) == []


async def test_a_pruned_edition_stays_readable_for_a_minute(data_dir, clock, encoder):
    async with library_of(data_dir, encoder) as library:
        in_flight = library.products("default")[0].retained[1]
    async with serving(data_dir, clock) as api:
        assert not (await api.Knowledge.Prune()).pruned
        assert [e.version for e in (await api.Knowledge.Prune(keep=0)).pruned] == ["1"]
        with refused("NOT_FOUND", "It has 2"):
            await api.Knowledge.Rollback(product="ferry", version="1")
    async with library_of(data_dir, encoder) as library:
        query = await prepare(QUESTION, EncoderPool(encoder))
        assert (
            "retried 1 times" in (await library.search("default", in_flight, query)).items[0].text
        )
        with pytest.raises(Unavailable):
            await library.search("another tenant", in_flight, query)

    async def deleted():
        return await states(api) == [("2", "live")]

    clock.advance(seconds=61)
    async with serving(data_dir, clock) as api:
        await eventually(deleted)
    assert len(collections(data_dir)) == 1


async def test_a_lost_collection_degrades_the_turn_and_the_next_sync_builds_it_again(data_dir):
    shutil.rmtree(data_dir / "vectors")
    async with serving(data_dir) as api:
        assert (await api.Router.Assemble(user_id="ann", input=QUESTION, product="ferry")).degraded
        with refused("NOT_POSSIBLE", "missing or damaged"):
            await api.Knowledge.Rollback(product="ferry")
        await sync_docs(api, handbook("2"), "ferry", "2")
        assert await served(api) == {"2"}


async def test_reindexing_moves_every_edition_to_the_new_encoder(data_dir, encoder):
    class Halved:
        identity, dimensions = "half of MiniLM", 192

        def encode(self, text, window=128, spare_core=False):
            half = encoder.encode(text, window)[:192]
            return half / (half @ half) ** 0.5

    before = collections(data_dir)
    query = await prepare(QUESTION, EncoderPool(Halved()))
    async with library_of(data_dir, Halved) as library:
        with pytest.raises(Unavailable, match="reindex"):
            await library.search("default", library.products("default")[0].live, query)
        assert [await reindex(library, Halved()) for _ in range(2)] == [8, 0]
        [product] = library.products("default")
        assert product.live == product.retained[0]
        for edition in product.retained:
            found = await library.search("default", edition, query)
            assert f"retried {edition.version} times" in found.items[0].text
    assert len({*collections(data_dir)} - {*before}) == len(collections(data_dir)) == 2


async def test_replicas_ingest_a_version_once_and_follow_each_other(tmp_path, postgres):
    async def both_serve(version):
        return [await served(api) for api in replicas] == [{version}] * 2

    write_pages(tmp_path / "docs", handbook())
    manifest = write_manifest(tmp_path, entry("docs", "ferry", "1"))
    async with AsyncExitStack() as stack:
        qdrant = stack.enter_context(simulated_qdrant())
        stores = {"database_url": postgres.url, "qdrant_url": qdrant.url}
        replicas = [await stack.enter_async_context(serving(tmp_path / n, **stores)) for n in "ab"]
        outcomes = await asyncio.gather(*(sync(api, manifest) for api in replicas))
        assert sorted(word(outcome, "result") for [outcome] in outcomes) == [
            "activated",
            "unchanged",
        ]
        assert await audit(replicas[1]) == [("activated", "1")]
        assert qdrant.routes.count("PUT */points") == 1

        assert (await sync_docs(replicas[0], handbook(5), "ferry", "2")).encoded == 1
        await eventually(lambda: both_serve("2"))
        await replicas[1].Knowledge.Rollback(product="ferry")
        await eventually(lambda: both_serve("1"))
        [alias] = qdrant.local.get_aliases().aliases
        assert (alias.alias_name, alias.collection_name) == (
            "ref_ferry_active",
            outcomes[0][0].collection,
        )


async def test_a_server_starts_and_degrades_while_qdrant_is_frozen_or_down(data_dir):
    async def degraded():
        reply = await api.Router.Assemble(user_id="ann", input=QUESTION, product="ferry")
        return reply.degraded and not reply.envelope.retrieval_context.relevance_filtered_facts

    with simulated_qdrant() as qdrant:
        qdrant.delay = 3
        async with serving(data_dir, qdrant_url=qdrant.url, shutdown_seconds=0) as api:
            assert await degraded()
    async with serving(data_dir, qdrant_url=qdrant.url) as api:
        assert await degraded()
        with refused("UNAVAILABLE", "qdrant_url"):
            await api.Knowledge.Rollback(product="ferry")


async def test_a_data_folder_may_hold_the_users_own_files(tmp_path):
    own = [
        tmp_path / name / "mine/notes.txt" for name in ("builds", "parsed", "scratch", "vectors")
    ]
    for path in own:
        path.parent.mkdir(parents=True)
        path.write_text("mine")
    async with serving(tmp_path) as api:
        await sync_docs(api, handbook(5), "ferry", "1")
        await api.Knowledge.Prune(product="ferry")
    assert [path.read_text() for path in own] == ["mine"] * len(own)
