"""Copies of the embedded store. One is a data folder, whole as of one moment."""

import shutil
from collections.abc import Iterator
from contextlib import AsyncExitStack, closing, contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

from memory.backends.qdrant.edge import copy_shard
from memory.backends.sql.database import Database, sqlite_url
from memory.backends.sql.references import ReferenceRows
from memory.errors import NotFound, NotPossible
from memory.references.catalog import Catalog
from server.settings import Settings
from server.wiring.core import LOCK_FILE, RECORDS_FILE, lock_data_dir
from server.wiring.vectors import VECTORS_FOLDER
from steward.heads import models_folder


async def back_up(settings: Settings, target: Path) -> None:
    """The server may be running: SQLite gives a snapshot, and collections never change."""
    _check_embedded(settings)
    if target.exists():
        raise NotPossible(f"{target} exists. Name a new folder for the backup.")
    with _scratch_in(target.absolute().parent) as draft:
        await _copy(settings.data_dir, draft)
        draft.rename(target)


async def restore(settings: Settings, backup: Path) -> None:
    _check_embedded(settings)
    folder = settings.data_dir
    async with AsyncExitStack() as stack:
        lock_data_dir(folder, stack)
        if {path.name for path in folder.iterdir()} - {LOCK_FILE}:
            raise NotPossible(
                f"{folder} is not empty, and a restore overwrites nothing. Move it away, or "
                "choose another --data-dir."
            )
        with _scratch_in(folder) as draft:
            await _copy(backup, draft)
            # The records come last, so that they never name a collection that is missing.
            for part in sorted(draft.iterdir(), key=lambda part: part.name == RECORDS_FILE):
                part.rename(folder / part.name)


def _check_embedded(settings: Settings) -> None:
    if settings.database_url:
        raise NotPossible("This is for the embedded store. For PostgreSQL, use pg_dump.")


@contextmanager
def _scratch_in(folder: Path) -> Iterator[Path]:
    folder.mkdir(parents=True, exist_ok=True)
    with TemporaryDirectory(prefix=".unfinished-", dir=folder) as scratch:
        (draft := Path(scratch, "copy")).mkdir(mode=0o700)
        yield draft


async def _copy(source: Path, target: Path) -> None:
    if not (source / RECORDS_FILE).is_file():
        raise NotFound(f"{source} has no {RECORDS_FILE}, so it is no data folder or backup.")
    with closing(Database(sqlite_url(source / RECORDS_FILE))) as records:
        await records.copy_to(target / RECORDS_FILE)
    with closing(Database(sqlite_url(target / RECORDS_FILE))) as snapshot:
        catalog = Catalog(ReferenceRows(snapshot))
        await catalog.refresh()

    products = [p for tenant in catalog.tenants for p in catalog.records(tenant).values()]
    for name in (edition.collection for product in products for edition in product.ready):
        # One that is on a Qdrant server, or lost, is built again by the next sync.
        if (shard := source / VECTORS_FOLDER / name).is_dir():
            copy_shard(shard, target / VECTORS_FOLDER / name)
    if models_folder(source).is_dir():
        shutil.copytree(models_folder(source), models_folder(target))
