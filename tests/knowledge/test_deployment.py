import asyncio
import json
import os
import subprocess

from memory.backends.sql.keys import KeyRows
from server.security.keys import Keyring, Role
from tests.knowledge.handbook import (
    QUESTION,
    audit,
    collections,
    filler,
    handbook,
    queue_filler,
    served,
    states,
    word,
)
from tests.support.api import Api, refused
from tests.support.knowledge import entry, references, sync, sync_docs, write_manifest, write_pages
from tests.support.servers import ROOT, cli, eventually, serving


def aliases(tmp_path):
    return json.loads((tmp_path / "data/vectors/aliases.json").read_text())


async def test_turns_see_one_whole_version_across_a_switch_and_a_rollback(api, tmp_path):
    old = await sync_docs(api, handbook(3), "ferry", "1.0")

    async def switch_and_return():
        new = await sync_docs(api, handbook(5), "ferry", "2.0")
        assert (new.chunks, new.encoded) == (old.chunks, 1)
        assert aliases(tmp_path) == {"ref_ferry_active": new.collection}
        await asyncio.sleep(0.1)
        assert await served(api) == {"2.0"}
        assert await served(api, f"In ferry 1.0: {QUESTION}") == {"1.0"}
        await api.Knowledge.Rollback(product="Ferry")

    switching, seen = asyncio.create_task(switch_and_return()), set()
    while not switching.done():
        seen.add(frozenset(await served(api)))
    await switching
    assert seen == {frozenset({"1.0"}), frozenset({"2.0"})}
    assert await served(api) == {"1.0"}
    assert aliases(tmp_path) == {"ref_ferry_active": old.collection}
    assert await audit(api) == [
        ("activated", "1.0"),
        ("archived", "1.0"),
        ("activated", "2.0"),
        ("rolled_back", "1.0"),
    ]


async def test_a_rollback_holds_across_a_restart_until_the_products_entries_change(tmp_path):
    docs = write_pages(tmp_path / "docs", handbook(3))
    async with serving(tmp_path / "data") as api:
        await sync(api, write_manifest(tmp_path, entry("docs", "ferry", "1")))
        with refused("NOT_POSSIBLE", "no earlier edition"):
            await api.Knowledge.Rollback(product="ferry")
        write_pages(docs, handbook(5))
        both = [entry("docs", "ferry", "1", status="archived"), entry("docs", "ferry", "2")]
        await sync(api, manifest := write_manifest(tmp_path, *both))
        await api.Knowledge.Rollback(product="ferry")
    async with serving(tmp_path / "data") as api:
        assert [word(outcome, "result") for outcome in await sync(api, manifest)] == ["held"]
        # The archived version kept its own text, though its folder now holds the next one's.
        assert "retried 3 times" in (await references(api, QUESTION, product="ferry"))[0].text
        await sync(api, write_manifest(tmp_path, entry("docs", "ferry", "2.1")))
        assert await served(api) == {"2.1"}


async def test_a_failed_check_says_why_and_leaves_the_live_version_and_no_remains(api, tmp_path):
    good = handbook() | queue_filler(30)
    live = await sync_docs(api, good, "ferry", "1")
    cooking = "butter flour sugar oven whisk bake pastry lemon cream simmer garlic onion"
    stamped = "The page could not be found on this server, so please go back and try again. " * 5
    probe = {"question": QUESTION, "expect": "retried 9 times"}
    for saying, pages, fields in [
        ("no text", {"empty.md": " \n"}, {}),
        ("chunk count falls", handbook(), {}),
        ("duplicates", {f"{n}.md": stamped for n in range(30)}, {}),
        ("collapsed", {f"{n}.md": stamped + " " * n + "Sorry." for n in range(30)}, {}),
        ("drifted", filler(cooking, 30), {}),
        ("retried 9 times", good, {"probes": [probe]}),
    ]:
        with refused("CHECK_FAILED", saying):
            await sync_docs(api, pages, "ferry", "2", **fields)
        assert await served(api) == {"1"}
        assert await states(api) == [("1", "live")]
        assert collections(tmp_path / "data") == [live.collection]
    assert (await audit(api))[1:] == [("refused", "2")] * 6


async def test_force_waives_the_checks_and_a_plan_changes_nothing(api, tmp_path):
    await sync_docs(api, handbook() | queue_filler(30), "ferry", "1")
    write_pages(tmp_path / "docs", handbook(5) | {"logo.png": "not text"})
    manifest = write_manifest(tmp_path, entry("docs", "ferry", "2", probes=[QUESTION]))
    [plan] = await sync(api, manifest, dry_run=True, force=True)
    assert (word(plan, "result"), plan.encoded) == ("activated", 1)
    assert [skipped.page for skipped in plan.skipped] == ["logo.png"]
    assert (await states(api), len(await audit(api))) == ([("1", "live")], 1)
    assert await sync(api, manifest, force=True) == [plan]
    assert await served(api) == {"2"}


async def test_a_bad_manifest_names_the_entry_and_field_and_changes_nothing(api, tmp_path):
    docs = write_pages(tmp_path / "docs", handbook())
    await sync_docs(api, docs, "Ferry", aliases=["ferry-core"])
    before = await api.Knowledge.GetStatus()
    for saying, bad in [
        ("entry 2 (barge): status", entry(docs, "barge", status="live")),
        ("already names the product 'ferry'", entry(docs, "Ferry_Core")),
    ]:
        with refused("INVALID_FILE", saying):
            await sync(api, write_manifest(tmp_path, entry(docs, "raft"), bad))
    assert await api.Knowledge.GetStatus() == before


