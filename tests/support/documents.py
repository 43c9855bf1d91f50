"""Folders, repositories, archives and PDFs to read."""

import io
import os
import subprocess
import tarfile
import zipfile

from steward.knowledge.documents.reading import read_chunks
from steward.knowledge.documents.sources import Source


def write(folder, files):
    for name, content in files.items():
        path = folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return folder


def read(folder, files, **options):
    return read_chunks(Source(write(folder, files), folder, **options))


def git(folder, *arguments):
    identity = ("-c", "user.name=Test", "-c", "user.email=test@example.com")
    environment = {"PATH": os.environ["PATH"], "GIT_CONFIG_NOSYSTEM": "1"}
    command = ["git", *identity, *map(str, arguments)]
    return subprocess.check_output(command, cwd=folder, env=environment, text=True).strip()


def commit(folder, files):
    git(write(folder, files), "init", "--quiet", "--initial-branch=main")
    git(folder, "add", "--all")
    git(folder, "commit", "--quiet", "--message=Change")
    return git(folder, "rev-parse", "HEAD")


def publish(repository, server):
    """The URL of a bare copy on a plain file server."""
    git(server.folder, "clone", "--quiet", "--bare", repository, "docs.git")
    git(server.folder / "docs.git", "update-server-info")
    return f"{server.url}/docs.git"


def zipped(files):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, text in files.items():
            archive.writestr(name, text)
    return buffer.getvalue()


def tarred(files, links=(), compression="gz"):
    """`links` are pairs of a name and where it leads. They are packed before the files."""
    buffer = io.BytesIO()
    with tarfile.open(fileobj=buffer, mode=f"w:{compression}") as archive:
        for name, destination in links:
            member = tarfile.TarInfo(name)
            member.type, member.linkname = tarfile.SYMTYPE, str(destination)
            archive.addfile(member)
        for name, text in files.items():
            member = tarfile.TarInfo(name)
            member.size = len(text.encode())
            archive.addfile(member, io.BytesIO(text.encode()))
    return buffer.getvalue()


def pdf(pages, bookmark=None):
    """`pages` are lists of lines. `bookmark` points at the first page."""
    numbers = [6 + 2 * page for page in range(len(pages))]
    objects = [
        f"<</Type/Catalog/Pages 2 0 R{'/Outlines 4 0 R' if bookmark else ''}>>",
        f"<</Type/Pages/Count {len(pages)}/Kids[{' '.join(f'{n} 0 R' for n in numbers)}]>>",
        "<</Type/Font/Subtype/Type1/BaseFont/Helvetica>>",
        "<</Type/Outlines/First 5 0 R/Last 5 0 R/Count 1>>",
        f"<</Title({bookmark})/Parent 4 0 R/Dest[6 0 R/Fit]>>",
    ]
    for number, lines in zip(numbers, pages, strict=True):
        stream = f"BT/F 12 Tf 16 TL 50 750 Td {' '.join(f'({line})Tj T*' for line in lines)} ET"
        objects += [
            f"<</Type/Page/Parent 2 0 R/MediaBox[0 0 612 792]/Contents {number + 1} 0 R"
            "/Resources<</Font<</F 3 0 R>>>>>>",
            f"<</Length {len(stream)}>>stream\n{stream}\nendstream",
        ]
    body = "".join(f"{n} 0 obj\n{content}\nendobj\n" for n, content in enumerate(objects, 1))
    return f"%PDF-1.4\n{body}trailer<</Root 1 0 R>>\n%%EOF".encode()
