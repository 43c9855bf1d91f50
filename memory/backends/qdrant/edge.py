"""Qdrant Edge: one shard per collection, each in a folder of its name.

Every Edge call holds the GIL, so a thread would gain nothing: quick calls run on the event loop,
and slow ones in the workshop, which belongs in another process.
"""

import asyncio
import errno
import json
import os
import shutil
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory, mkdtemp
from typing import Any

import numpy as np
import qdrant_edge as edge

from memory.backends.qdrant import BATCH_POINTS, DENSE, GRAPH_LINKS, MAX_SCANNED_POINTS, SPARSE
from memory.encoding import Vector
from memory.errors import StewardError, StorageFull, Unavailable
from memory.vectors import EVERYTHING, Hit, Payload, Point, Scored, Weights, Where

MAX_LOADED_SHARDS = 64
# Below this a scan of the full vectors takes as long as one of their 4-bit copies.
_MIN_QUANTISED_POINTS = 2_000
_ALIASES = "aliases.json"
_SCRATCH = ".scratch"


@dataclass(frozen=True)
class EdgeWorkshop:
    folder: Path

    def read(self, name: str) -> Iterator[Point]:
        # A shard's folder takes one process, and the server may have this one loaded.
        with _translated_errors(), TemporaryDirectory() as copy:
            copy_shard(self.folder / name, Path(copy))
            with closing(edge.EdgeShard.load(copy)) as shard:
                offset: Any = 0
                while offset is not None:
                    request = edge.ScrollRequest(offset, BATCH_POINTS, None, True, True)
                    records, offset = shard.scroll(request)
                    yield from map(_our_point, records)

    def write(self, name: str, points: Sequence[Point]) -> None:
        config = _sealed_config(len(points[0].vector), len(points))
        workplace = self.folder / _SCRATCH
        with _translated_errors(), TemporaryDirectory("", f"{name}~", workplace) as scratch:
            (built := Path(scratch, "built")).mkdir()
            with closing(edge.EdgeShard.create(str(built), config)) as shard:
                for start in range(0, len(points), BATCH_POINTS):
                    shard.update(_upsert(points[start : start + BATCH_POINTS]))
                shard.optimize()
                shard.flush()
            # A folder that has a collection's name is always whole.
            with suppress(FileNotFoundError):
                (self.folder / name).rename(Path(scratch, "remains"))
            built.rename(self.folder / name)
            _sync(self.folder)


