"""The slow half of a sync: fetching, parsing, encoding, indexing. It has a process of its own."""

import os
import shutil
import sys
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from functools import cache
from hashlib import blake2b
from pathlib import Path
from tempfile import mkdtemp

import orjson

from memory.backends.encoder import load_encoder
from memory.encoding import EncoderSettings
from memory.errors import Unavailable
from memory.fetching import Access
from memory.identity import digest
from memory.vectors import Workshop
from steward.knowledge.chunk_schema import payloads
from steward.knowledge.documents.manifest import Entry
from steward.knowledge.documents.sources import Manifest, fetch, fetch_manifest
from steward.knowledge.encoding import Points
from steward.knowledge.parsed_pages import ParsedPages
from steward.knowledge.reports import Progress, Step, Survey

# Up to here a build takes seconds, and a busy machine should not stretch them to minutes.
_SMALL_BUILD_CHUNKS = 1_000
_PROGRESS_SECONDS = 0.2


@dataclass(frozen=True, slots=True)
class Tools:
    encoder: EncoderSettings
    workshop: Workshop
    # Where `ParsedPages` are kept.
    parsed: Path


class Builder:
    """Called in order: `open` once, then for an entry `read`, `borrow`, `encode` and `write`."""

    _manifest: Manifest
    _entry: Entry
    _pages: ParsedPages
    _points: Points

    def __init__(self, tools: Tools, report: Callable[[Progress], None]) -> None:
        self._tools = tools
        self._report = report
        self._reported_at = 0.0

    def open(self, location: str, ref: str, access: Access) -> Manifest:
        self._manifest = fetch_manifest(location, access, Path(mkdtemp()), ref)
        return self._manifest

    def read(self, tenant: str, entry: Entry) -> Survey:
        self._entry = entry
        self._step(Step.READING)
        self._pages = ParsedPages(self._tools.parsed / digest(tenant, entry.product, entry.status))
        scratch = Path(mkdtemp())
        try:
            source = fetch(self._manifest, entry, scratch)
            reading = self._pages.read(source, _give_way_if_large)
        finally:
            shutil.rmtree(scratch, ignore_errors=True)
        valid = payloads(reading.chunks, entry, self._manifest.entries)
        self._points = Points(valid)
        return Survey(
            content=blake2b(orjson.dumps(valid), digest_size=16).hexdigest(),
            commit=source.commit,
            pages=len({chunk.page.partition("#")[0] for chunk in reading.chunks}),
            chunks=len(valid),
            duplicates=len(valid) - len({chunk.text for chunk in reading.chunks}),
            skipped=tuple((skipped.page, skipped.reason) for skipped in reading.skipped),
        )

    def borrow(self, collections: list[str]) -> int:
        """Take the vectors of unchanged chunks from these. Returns how many are left to encode."""
        for collection in collections:
            if self._points.missing:
                with suppress(Unavailable):
                    self._points.borrow(self._tools.workshop.read(collection))
        return len(self._points.missing)

    def encode(self) -> tuple[float, ...]:
        """Returns the mean vector."""
        if self._points.missing:
            self._points.encode(load_encoder(self._tools.encoder), self._encoded)
        return self._points.centre()

    def write(self, collection: str) -> None:
        self._step(Step.INDEXING)
        self._tools.workshop.write(collection, self._points.numbered())
        self._pages.save()

    def _encoded(self, done: int, total: int) -> None:
        if done == total or time.monotonic() - self._reported_at > _PROGRESS_SECONDS:
            self._reported_at = time.monotonic()
            self._step(Step.ENCODING, done, total)

    def _step(self, step: Step, done: int = 0, total: int = 0) -> None:
        self._report(Progress(step, self._entry.product, self._entry.version, done, total))


def _give_way_if_large(chunks: int) -> None:
    if chunks > _SMALL_BUILD_CHUNKS:
        _use_only_idle_time()


@cache
def _use_only_idle_time() -> None:
    """Threads that start later inherit this. Unlike a nice one, they give way at once."""
    os.nice(19)
    if sys.platform == "linux":
        # Some sandboxes refuse the call.
        with suppress(OSError):
            os.sched_setscheduler(0, os.SCHED_IDLE, os.sched_param(0))
