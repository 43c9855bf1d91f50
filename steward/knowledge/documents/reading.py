"""Reads a source's files into chunks."""

from dataclasses import dataclass
from importlib import import_module
from pathlib import Path, PurePosixPath

from memory.errors import InputTooLarge, InvalidFile, NotFound, StewardError
from memory.fetching import read_file
from steward.knowledge.documents.chunking import Chunk, chunks_of
from steward.knowledge.documents.formats import FORMATS
from steward.knowledge.documents.sources import Source
from steward.knowledge.documents.walking import Skipped, pages_of

__all__ = ["Chunk", "Reading", "Skipped", "read_chunks"]

MAX_TEXT_FILE_BYTES = 10_000_000
MAX_PDF_BYTES = 100_000_000
MAX_CHUNKS = 200_000


@dataclass(frozen=True, slots=True)
class Reading:
    """Chunks by page name and then in page order, so the same files give the same reading."""

    chunks: tuple[Chunk, ...]
    skipped: tuple[Skipped, ...]


def read_chunks(source: Source) -> Reading:
    """A file that cannot be read is skipped, with the reason, and stops no other.

    A page is named by its path under `source.start`. No chunk is blank; two may be equal.
    Raises `InputTooLarge` if the source as a whole passes a limit.
    """
    chunks: list[Chunk] = []
    skipped = []
    for found in pages_of(source):
        if isinstance(found, Skipped):
            skipped.append(found)
            continue
        try:
            chunks += _chunks_in(*found)
        except StewardError as error:
            skipped.append(Skipped(found[0], str(error)))
        if len(chunks) > MAX_CHUNKS:
            raise InputTooLarge(
                f"The source gives more than {MAX_CHUNKS:,} chunks. Narrow it with path, include "
                "or exclude."
            )
    return Reading(tuple(chunks), tuple(skipped))


def _chunks_in(page: str, path: Path) -> list[Chunk]:
    # Sphinx publishes its sources as page.rst.txt.
    suffix = ".rst" if page.endswith(".rst.txt") else PurePosixPath(page).suffix.lower()
    kind = FORMATS.get(suffix)
    if kind is None:
        raise InvalidFile("its format is not Markdown, MDX, reStructuredText, HTML, text or PDF")
    limit = MAX_PDF_BYTES if kind == "pdf" else MAX_TEXT_FILE_BYTES
    try:
        content = read_file(path, limit)
    except NotFound as error:
        raise InvalidFile("it is a broken link, or not a regular file") from error
    except InputTooLarge as error:
        raise InvalidFile(f"it is larger than {limit:,} bytes") from error
    if content.startswith(b"version https://git-lfs."):
        raise InvalidFile("it is a Git LFS pointer, not the file itself")

    reader = import_module(f"steward.knowledge.documents.formats.{kind}")
    try:
        outlines = reader.outlines(content)
    except RecursionError as error:
        raise InvalidFile("its markup is nested too deeply") from error
    except (ValueError, LookupError, TypeError, AttributeError, AssertionError) as error:
        raise InvalidFile(f"its markup cannot be parsed: {error!r:.200}") from error
    chunks = [chunk for outline in outlines for chunk in chunks_of(page, outline)]
    if not chunks:
        raise InvalidFile("it has no text")
    return chunks