class EdgeStore:
    shared = False

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._open: dict[str, edge.EdgeShard] = {}
        self._sealed: dict[str, edge.EdgeShard] = {}
        self.workshop = EdgeWorkshop(folder)
        with _translated_errors():
            shutil.rmtree(folder / _SCRATCH, ignore_errors=True)
            (folder / _SCRATCH).mkdir(parents=True, exist_ok=True)
        self._aliases: dict[str, str] = {}
        # The records say what is live, so aliases that are lost are set again.
        with suppress(FileNotFoundError, ValueError):
            self._aliases = json.loads((folder / _ALIASES).read_bytes())

    async def ensure(
        self, name: str, dimensions: int, keywords: Sequence[str] = (), numbers: Sequence[str] = ()
    ) -> None:
        path, config = self._folder / name, _open_config(dimensions)
        with _translated_errors():
            if shard := self._open.pop(name, None):
                shard.close()
            try:
                shard = edge.EdgeShard.load(str(path), config)
            except Exception:
                shutil.rmtree(path, ignore_errors=True)
                path.mkdir()
                shard = edge.EdgeShard.create(str(path), config)
            self._open[name] = shard
            kinds = dict.fromkeys(keywords, edge.PayloadSchemaType.Keyword)
            kinds |= dict.fromkeys(numbers, edge.PayloadSchemaType.Float)
            for field in kinds.keys() - shard.info().payload_schema.keys():
                shard.update(edge.UpdateOperation.create_field_index(field, kinds[field]))

    async def upsert(self, name: str, points: Sequence[Point]) -> None:
        with _translated_errors():
            self._shard(name).update(_upsert(points))

    async def nearest(
        self, name: str, vector: Vector, limit: int, where: Where = EVERYTHING
    ) -> list[Hit]:
        query = edge.Query.Nearest(vector.tolist(), DENSE)
        request = edge.SearchRequest(query, limit, filter=_filter(where), with_payload=True)
        with _translated_errors():
            found: list[Any] = self._shard(name).search(request)
        return [Hit(point.id, point.score, point.payload) for point in found]

    async def delete(self, name: str, where: Where) -> None:
        if await self.count(name, where):
            with _translated_errors():
                shard = self._shard(name)
                shard.update(edge.UpdateOperation.delete_points_by_filter(_filter(where)))
                # Edge has no background work: nothing else reclaims space or trims the log.
                shard.optimize()
                shard.flush()

    async def count(self, name: str, where: Where = EVERYTHING) -> int:
        with _translated_errors():
            return self._shard(name).count(edge.CountRequest(True, _filter(where)))

    async def candidates(
        self, name: str, vector: Vector, weights: Weights, limit: int
    ) -> tuple[Scored, Scored]:
        def leg(query: Any, using: str) -> Scored:
            request = edge.SearchRequest(edge.Query.Nearest(query, using), limit, params=_RESCORED)
            found: list[Any] = self._shard(name).search(request)
            return [(point.id, point.score) for point in found]

        with _translated_errors():
            return leg(vector.tolist(), DENSE), leg(_sparse(weights), SPARSE) if weights else []

    async def fetch(self, name: str, ids: Sequence[int]) -> dict[int, Payload]:
        with _translated_errors():
            records: list[Any] = self._shard(name).retrieve(list(ids), True, False)
        return {record.id: record.payload for record in records}

    async def collections(self) -> set[str]:
        with _translated_errors():
            return {path.name for path in self._folder.iterdir() if path.is_dir()} - {_SCRATCH}

    async def drop(self, name: str) -> None:
        for alias in [alias for alias, target in self._aliases.items() if target == name]:
            await self.set_alias(alias, None)
        workplace = self._folder / _SCRATCH
        with _translated_errors(), suppress(FileNotFoundError):
            if shard := self._open.pop(name, None) or self._sealed.pop(name, None):
                shard.close()
            (self._folder / name).rename(Path(mkdtemp("", f"{name}~", workplace), "dropped"))
        # These include what a build that was killed left behind.
        for remains in list(workplace.glob(f"{name}~*")):
            await asyncio.to_thread(shutil.rmtree, remains, ignore_errors=True)

    async def aliases(self) -> dict[str, str]:
        return dict(self._aliases)

    async def set_alias(self, alias: str, name: str | None) -> None:
        aliases = {other: target for other, target in self._aliases.items() if other != alias}
        with _translated_errors():
            if name is not None:
                self._shard(name)
                aliases[alias] = name
            draft = self._folder / _SCRATCH / _ALIASES
            draft.write_text(json.dumps(aliases, indent=1))
            draft.replace(self._folder / _ALIASES)
        self._aliases = aliases

    async def close(self) -> None:
        for shards in (self._open, self._sealed):
            while shards:
                shards.popitem()[1].close()

    def _shard(self, name: str) -> edge.EdgeShard:
        name = self._aliases.get(name, name)
        if shard := self._open.get(name):
            return shard
        if not (shard := self._sealed.pop(name, None)):
            if not (self._folder / name).is_dir():
                raise Unavailable(f"The vector store has no collection {name}.")
            if len(self._sealed) >= MAX_LOADED_SHARDS:
                self._sealed.pop(next(iter(self._sealed))).close()
            shard = edge.EdgeShard.load(str(self._folder / name))
        # Last in the dictionary is most recently used.
        self._sealed[name] = shard
        return shard


# Twice as many as are wanted get their exact score, which makes up for the coarse scan.
_RESCORED = edge.SearchParams(
    hnsw_ef=128, quantization=edge.QuantizationSearchParams(rescore=True, oversampling=2)
)


