"""A Qdrant server, through `qdrant-client`."""

import asyncio
from collections.abc import AsyncIterator, Iterator, Sequence
from contextlib import asynccontextmanager, closing, contextmanager
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from qdrant_client import AsyncQdrantClient, QdrantClient, models
from qdrant_client.common.client_exceptions import QdrantException
from qdrant_client.http.exceptions import ApiException, ResponseHandlingException

from memory.backends.qdrant import BATCH_POINTS, DENSE, GRAPH_LINKS, MAX_SCANNED_POINTS, SPARSE
from memory.encoding import Vector
from memory.errors import InvalidFile, Unavailable
from memory.vectors import EVERYTHING, Hit, Payload, Point, Scored, Weights, Where

# For calls that a turn waits for, and for those that make or remove collections.
QUICK_SECONDS = 2
SLOW_SECONDS = 60

_RESCORED = models.SearchParams(
    hnsw_ef=128, quantization=models.QuantizationSearchParams(rescore=True)
)


@dataclass(frozen=True)
class RemoteWorkshop:
    connection: dict[str, Any] = field(repr=False)

    def read(self, name: str) -> Iterator[Point]:
        with _translated_errors(), closing(QdrantClient(**self.connection)) as client:
            offset: Any = 0
            while offset is not None:
                records, offset = client.scroll(
                    name, limit=BATCH_POINTS, offset=offset, with_vectors=True
                )
                yield from map(_our_point, records)

    def write(self, name: str, points: Sequence[Point]) -> None:
        int8 = models.ScalarQuantizationConfig(type=models.ScalarType.INT8, always_ram=True)
        links = GRAPH_LINKS if len(points) > MAX_SCANNED_POINTS else 0
        with _translated_errors(), closing(QdrantClient(**self.connection)) as client:
            client.delete_collection(name)
            client.create_collection(
                name,
                _dense(len(points[0].vector)),
                {SPARSE: models.SparseVectorParams(modifier=models.Modifier.IDF)},
                hnsw_config=models.HnswConfigDiff(m=links),
                quantization_config=models.ScalarQuantization(scalar=int8),
            )
            for start in range(0, len(points), BATCH_POINTS):
                client.upsert(name, list(map(_their_point, points[start : start + BATCH_POINTS])))


