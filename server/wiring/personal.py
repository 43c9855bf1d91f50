"""Long-term memory: recording, admission, recall and forgetting."""

import logging
from collections.abc import Callable
from datetime import timedelta

from memory.backends.encoder import MINILM
from memory.backends.sql.personal import PersonalRecords
from memory.dialogue.dialogues import Dialogues
from memory.errors import Unavailable
from memory.personal.indexes import Indexes
from memory.personal.recall import Recall
from server.servicers.keeping import KeepingServicer
from server.servicers.memory import ListingServicer, Prefetched, SearchServicer
from server.wiring.core import Core
from steward.admission.judge import Judge
from steward.keeping.drafts import Drafts
from steward.keeping.eraser import Eraser
from steward.keeping.keeper import Keeper
from steward.keeping.locks import OwnerLocks
from steward.keeping.queue import AdmissionQueue
from steward.keeping.recorder import Recorder
from steward.keeping.reindex import reindex

logger = logging.getLogger(__name__)

_SURVEY_SECONDS = 5
_RETENTION_SECONDS = 3_600


class Personal(Recall):
    """The Router's `Recall`, with what the server itself needs of long-term memory."""

    def __init__(self, core: Core, indexes: Indexes, eraser: Eraser) -> None:
        super().__init__(indexes, _records(core), core.encoders.encoder.identity == MINILM)
        self._core = core
        self._eraser = eraser

    async def queue_depth(self) -> int:
        """How many recorded turns wait for admission, on all replicas together."""
        return await self._records.queue_depth()

    async def start_erasing(self) -> None:
        """Call it once every holder is in `core.holders`, and before the server listens."""
        core = self._core
        try:
            await self._eraser.resume()
        except Unavailable as error:
            logger.warning("An unfinished erasure has to wait: %s", error)
        core.background.every("finishing erasures", _SURVEY_SECONDS, self._eraser.resume)
        if days := core.settings.memory.retention_days:
            core.background.every(
                "retention",
                _RETENTION_SECONDS,
                lambda: self._eraser.expire(core.clock() - timedelta(days)),
            )


async def open_personal(core: Core, dialogues: Dialogues) -> Personal:
    records, background, encoders = _records(core), core.background, core.encoders
    indexes = Indexes(records, background, core.settings.memory.cache_megabytes << 20)
    judge = Judge(encoders, core.settings.data_dir, core.llm)
    drafts, locks = Drafts(records, indexes, judge.updates), OwnerLocks()
    queue = AdmissionQueue(records, drafts, judge, core.leases, background, core.clock)
    keeper = Keeper(records, drafts, queue, judge, encoders, core.clock)
    recorder = Recorder(records, indexes, queue, dialogues, encoders, background, locks)
    eraser = Eraser(records, queue, core.holders, encoders.encoder, core.leases, background, locks)

    core.holders.append(indexes)
    core.servicers.append(KeepingServicer(records, recorder, keeper, eraser, core.clock))
    core.servicers.append(ListingServicer(records, indexes))
    await records.requeue_set_aside()
    await queue.survey()
    background.every("survey of the admission queue", _SURVEY_SECONDS, queue.survey)
    return Personal(core, indexes, eraser)


def serve_search(core: Core, recall: Recall, prefetched: Prefetched) -> None:
    """Adds `Memory.Search`. `await prefetched(inquiry)` is a `Found` of outside items."""
    core.servicers.append(
        SearchServicer(recall, prefetched, _records(core), core.encoders, core.clock)
    )


async def reindex_personal(core: Core, progress: Callable[[int], object] = lambda _: None) -> int:
    """Encode every turn and fact with `core`'s encoder. No server may be using the records."""
    return await reindex(_records(core), core.encoders, progress)


def _records(core: Core) -> PersonalRecords:
    return PersonalRecords(core.database, core.revisions)
