"""A Maildir, read in place."""

import os
import re
from contextlib import suppress
from datetime import UTC, datetime
from pathlib import Path

from memory.errors import InputTooLarge, NotFound, Unavailable
from memory.identity import digest
from router.anticipation.readers.message import MAX_MESSAGE_BYTES

MAX_FILES = 500_000
# A mark lists this many messages, and stands for all older ones by a time. So a message that is
# delivered late, with an earlier time than the newest, is still found.
REMEMBERED = 200


class Maildir:
    def __init__(self, path: Path) -> None:
        self._path = path
        self._folders = [path / name for name in ("new", "cur")]

    def new_since(self, mark: str, limit: int) -> tuple[list[str], str]:
        """The names of unread files, oldest first, and the mark that follows them."""
        files = self._files()
        if mark.startswith("maildir "):
            _, floor, *seen = mark.split(" ")
            read = set(seen)
            recent = sorted(stamp for stamp in files if stamp > floor)
            unread = [stamp for stamp in recent if _key(stamp) not in read]
            taken, waiting = unread[:limit], set(unread[limit:])
        else:
            floor, recent = "", sorted(files)
            taken, waiting = recent[-limit:], set()
        done = [stamp for stamp in recent if stamp not in waiting]
        ceiling = min(waiting, default="~")
        floor = max((stamp for stamp in done[:-REMEMBERED] if stamp < ceiling), default=floor)
        keys = [_key(stamp) for stamp in done if stamp > floor]
        return [files[stamp] for stamp in taken], " ".join(["maildir", floor, *keys])

    def fetch(self, name: str) -> tuple[bytes, datetime]:
        with (self._path / name).open("rb") as file:
            arrived = datetime.fromtimestamp(os.fstat(file.fileno()).st_mtime, UTC)
            return file.read(MAX_MESSAGE_BYTES), arrived

    def _files(self) -> dict[str, str]:
        """By a stamp that sorts by arrival, and survives a mail program's renaming of the file."""
        files = {}
        try:
            folders = [f for f in self._folders if f.is_dir() and not f.is_symlink()]
            if not folders:
                raise NotFound(f"{self._path} is not a Maildir: it has no 'new' or 'cur' folder.")
            for folder in folders:
                with os.scandir(folder) as entries:
                    for entry in entries:
                        if stamp := _stamp(entry):
                            files[stamp] = f"{folder.name}/{entry.name}"
                        if len(files) > MAX_FILES:
                            raise InputTooLarge(f"{self._path} has over {MAX_FILES:,} messages.")
        except OSError as error:
            raise Unavailable(f"Cannot read {self._path}: {error.strerror}.") from error
        return files


def _stamp(entry: os.DirEntry[str]) -> str | None:
    with suppress(FileNotFoundError):
        if entry.is_file(follow_symlinks=False) and not entry.name.startswith("."):
            unique = re.sub(r"[:;!]2,[A-Za-z]*$", "", entry.name)
            return f"{max(entry.stat().st_mtime_ns, 0):020}-{digest(ascii(unique))[:12]}"
    return None


def _key(stamp: str) -> str:
    return stamp.partition("-")[2]
