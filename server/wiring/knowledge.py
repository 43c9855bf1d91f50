"""Reference docs and their operator."""

import logging
import shutil
from functools import partial

from cachetools import LRUCache

from memory.backends.sql.references import ReferenceRows
from memory.identity import DEFAULT_TENANT
from memory.references.catalog import Catalog
from memory.references.library import Library
from memory.vectors import VectorStore
from server.servicers.knowledge import KnowledgeServicer
from server.wiring.core import Core
from steward.knowledge.builder import Tools
from steward.knowledge.operator import Operator
from steward.knowledge.reindexing import reindex
from steward.knowledge.reports import Outcome, Progress, Result
from steward.knowledge.rollout import SyncRequest, Works
from steward.knowledge.sync_lock import SyncLock

# Emptied at every start, so it has a name that no folder of the user's has.
SCRATCH_FOLDER = ".memory-steward-scratch"
# How long another replica's switch or rollback can go unseen.
_FOLLOW_SECONDS = 0.25
_TIDY_SECONDS = 10

logger = logging.getLogger(__name__)


async def open_knowledge(core: Core, vectors: VectorStore) -> Library:
    settings, every = core.settings.knowledge, core.background.every
    library = await _open_library(core, vectors)
    workplace = core.settings.data_dir / SCRATCH_FOLDER
    shutil.rmtree(workplace, ignore_errors=True)
    scratch, parsed = workplace / "builds", workplace / "parsed"
    for folder in (scratch, parsed):
        folder.mkdir(parents=True, exist_ok=True)

    works = Works(library, core.encoders, core.clock, settings.checks, LRUCache(1_000))
    tools = Tools(core.settings.encoder, vectors.workshop, parsed)
    operator = Operator(works, tools, settings.sources, SyncLock(core.leases), scratch)
    core.servicers.append(KnowledgeServicer(operator, library.catalog))

    every("tidying the reference docs", _TIDY_SECONDS, operator.tidy)
    if core.database.shared:
        every("following the catalog", _FOLLOW_SECONDS, library.catalog.refresh)
    for watch in settings.watch:
        # Another tenant's manifest is written by that tenant, so it gets that tenant's reach.
        keyed = watch.tenant != DEFAULT_TENANT
        request = SyncRequest(watch.tenant, keyed, watch.manifest, watch.ref)
        every("syncing a watched manifest", watch.seconds, partial(operator.sync, request, _log))
    return library


async def reindex_knowledge(core: Core, vectors: VectorStore) -> int:
    """With every server stopped, encode all editions anew. Returns the number of chunks."""
    return await reindex(await _open_library(core, vectors), core.encoders.encoder)


async def _open_library(core: Core, vectors: VectorStore) -> Library:
    catalog = Catalog(ReferenceRows(core.database))
    await catalog.refresh()
    return Library(catalog, vectors, core.encoders.encoder.identity)


def _log(report: Progress | Outcome) -> None:
    if isinstance(report, Outcome) and report.result in (Result.ACTIVATED, Result.ARCHIVED):
        logger.info("%s %s is %s", report.product, report.version, report.result)
        for page, reason in report.skipped:
            logger.info("Skipped %r: %r", page, reason)
