"""The files of a source, by page name, with no link followed out of it."""

import os
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from pathspec import GitIgnoreSpec

from memory.errors import InputTooLarge
from memory.fetching import real_path
from steward.knowledge.documents.archives import MAX_DEPTH, MAX_MEMBERS
from steward.knowledge.documents.sources import Source

_NOT_DOCS = ("node_modules", "__pycache__", "__MACOSX")


@dataclass(frozen=True, slots=True)
class Skipped:
    page: str
    reason: str


def pages_of(source: Source) -> list[tuple[str, Path] | Skipped]:
    """In order of name. What `include` and `exclude` leave out is not mentioned."""
    if not source.start.is_dir():
        return [(_printable(source.start.name), source.start)]
    return list(_Walk(source).under(source.start, ""))


class _Walk:
    def __init__(self, source: Source) -> None:
        self._source = source
        self._include = GitIgnoreSpec.from_lines(source.include or ["*"])
        self._exclude = GitIgnoreSpec.from_lines(source.exclude)
        self._visited: set[Path] = set()
        self._count = 0

    def under(self, folder: Path, prefix: str) -> Iterator[tuple[str, Path] | Skipped]:
        self._visited.add(folder)
        try:
            entries = self._entries(folder)
        except OSError as error:
            yield Skipped(prefix or ".", f"the folder cannot be read: {error.strerror}")
            return
        for entry in entries:
            is_link, is_folder = entry.is_symlink(), os.path.isdir(entry)  # noqa: PTH112
            page = prefix + _printable(entry.name) + "/" * is_folder
            wanted = is_folder or self._include.match_file(page)
            if entry.name == ".git" or not wanted or self._exclude.match_file(page):
                continue
            path = real_path(Path(entry)) if is_link else Path(entry)
            if reason := self._objection(entry.name, page, path, is_link):
                yield Skipped(page, reason)
            elif is_folder:
                yield from self.under(path, page)
            else:
                yield page, path

    def _entries(self, folder: Path) -> list[os.DirEntry[str]]:
        entries = []
        with os.scandir(folder) as listing:
            for entry in listing:
                entries.append(entry)
                self._count += 1
                if self._count > MAX_MEMBERS:
                    raise InputTooLarge(
                        f"The source holds more than {MAX_MEMBERS:,} files. Narrow it with path "
                        "or exclude."
                    )
        return sorted(entries, key=lambda entry: entry.name)

    def _objection(self, name: str, page: str, path: Path, is_link: bool) -> str | None:
        root, start = self._source.root, self._source.start
        if name.startswith(".") or name in _NOT_DOCS:
            return "it is hidden, or belongs to a tool"
        if page.count("/") > MAX_DEPTH:
            return f"it lies more than {MAX_DEPTH} folders deep"
        if is_link and not path.is_relative_to(root):
            return "it is a link that leads outside the source"
        if is_link and any(part.startswith(".") for part in path.relative_to(root).parts):
            return "it is a link to a hidden file"
        if page.endswith("/") and (
            path in self._visited or (is_link and path.is_relative_to(start))
        ):
            return "it leads to a folder that is read under another name"
        return None


def _printable(name: str) -> str:
    """A file's name may hold control characters, or bytes that are not text at all."""
    return "".join(letter if letter.isprintable() else "?" for letter in name)
