"""Reads a source's files into chunks."""

from dataclasses import dataclass

from memory.errors import StewardError
from memory.fetching import read_file
from steward.knowledge.documents.chunking import Chunk, chunks_of
from steward.knowledge.documents.formats import markdown
from steward.knowledge.documents.sources import Source


@dataclass(frozen=True, slots=True)
class Skipped:
    page: str
    reason: str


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
    for path in sorted(source.start.rglob("*.md")):
        page = path.relative_to(source.start).as_posix()
        try:
            for outline in markdown.outlines(read_file(path, 5_000_000)):
                chunks += chunks_of(page, outline)
        except StewardError as error:
            skipped.append(Skipped(page, str(error)))
    return Reading(tuple(chunks), tuple(skipped))
