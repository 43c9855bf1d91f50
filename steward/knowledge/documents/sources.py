"""Brings a manifest, and the source of each of its entries, to this machine."""

import codecs
import re
from dataclasses import dataclass
from pathlib import Path, PurePosixPath
from tempfile import mkdtemp
from urllib.parse import unquote, urljoin, urlsplit

import webencodings

from memory.config_file import MAX_FILE_BYTES, validated
from memory.errors import InvalidFile, NotFound, SourceRefused, StewardError
from memory.fetching import (
    Access,
    Download,
    download,
    local_path,
    read_file,
    real_path,
    without_secrets,
)
from steward.knowledge.documents import archives, git
from steward.knowledge.documents.formats import FORMATS, SUFFIX_OF_MEDIA_TYPE
from steward.knowledge.documents.manifest import Entry, Location, Ref, parse_manifest

MANIFEST_NAMES = ("knowledge.yaml", "knowledge.yml")
FETCH_SECONDS = 300


@dataclass(frozen=True, slots=True)
class Manifest:
    entries: tuple[Entry, ...]
    # Where it came from, with no password or token: fit for the audit log.
    location: str
    # Empty if it is not in a Git repository. It ends in "-dirty" if it has uncommitted changes.
    commit: str
    access: Access
    # What relative sources start from: a folder, or the URL of a manifest on a web server.
    base: Path | str
    # `base` is a checkout, made under the scratch folder.
    checked_out: bool = False
    # It came from another machine, so it may name nothing on this one but its own checkout.
    remote: bool = False


@dataclass(frozen=True, slots=True)
class Source:
    """An entry's docs on this machine. `start` is the folder or file to read, inside `root`."""

    root: Path
    start: Path
    # As for a manifest.
    commit: str = ""
    include: tuple[str, ...] = ()
    exclude: tuple[str, ...] = ()


def fetch_manifest(location: str, access: Access, scratch: Path, ref: str = "") -> Manifest:
    """`location` is a manifest's path or URL, or a folder or Git URL that holds `knowledge.yaml`.

    `ref` is a Git branch, tag or commit. A relative path starts from the server's working
    folder, so a client sends an absolute one. Every failure is a `StewardError`.
    """
    location = validated(Location, location, "The manifest's location")
    try:
        return _manifest_at(location, ref and validated(Ref, ref, "ref"), access, scratch)
    except OSError as error:
        raise InvalidFile(f"Cannot read {without_secrets(location)}: {error.strerror}.") from error


def _manifest_at(location: str, ref: str, access: Access, scratch: Path) -> Manifest:
    name, path = without_secrets(location), _local(location)
    if path is None and not ref and re.search(r"(?i)\.ya?ml$", name):
        content = download(location, access, MAX_FILE_BYTES, FETCH_SECONDS).content
        return Manifest(parse_manifest(content, name), name, "", access, location, remote=True)

    real = path and access.check_path(path)
    if real is None or _needs_git(real, location, ref, access):
        folder = _new_folder(scratch)
        commit = git.export(real or location, ref, ".", folder, access, FETCH_SECONDS)
        file = _inside(folder, _manifest_in(folder, name), "The manifest")
        entries = parse_manifest(read_file(file, MAX_FILE_BYTES), file.name)
        return Manifest(entries, name, commit, access, folder, True, remote=real is None)

    file = access.check_path(_manifest_in(real, name)) if real.is_dir() else real
    entries = parse_manifest(read_file(file, MAX_FILE_BYTES), file.name)
    return Manifest(entries, name, git.commit_of(file, access), access, file.parent)


def fetch(manifest: Manifest, entry: Entry, scratch: Path) -> Source:
    """A local folder is read in place. Anything else is put under `scratch`.

    Every failure is a `StewardError` that names the entry.
    """
    try:
        top, commit = _fetched(manifest, entry, scratch)
        start = _inside(top, top / entry.path, "path")
        if not start.exists():
            raise NotFound(f"The source has no path {entry.path!r}.")
    except (StewardError, OSError) as error:
        failure = type(error) if isinstance(error, StewardError) else InvalidFile
        number = manifest.entries.index(entry) + 1
        place = f"entry {number} ({entry.product} {entry.version})"
        raise failure(f"Manifest {place}: source_url: {error}") from error
    return Source(top, start, commit, entry.include, entry.exclude)


