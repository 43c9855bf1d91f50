"""Remembers how each page was cut into chunks, so that an edit costs only its own parsing."""

import pickle
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from hashlib import file_digest
from pathlib import Path
from tempfile import NamedTemporaryFile

from memory.errors import InputTooLarge
from steward.knowledge.documents.chunking import Chunk
from steward.knowledge.documents.formats import FORMATS
from steward.knowledge.documents.reading import MAX_CHUNKS, MAX_PDF_BYTES, Reading, read_chunks
from steward.knowledge.documents.sources import Source
from steward.knowledge.documents.walking import Skipped, pages_of


class ParsedPages:
    """`file` is deleted at each start of the server, so no other release's parsing is in it."""

    def __init__(self, file: Path) -> None:
        self._file = file
        self._known: dict[tuple[str, bytes], Reading] = {}
        self._used: dict[tuple[str, bytes], Reading] = {}
        with suppress(OSError, EOFError, pickle.UnpicklingError):
            self._known = pickle.loads(file.read_bytes())

    def read(self, source: Source, progress: Callable[[int], None]) -> Reading:
        """Gives what `read_chunks` does. `progress` is told how many chunks there are so far."""
        chunks: list[Chunk] = []
        skipped: list[Skipped] = []
        for found in pages_of(source):
            reading = (
                Reading((), (found,)) if isinstance(found, Skipped) else self._page(source, *found)
            )
            chunks += reading.chunks
            skipped += reading.skipped
            progress(len(chunks))
            if len(chunks) > MAX_CHUNKS:
                raise InputTooLarge(f"Over {MAX_CHUNKS:,} chunks: set path, include or exclude.")
        return Reading(tuple(chunks), tuple(skipped))

    def save(self) -> None:
        """Keep the pages of this reading, and no others."""
        with suppress(OSError):
            with NamedTemporaryFile(delete=False) as draft:
                pickle.dump(self._used, draft)
            Path(draft.name).replace(self._file)

    def _page(self, source: Source, page: str, path: Path) -> Reading:
        key = (page, _fingerprint(page, path))
        if not (reading := self._known.get(key)):
            reading = _parse(source, page, path)
            # What was edited meanwhile must not be remembered under its old content.
            if not key[1] or not reading.chunks or key[1] != _fingerprint(page, path):
                return reading
        self._used[key] = reading
        return reading


def _parse(source: Source, page: str, path: Path) -> Reading:
    # The format goes by the page's name, which for a link is not its target's.
    if path.name != Path(page).name and (source.start / page).is_symlink():
        path = source.start / page
    alone = read_chunks(replace(source, start=path))
    # Read alone, a page is named without its folders. A chunk's may end in an anchor.
    chunks = (replace(chunk, page=page + chunk.page[len(path.name) :]) for chunk in alone.chunks)
    return Reading(tuple(chunks), tuple(Skipped(page, left.reason) for left in alone.skipped))


def _fingerprint(page: str, path: Path) -> bytes:
    """Empty for a file that no parser would read."""
    with suppress(OSError):
        known_format = Path(page).suffix.lower() in FORMATS
        if known_format and path.is_file() and path.stat().st_size <= MAX_PDF_BYTES:
            with path.open("rb") as file:
                return file_digest(file, "sha256").digest()
    return b""
