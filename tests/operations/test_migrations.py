import importlib
import pkgutil
import shutil
import sqlite3
from contextlib import closing

import pytest
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext
from alembic.script import ScriptDirectory

from memory.backends import sql
from memory.backends.sql.database import Database, sqlite_url
from memory.backends.sql.migrations import FOLDER, HEAD, migrate
from memory.backends.sql.schema import metadata
from memory.errors import NotPossible
from tests.support.assembly import assemble, mode, texts
from tests.support.memory import fact_texts, search
from tests.support.servers import ROOT, cli, serving
from tests.support.stores import postgres, postgres_server  # noqa: F401


@pytest.mark.parametrize("dialect", ["sqlite", "postgres"])
async def test_the_migrations_give_the_tables_that_the_code_defines(tmp_path, request, dialect):
    for module in pkgutil.iter_modules(sql.__path__, f"{sql.__name__}."):
        importlib.import_module(module.name)
    url = (
        sqlite_url(tmp_path / "db") if dialect == "sqlite" else request.getfixturevalue(dialect).url
    )
    with closing(Database(url)) as database:
        await migrate(database)
        differences = await database.read(
            lambda connection: compare_metadata(MigrationContext.configure(connection), metadata),
            patient=True,
        )
    assert differences == []
    assert ScriptDirectory(str(FOLDER)).get_current_head() == HEAD


async def test_a_later_releases_records_are_refused(tmp_path):
    async with serving(tmp_path):
        pass
    with closing(sqlite3.connect(tmp_path / "records.sqlite")) as records, records:
        records.execute("UPDATE alembic_version SET version_num = '9999'")
    with pytest.raises(NotPossible, match="Upgrade"):
        async with serving(tmp_path):
            pass


async def test_the_data_folder_of_release_0_1_0_opens_whole(tmp_path, clock):
    """Never write this fixture again. A release that changes a format adds its own beside it."""
    shutil.unpack_archive(ROOT / "tests/fixtures/data-0.1.0.tar.gz", tmp_path, filter="data")
    async with serving(tmp_path, clock) as api:
        ann = {"user_id": "ann"}
        assert await fact_texts(api) == ["I live in Lisbon.", "I prefer short answers."]
        assert "I live in Oslo." in await fact_texts(api, include_history=True)
        assert await fact_texts(api, space="team") == ["Our office is in Porto."]
        assert (await search(api, "dead-letter queue"))[0].turn_id == "t1"

        session = await api.Sessions.GetSession(session_id="s1", **ann)
        assert (dict(session.slots), session.domain) == ({"city": "Faro"}, "trip")
        assert [node.name for node in (await api.ContextGraph.ListNodes(**ann)).nodes] == ["Dana"]
        assert (await api.Triggers.GetActivation(**ann)).triggers[0].trigger.name == "close"
        assert len((await api.Knowledge.ListDeployments()).deployments) == 3
        assert (await api.Diagnostics.GetStats()).requests == 1

        following = await assemble(api, "Yes, do it", session_id="s1")
        assert mode(following) == "formal_spec"
        for version, text in (
            ("2.0", "How does Ferry retry?"),
            ("1.0", "How does Ferry 1.0 retry?"),
        ):
            reply = await assemble(api, text, mode_override="MODE_ENGINEERING")
            assert f"Ferry {version} retries" in texts(reply)[0]
    assert "acme" in (await cli("keys", "list", "--data-dir", tmp_path)).stdout