def _fetched(manifest: Manifest, entry: Entry, scratch: Path) -> tuple[Path, str]:
    """The top folder or the single file of the source, and its commit."""
    location, ref, access = entry.source_url, entry.ref or "", manifest.access
    path = _local(location)
    if path and isinstance(manifest.base, Path):
        path = _allowed(manifest.base / path, manifest.base, manifest, location)
        if not _needs_git(path, location, ref, access):
            if path.is_file() and path.name.lower().endswith(archives.SUFFIXES):
                content = read_file(path, archives.MAX_ARCHIVE_BYTES)
                return _unpacked(content, location, entry, scratch), ""
            own = manifest.checked_out and path.is_relative_to(manifest.base)
            return path, manifest.commit if own else git.commit_of(path, access)
        if manifest.remote:
            raise SourceRefused("A remote manifest must name a Git repository by its URL.")
    elif path:
        if path.is_absolute():
            raise SourceRefused(f"A remote manifest cannot name the local path {location}.")
        path, location = None, urljoin(str(manifest.base), location)

    if path or ref or git.is_repository_url(location):
        folder = _new_folder(scratch)
        return folder, git.export(path or location, ref, entry.path, folder, access, FETCH_SECONDS)
    page = download(location, access, archives.MAX_ARCHIVE_BYTES, FETCH_SECONDS)
    if file_name := _file_name(page):
        return _saved(page, _new_folder(scratch) / file_name), ""
    return _unpacked(page.content, page.url, entry, scratch), ""


def _local(location: str) -> Path | None:
    if location.startswith("git+file://"):
        return local_path(location.removeprefix("git+"))
    if git.is_repository_url(location):
        return None
    # A relative path may have been typed on Windows.
    return local_path(location.replace("\\", "/"))


def _allowed(path: Path, base: Path, manifest: Manifest, written: str) -> Path:
    if manifest.remote or (manifest.checked_out and path.is_relative_to(base)):
        real = _inside(base, path, written)
    else:
        real = manifest.access.check_path(path)
    if not real.exists():
        shown = written if manifest.checked_out else path
        raise NotFound(f"There is no folder or file {shown}.")
    return real


def _inside(root: Path, path: Path, name: str) -> Path:
    real = real_path(path)
    if not real.is_relative_to(root):
        raise SourceRefused(f"{name} leads outside the repository or folder that it belongs to.")
    return real


def _needs_git(path: Path, written: str, ref: str, access: Access) -> bool:
    """A working tree is read as it stands, unless it is named by a ref or by a URL."""
    bare = (path / "HEAD").is_file() and (path / "objects").is_dir()
    by_url = "://" in written and (path / ".git").exists() and not access.keyed
    return bool(ref or bare or by_url)


def _manifest_in(folder: Path, name: str) -> Path:
    for file_name in MANIFEST_NAMES:
        if (folder / file_name).exists():
            return folder / file_name
    raise NotFound(f"There is no {MANIFEST_NAMES[0]} in {name}.")


def _new_folder(scratch: Path) -> Path:
    scratch.mkdir(parents=True, exist_ok=True)
    return real_path(Path(mkdtemp(dir=scratch)))


def _unpacked(content: bytes, name: str, entry: Entry, scratch: Path) -> Path:
    """A release archive wraps everything in one folder, whose name changes with the version."""
    folder = _new_folder(scratch)
    archives.unpack(content, folder, name)
    tops = [top for top in folder.iterdir() if top.name != "__MACOSX"]
    wrapped = len(tops) == 1 and tops[0].is_dir() and not tops[0].is_symlink()
    return tops[0] if wrapped and (tops[0] / entry.path).exists() else folder


def _file_name(page: Download) -> str | None:
    """What to save a page as, with the suffix of its format. None if it may be an archive."""
    last = PurePosixPath(unquote(urlsplit(page.url).path)).name
    name = PurePosixPath(re.sub(r"[^\w.-]", "-", last)[-60:].lstrip(".") or "index")
    if name.name.lower().endswith(archives.SUFFIXES):
        return None
    named, served = name.suffix.lower(), SUFFIX_OF_MEDIA_TYPE.get(page.media_type)
    # Servers call anything that they do not know plain text.
    if named in FORMATS and (served in (None, ".txt") or FORMATS[named] == FORMATS.get(served)):
        return name.name
    return served and name.name + served


def _saved(page: Download, file: Path) -> Path:
    content = page.content
    if FORMATS[file.suffix.lower()] != "pdf" and webencodings.lookup(page.charset or ""):
        # The mark outranks a charset that the page itself declares, as the header did.
        content = codecs.BOM_UTF8 + webencodings.decode(content, page.charset)[0].encode()
    file.write_bytes(content)
    return file
