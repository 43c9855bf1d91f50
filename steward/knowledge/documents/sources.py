"""Brings a manifest, and the source of each of its entries, to this machine."""

from dataclasses import dataclass
from pathlib import Path

from memory.config_file import MAX_FILE_BYTES
from memory.errors import NotFound
from memory.fetching import Access, local_path, read_file
from steward.knowledge.documents.manifest import Entry, parse_manifest

MANIFEST_NAME = "knowledge.yaml"


@dataclass(frozen=True, slots=True)
class Manifest:
    entries: tuple[Entry, ...]
    # Where it came from, with no password or token: fit for the audit log.
    location: str
    # Empty if it is not in a Git repository.
    commit: str
    access: Access
    # What relative sources start from.
    base: Path


@dataclass(frozen=True, slots=True)
class Source:
    """An entry's docs on this machine. `start` is the folder or file to read, inside `root`."""

    root: Path
    start: Path
    # Empty if it is not in a Git repository.
    commit: str = ""
    include: tuple[str, ...] = ()
    exclude: tuple[str, ...] = ()


def fetch_manifest(location: str, access: Access, scratch: Path, ref: str = "") -> Manifest:
    """`location` is a manifest file, or a folder or Git URL that holds `knowledge.yaml`.

    `ref` is a Git branch, tag or commit. A relative path starts from the server's working
    folder, so a client sends an absolute one. Every failure is a `StewardError`.
    """
    path = access.check_path(local_path(location) or Path(location))
    file = access.check_path(path / MANIFEST_NAME) if path.is_dir() else path
    entries = parse_manifest(read_file(file, MAX_FILE_BYTES), file.name)
    return Manifest(entries, location, "", access, file.parent)


def fetch(manifest: Manifest, entry: Entry, scratch: Path) -> Source:
    """A local folder is read in place. Anything else is put under `scratch`."""
    root = manifest.access.check_path(manifest.base / (local_path(entry.source_url) or ""))
    if not root.exists():
        raise NotFound(f"{entry.product} {entry.version}: source_url: there is no {root}.")
    return Source(root, root / entry.path, "", entry.include, entry.exclude)