async def test_one_products_failure_does_not_stop_anothers(api, tmp_path):
    write_pages(tmp_path / "docs", handbook())
    with refused("NOT_FOUND", "barge"):
        await sync(api, write_manifest(tmp_path, entry("gone", "barge"), entry("docs", "ferry")))
    assert await served(api) == {"1.0"}


async def test_an_edit_gives_the_collection_that_a_first_sync_would(api, tmp_path):
    docs = write_pages(tmp_path / "docs", handbook(3) | {"gone.md": "Soon deleted."})
    (docs / "linked.md").symlink_to("guide/security.md")
    await sync_docs(api, docs, "ferry")
    write_pages(docs, handbook(5))
    (docs / "gone.md").unlink()
    edited = await sync_docs(api, docs, "ferry")
    async with serving(tmp_path / "other") as other:
        first = await sync_docs(other, docs, "ferry")
        assert (edited.collection, edited.pages, edited.encoded) == (first.collection, 3, 1)
        answers = [await references(server, QUESTION, product="ferry") for server in (api, other)]
    assert answers[0] == answers[1] != []


async def test_tenants_share_no_docs_status_or_log_and_reach_only_their_folders(tmp_path):
    write_pages(tmp_path / "acme/docs", handbook())
    manifest = write_manifest(tmp_path / "acme", entry("docs", "ferry"))
    knowledge = {"sources": {"allow": {"acme": {"folders": [tmp_path / "acme"]}}}}
    async with serving(tmp_path / "data") as api:
        keyring = Keyring(KeyRows(api.app.core.database))
        keys = [(await keyring.create(tenant, Role.ADMIN))[0] for tenant in ("acme", "acme:*")]
    async with (
        serving(tmp_path / "data", knowledge=knowledge, security={"require_keys": True}) as api,
        Api(api.address, keys[0]) as acme,
        Api(api.address, keys[1]) as other,
    ):
        await sync(acme, manifest)
        assert await served(acme) == {"1.0"}
        assert (await states(other), await audit(other)) == ([], [])
        with refused("UNKNOWN_PRODUCT"):
            await served(other)
        with refused("UNKNOWN_PRODUCT"):
            await other.Knowledge.Prune(product="ferry", remove_product=True)
        with refused("SOURCE_REFUSED"):
            await sync(other, manifest)


async def test_bad_requests_are_refused(api):
    with refused("INVALID_INPUT", "manifest is empty"):
        await sync(api, " ")
    with refused("INPUT_TOO_LARGE"):
        await sync(api, "x" * 5000)
    with refused("UNKNOWN_PRODUCT", "none yet"):
        await api.Knowledge.Rollback(product="ferry")
    with refused("INVALID_INPUT", "product is empty"):
        await api.Knowledge.Prune(remove_product=True)
    with refused("INVALID_INPUT", "page_token"):
        await api.Knowledge.ListDeployments(page_token="-1")


async def test_a_watched_repository_is_deployed_and_its_commit_logged(tmp_path):
    repository = tmp_path / "repository"

    def commit(version):
        write_pages(repository / "docs", handbook(version))
        write_manifest(repository, entry("docs", "ferry", version))
        git = ["git", "-C", repository, "-c", "user.name=t", "-c", "user.email=t@example.com"]
        for command in (["init", "-q"], ["add", "."], ["commit", "-qm", version]):
            subprocess.run([*git, *command], check=True)
        return subprocess.check_output([*git, "rev-parse", "HEAD"], text=True).strip()

    async def logged():
        events = (await api.Knowledge.ListDeployments(page_size=1)).deployments
        return [(event.version, event.commit) for event in events] == [(version, head)]

    version, head = "1", commit("1")
    watch = [{"manifest": str(repository), "seconds": 1}]
    async with serving(tmp_path / "data", knowledge={"watch": watch}) as api:
        await eventually(logged)
        version, head = "2", commit("2")
        await eventually(logged)
        assert await served(api) == {"2"}


async def test_the_commands_work_from_the_manifests_folder(api, tmp_path):
    async def run(*arguments):
        done = await cli("knowledge", *arguments, "--address", api.address, cwd=tmp_path, env=env)
        return done.stdout + done.stderr

    env = {**os.environ, "PYTHONPATH": os.pathsep.join(map(str, [ROOT, ROOT / "client"]))}
    write_pages(tmp_path / "docs", handbook() | {"\x1b[2J.png": "not text"})
    (tmp_path / "knowledge.yaml").write_text(
        "- {product: ferry, version: 1.10, status: active, source_url: docs}\n"
        "- {product: ferry, version: 1.9, status: archived, source_url: docs}\n"
    )
    synced = await run("sync", "knowledge.yaml")
    assert "ferry 1.10 is live: 2 pages" in synced
    assert "skipped" in synced and "\x1b" not in synced
    assert "ferry 1.9 is live" in await run("rollback", "ferry")
    assert "held by a rollback" in await run("status")
    assert "ferry 1.10 would go live" in await run("plan", ".", "--force")
    assert len((await run("log", "--limit", "2")).splitlines()) == 2
    assert (await run("prune", "ferry", "--remove")).count("Pruned") == 2
    assert (await run("sync", "missing.yaml")).startswith("error: ")