class RemoteStore:
    shared = True

    def __init__(self, url: str, api_key: str | None = None, deadline: float = QUICK_SECONDS):
        if not url.startswith(("http://", "https://")):
            raise InvalidFile("qdrant_url must look like http://host:6333.")
        connection: dict[str, Any] = {"url": url, "api_key": api_key, "timeout": SLOW_SECONDS}
        # The version check is a blocking call, and would hold up the start if Qdrant were down.
        connection["check_compatibility"] = False
        try:
            self._client = AsyncQdrantClient(**connection)
        except ValueError as error:
            raise InvalidFile("qdrant_url must look like http://host:6333.") from error
        self._deadline = deadline
        self.workshop = RemoteWorkshop(connection)

    async def ensure(
        self, name: str, dimensions: int, keywords: Sequence[str] = (), numbers: Sequence[str] = ()
    ) -> None:
        async with self._within(SLOW_SECONDS) as client:
            if await client.collection_exists(name):
                vectors: Any = (await client.get_collection(name)).config.params.vectors
                if vectors[DENSE].size != dimensions:
                    await client.delete_collection(name)
            if not await client.collection_exists(name):
                try:
                    await client.create_collection(name, _dense(dimensions))
                except ApiException:
                    # Replicas that start together race to create it.
                    if not await client.collection_exists(name):
                        raise
            for key in keywords:
                await client.create_payload_index(name, key, models.PayloadSchemaType.KEYWORD)
            for key in numbers:
                await client.create_payload_index(name, key, models.PayloadSchemaType.FLOAT)

    async def upsert(self, name: str, points: Sequence[Point]) -> None:
        async with self._within(self._deadline) as client:
            await client.upsert(name, list(map(_their_point, points)))

    async def nearest(
        self, name: str, vector: Vector, limit: int, where: Where = EVERYTHING
    ) -> list[Hit]:
        async with self._within(self._deadline) as client:
            reply = await client.query_points(
                name, vector.tolist(), DENSE, query_filter=_filter(where), limit=limit
            )
        return [Hit(int(point.id), point.score, point.payload or {}) for point in reply.points]

    async def delete(self, name: str, where: Where) -> None:
        async with self._within(SLOW_SECONDS) as client:
            await client.delete(name, _filter(where))

    async def count(self, name: str, where: Where = EVERYTHING) -> int:
        async with self._within(self._deadline) as client:
            return (await client.count(name, _filter(where))).count

    async def candidates(
        self, name: str, vector: Vector, weights: Weights, limit: int
    ) -> tuple[Scored, Scored]:
        legs = [
            models.QueryRequest(query=vector.tolist(), using=DENSE, limit=limit, params=_RESCORED)
        ]
        if weights:
            legs.append(models.QueryRequest(query=_sparse(weights), using=SPARSE, limit=limit))
        async with self._within(self._deadline) as client:
            replies = await client.query_batch_points(name, legs)
        scored = [[(int(point.id), point.score) for point in reply.points] for reply in replies]
        return scored[0], scored[1] if weights else []

    async def fetch(self, name: str, ids: Sequence[int]) -> dict[int, Payload]:
        async with self._within(self._deadline) as client:
            records = await client.retrieve(name, ids)
        return {int(record.id): record.payload or {} for record in records}

    async def collections(self) -> set[str]:
        async with self._within(self._deadline) as client:
            return {found.name for found in (await client.get_collections()).collections}

    async def drop(self, name: str) -> None:
        async with self._within(SLOW_SECONDS) as client:
            await client.delete_collection(name)

    async def aliases(self) -> dict[str, str]:
        async with self._within(self._deadline) as client:
            reply = await client.get_aliases()
        return {alias.alias_name: alias.collection_name for alias in reply.aliases}

    async def set_alias(self, alias: str, name: str | None) -> None:
        # One action: `create_alias` replaces, and a batch of two is not always atomic.
        action: models.AliasOperations
        if name is not None:
            creation = models.CreateAlias(collection_name=name, alias_name=alias)
            action = models.CreateAliasOperation(create_alias=creation)
        elif alias in await self.aliases():
            action = models.DeleteAliasOperation(delete_alias=models.DeleteAlias(alias_name=alias))
        else:
            return
        async with self._within(self._deadline) as client:
            await client.update_collection_aliases([action])

    async def close(self) -> None:
        await self._client.close()

    @asynccontextmanager
    async def _within(self, seconds: float) -> AsyncIterator[AsyncQdrantClient]:
        with _translated_errors():
            async with asyncio.timeout(seconds):
                yield self._client


def _dense(dimensions: int) -> dict[str, models.VectorParams]:
    return {DENSE: models.VectorParams(size=dimensions, distance=models.Distance.DOT)}


def _sparse(weights: Weights) -> models.SparseVector:
    return models.SparseVector(indices=list(weights), values=list(weights.values()))


def _their_point(point: Point) -> models.PointStruct:
    vectors: dict[str, Any] = {DENSE: point.vector.tolist()}
    if point.weights:
        vectors[SPARSE] = _sparse(point.weights)
    return models.PointStruct(id=point.id, vector=vectors, payload=dict(point.payload))


def _our_point(record: Any) -> Point:
    sparse = record.vector.get(SPARSE)
    weights = dict(zip(sparse.indices, sparse.values, strict=True)) if sparse else {}
    return Point(record.id, np.array(record.vector[DENSE], np.float32), record.payload, weights)


def _filter(where: Where) -> models.Filter:
    test = models.FieldCondition
    return models.Filter(
        must=[
            *(
                test(key=key, match=models.MatchValue(value=is_))
                for key, is_ in where.equal.items()
            ),
            *(test(key=key, range=models.Range(gte=low)) for key, low in where.at_least.items()),
            *(test(key=key, range=models.Range(lt=high)) for key, high in where.below.items()),
        ]
    )


@contextmanager
def _translated_errors() -> Iterator[None]:
    try:
        yield
    except TimeoutError as error:
        raise Unavailable("Qdrant did not answer in time. Try again.") from error
    except ResponseHandlingException as error:
        raise Unavailable(
            f"Qdrant cannot be reached ({type(error.source).__name__}). Check qdrant_url."
        ) from error
    except (ApiException, QdrantException, ValueError) as error:
        raise Unavailable(f"Qdrant refused the call: {' '.join(str(error).split())}") from error
