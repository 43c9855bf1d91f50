"""Unpacks zip and tar archives, within limits, and with no member outside the folder."""

import bz2
import gzip
import lzma
import shutil
import stat
import tarfile
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from io import BytesIO
from pathlib import Path, PurePosixPath
from typing import IO, Any

from memory.errors import InputTooLarge, InvalidFile, SourceRefused
from memory.fetching import real_path

MAX_ARCHIVE_BYTES = 200_000_000
MAX_UNPACKED_BYTES = 500_000_000
MAX_MEMBERS = 50_000
MAX_DEPTH = 64
SUFFIXES = (".zip", ".tar", ".tar.gz", ".tgz", ".tar.bz2", ".tar.xz")

# Below the 1 MiB pieces in which tarfile reads a long header, so that its first piece is refused.
_MAX_HEADER_BYTES = 1 << 19
_DECOMPRESSORS: dict[bytes, Callable[[IO[bytes]], Any]] = {
    b"\x1f\x8b": gzip.open,
    b"BZ": bz2.open,
    b"\xfd7": lzma.open,
}


def unpack(content: bytes, folder: Path, name: str) -> None:
    """The kind is told by the content. `name` is what errors call the archive."""
    if content.startswith((b"PK\x03\x04", b"PK\x05\x06")):
        _unpack_zip(content, folder, name)
    else:
        file, decompress = BytesIO(content), _DECOMPRESSORS.get(content[:2])
        unpack_tar(decompress(file) if decompress else file, folder, name)


def unpack_tar(file: IO[bytes], folder: Path, name: str) -> None:
    stream: Any = _Bounded(file, name)
    with _unpacking(folder, name) as target, tarfile.open(fileobj=stream, mode="r:") as archive:
        for member in archive:
            path = target.admit(member.name, member.size)
            if member.issym():
                target.links[path] = member.linkname
            elif member.islnk():
                target.links[path] = str(target.admit(member.linkname, 0))
            elif member.isfile() and (content := archive.extractfile(member)):
                target.write(path, content)
        # tarfile takes a damaged header for the end, and stops before the checksum.
        stream.seek(archive.offset)
        if stream.read(tarfile.BLOCKSIZE) != bytes(tarfile.BLOCKSIZE):
            raise EOFError("it is cut off or damaged")
        stream.read(_MAX_HEADER_BYTES)


def _unpack_zip(content: bytes, folder: Path, name: str) -> None:
    # zipfile builds its whole list of members before any can be counted.
    if content.count(b"PK\x01\x02") > MAX_MEMBERS:
        raise _too_large(name)
    with _unpacking(folder, name) as target, zipfile.ZipFile(BytesIO(content)) as archive:
        paths = [target.admit(member.filename, member.file_size) for member in archive.filelist]
        for member, path in zip(archive.filelist, paths, strict=True):
            # zipfile bounds the output of no other method.
            if member.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
                raise InvalidFile(f"{name} is not compressed with Deflate: pack it again.")
            with archive.open(member) as file:
                if stat.S_ISLNK(member.external_attr >> 16):
                    target.links[path] = file.read(4096).decode()
                elif not member.filename.endswith(("/", "\\")):
                    target.write(path, file)


class _Target:
    def __init__(self, folder: Path, name: str) -> None:
        self.links: dict[Path, str] = {}
        self._folder, self._name = folder, name
        self._members = self._bytes = 0

    def admit(self, member: str, size: int) -> Path:
        self._members += 1
        self._bytes += abs(size)
        inner = PurePosixPath(member.replace("\\", "/"))
        if inner.is_absolute() or ".." in inner.parts:
            raise SourceRefused(f"{self._name} holds {member[:200]!r}, which lies outside it.")
        deep = len(inner.parts) > MAX_DEPTH
        if deep or self._members > MAX_MEMBERS or self._bytes > MAX_UNPACKED_BYTES:
            raise _too_large(self._name)
        return self._folder / inner

    def write(self, path: Path, content: IO[bytes]) -> None:
        path.parent.mkdir(parents=True, exist_ok=True)
        with path.open("wb") as file:
            shutil.copyfileobj(content, file)


@contextmanager
def _unpacking(folder: Path, name: str) -> Iterator[_Target]:
    target = _Target(folder, name)
    try:
        yield target
        # Links come last, so nothing is written through one. Whoever reads checks where they lead.
        for path, destination in target.links.items():
            if real_path(path.parent) != path.parent:
                raise SourceRefused(f"{name} holds a link inside another link.")
            path.parent.mkdir(parents=True, exist_ok=True)
            path.symlink_to(destination)
    except (
        tarfile.TarError, zipfile.BadZipFile, zlib.error, lzma.LZMAError,
        EOFError, OSError, RuntimeError, ValueError,
    ) as error:  # fmt: skip
        raise InvalidFile(f"Cannot unpack {name} as a zip or tar archive: {error}.") from error


class _Bounded:
    """tarfile reads a header of any length into memory, and skips any distance."""

    def __init__(self, file: IO[bytes], name: str) -> None:
        self._file, self._name = file, name
        self.tell = file.tell

    def read(self, size: int) -> bytes:
        if not 0 <= size <= _MAX_HEADER_BYTES or self.tell() > 2 * MAX_UNPACKED_BYTES:
            raise _too_large(self._name)
        return self._file.read(size)

    def seek(self, position: int) -> int:
        if position > 2 * MAX_UNPACKED_BYTES:
            raise _too_large(self._name)
        return self._file.seek(position)


def _too_large(name: str) -> InputTooLarge:
    return InputTooLarge(
        f"{name} holds more than {MAX_MEMBERS:,} files, {MAX_UNPACKED_BYTES:,} bytes or "
        f"{MAX_DEPTH} levels of folders."
    )