def _config(dimensions: int, links: int, **options: Any) -> edge.EdgeConfig:
    # Cold storage is read as it is needed. Otherwise each shard maps 32 MB of empty pages.
    return edge.EdgeConfig(
        vectors={
            DENSE: edge.EdgeVectorParams(dimensions, edge.Distance.Dot, memory=edge.Memory.Cold)
        },
        hnsw_config=edge.HnswIndexConfig(links, 100, 10_000, payload_m=0),
        payload_memory=edge.Memory.Cold,
        max_search_threads=1,
        **options,
    )


def _open_config(dimensions: int) -> edge.EdgeConfig:
    # Compacting stops the server for as long as it takes to copy the live points, so it waits
    # until few are left.
    rarely = edge.EdgeOptimizersConfig(0.9, 10_000, 1, indexing_threshold=0)
    return _config(dimensions, 0, optimizers=rarely, wal_enabled=True)


def _sealed_config(dimensions: int, points: int) -> edge.EdgeConfig:
    large = points >= _MIN_QUANTISED_POINTS
    coarse = edge.TurboQuantQuantizationConfig(
        bits=edge.TurboQuantBitSize.Bits4, memory=edge.Memory.Pinned
    )
    return _config(
        dimensions,
        GRAPH_LINKS if points > MAX_SCANNED_POINTS else 0,
        sparse_vectors={SPARSE: edge.EdgeSparseVectorParams(modifier=edge.Modifier.Idf)},
        quantization_config=coarse if large else None,
        optimizers=edge.EdgeOptimizersConfig(
            default_segment_number=1, indexing_threshold=int(large)
        ),
        wal_enabled=False,
    )


def _sparse(weights: Weights) -> edge.SparseVector:
    return edge.SparseVector(list(weights), list(weights.values()))


def _upsert(points: Sequence[Point]) -> edge.UpdateOperation:
    def theirs(point: Point) -> edge.Point:
        vectors: dict[str, Any] = {DENSE: point.vector.tolist()}
        if point.weights:
            vectors[SPARSE] = _sparse(point.weights)
        return edge.Point(point.id, vectors, dict(point.payload))

    return edge.UpdateOperation.upsert_points(list(map(theirs, points)))


def _our_point(record: Any) -> Point:
    vectors = record.vector
    sparse = vectors.get(SPARSE)
    weights = dict(zip(sparse.indices, sparse.values, strict=True)) if sparse else {}
    return Point(record.id, np.array(vectors[DENSE], np.float32), record.payload, weights)


def _filter(where: Where) -> edge.Filter:
    field = edge.FieldCondition
    return edge.Filter(
        must=[
            *(field(key, match=edge.MatchValue(value)) for key, value in where.equal.items()),
            *(field(key, range=edge.RangeFloat(gte=low)) for key, low in where.at_least.items()),
            *(field(key, range=edge.RangeFloat(lt=high)) for key, high in where.below.items()),
        ]
    )


def copy_shard(source: Path, target: Path) -> None:
    shutil.copytree(source, target, copy_function=_copy_keeping_holes, dirs_exist_ok=True)


def _copy_keeping_holes(source: str, target: str) -> None:
    """Even the smallest shard is 100 MB of files, nearly all of it never written."""
    block = 1 << 16
    empty = bytes(block)
    with Path(source).open("rb") as reader, Path(target).open("wb") as writer:
        while content := reader.read(block):
            if content == empty:
                writer.seek(block, os.SEEK_CUR)
            else:
                writer.write(content)
        writer.truncate()


def _sync(folder: Path) -> None:
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)


@contextmanager
def _translated_errors() -> Iterator[None]:
    try:
        yield
    except StewardError:
        raise
    except Exception as error:  # Edge raises bare Exceptions, with the system's words in them.
        if os.strerror(errno.ENOSPC) in str(error):
            raise StorageFull(
                "The disk that holds the vectors is full: free some space and try again."
            ) from error
        raise Unavailable(f"The embedded vector store cannot be used: {error}") from error
