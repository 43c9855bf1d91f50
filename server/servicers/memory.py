"""The calls that read long-term memory."""

from collections.abc import AsyncIterator, Awaitable, Callable
from itertools import dropwhile, islice

from memory.backends.sql.personal import PersonalRecords
from memory.clock import Clock
from memory.encoding import EncoderPool
from memory.errors import InputTooLarge, InvalidInput, RevisionConflict
from memory.identity import checked_id
from memory.items import Found
from memory.personal.facts import checked_spaces, keeper_of
from memory.personal.indexes import Indexes
from memory.personal.recall import Recall
from memory.personal.search import Hit
from memory.personal.turns import Turn
from memory.query import Inquiry, checked_text, prepare
from memory_steward.v1 import memory_pb2
from server.rpc import Call, Role, rpc
from server.servicers.memory_messages import fact_message, timestamp, turn_message

Prefetched = Callable[[Inquiry], Awaitable[Found]]

DEFAULT_HITS = 10
MAX_HITS = 200
DEFAULT_PAGE = 200
MAX_PAGE = 1_000

_PAGE_BYTES = 2_000_000
_EXPORT_BATCH = 32


class SearchServicer:
    def __init__(
        self,
        recall: Recall,
        prefetched: Prefetched,
        records: PersonalRecords,
        encoders: EncoderPool,
        clock: Clock,
    ) -> None:
        self._recall = recall
        self._prefetched = prefetched
        self._records = records
        self._encoders = encoders
        self._clock = clock

    @rpc("Memory", Role.SERVE)
    async def Search(
        self, request: memory_pb2.SearchRequest, call: Call
    ) -> memory_pb2.SearchResponse:
        owner, spaces = call.owner(request.user_id), checked_spaces(request.spaces)
        session_id = checked_id("session_id", request.session_id, required=False)
        if (limit := request.limit or DEFAULT_HITS) > MAX_HITS:
            raise InputTooLarge(f"limit is over {MAX_HITS}: ask for fewer.", field="limit")
        query = await prepare(checked_text("query", request.query), self._encoders)
        revision = await self._records.revision(owner)
        inquiry = Inquiry(owner, revision, query, self._clock(), session_id, spaces)

        hits = await self._recall.search(inquiry, limit)
        outside = await self._prefetched(inquiry) if session_id else Found()
        extra = [Hit(item, True) for item in outside.items[: max(limit // 2, limit - len(hits))]]
        reply = memory_pb2.SearchResponse(reused=outside.reuse if extra else "")
        for hit in (*hits[: limit - len(extra)], *extra):
            reply.hits.add(
                text=hit.item.text,
                session_id=hit.origin[0],
                turn_id=hit.origin[1],
                fact_id=hit.fact_id,
                kind=hit.item.kind,
                source=hit.item.source,
                relevant=hit.relevant,
                outdated=hit.outdated,
                occurred_at=timestamp(hit.occurred_at) if hit.occurred_at else None,
            )
        return reply


class ListingServicer:
    def __init__(self, records: PersonalRecords, indexes: Indexes) -> None:
        self._records = records
        self._indexes = indexes

    @rpc("Memory", Role.SERVE)
    async def ListFacts(
        self, request: memory_pb2.ListFactsRequest, call: Call
    ) -> memory_pb2.ListFactsResponse:
        keeper = keeper_of(call.owner(request.user_id), request.space)
        # Counted first, so that 0 means that the facts of every earlier turn are listed.
        pending = await self._records.read(keeper, lambda own: own.turns.count_waiting())
        index = await self._indexes.facts(keeper)
        facts, serials = index.corpus.entries, index.corpus.serials

        def position(row: int) -> tuple[float, float]:
            return facts[row].stated_at.timestamp(), float(serials[row])

        rows = (r for r in index.order if request.include_history or not facts[r].replaced_by)
        after = _position(request.page_token)
        rest = dropwhile(lambda row: position(row) >= after, rows)
        reply = memory_pb2.ListFactsResponse(pending_turns=pending)
        size, last = 0, 0
        for last in islice(rest, min(request.page_size or DEFAULT_PAGE, MAX_PAGE)):
            reply.facts.append(message := fact_message(facts[last]))
            if (size := size + message.ByteSize()) > _PAGE_BYTES:
                break
        if next(rest, None) is not None:
            reply.next_page_token = "{}/{}".format(*position(last))
        return reply

    @rpc("Memory", Role.SERVE)
    async def Export(
        self, request: memory_pb2.ExportRequest, call: Call
    ) -> AsyncIterator[memory_pb2.ExportResponse]:
        keeper = keeper_of(call.owner(request.user_id), request.space)
        # One snapshot, so that each turn either is still to be judged or has its facts here.
        serials, unjudged, facts, revision = await self._records.read(
            keeper,
            lambda own: (
                own.turns.serials(),
                own.turns.unjudged(),
                own.facts.all(),
                own.revision(),
            ),
        )

        async def turns_from(start: int) -> list[Turn]:
            batch = serials[start : start + _EXPORT_BATCH]
            return await self._records.read(keeper, lambda own: own.turns.numbered(batch))

        async def records() -> AsyncIterator[memory_pb2.MemoryRecord]:
            for fact in facts.values():
                yield memory_pb2.MemoryRecord(fact=fact_message(fact, statements=None))
            for start in range(0, len(serials), _EXPORT_BATCH):
                for turn in await turns_from(start):
                    yield memory_pb2.MemoryRecord(turn=turn_message(turn, turn.id not in unjudged))

        async def check_epoch() -> None:
            if (await self._records.revision(keeper)).epoch != revision.epoch:
                raise RevisionConflict("Something was erased during the export. Run it again.")

        async for record in records():
            await check_epoch()
            yield memory_pb2.ExportResponse(record=record)
        await check_epoch()


def _position(token: str) -> tuple[float, float]:
    try:
        seconds, serial = map(float, (token or "inf/inf").split("/"))
    except ValueError as error:
        raise InvalidInput(
            "page_token is not one that ListFacts gave: leave it out to start again.",
            field="page_token",
        ) from error
    return seconds, serial
