import gzip
import json
import pickle
import tarfile

import pytest

from memory.errors import InputTooLarge, InvalidInput, NotFound, SourceRefused, Unavailable
from steward.knowledge.documents.git import export
from steward.knowledge.documents.reading import read_chunks
from steward.knowledge.documents.settings import SourceSettings
from steward.knowledge.documents.sources import fetch, fetch_manifest
from tests.support.documents import commit, git, pdf, publish, tarred, write, zipped
from tests.support.web import web_server

OWNER = SourceSettings().access("default", keyed=False)


def keyed(tenant="acme", **places):
    return SourceSettings(allow={"acme": places}).access(tenant, keyed=True)


def manifest_of(source_url, **fields):
    entry = {"product": "tide", "version": "1", "status": "active", "source_url": str(source_url)}
    return {"knowledge.yaml": json.dumps([entry | fields])}


@pytest.fixture
def web(tmp_path):
    with web_server(tmp_path / "web") as server:
        yield server


@pytest.fixture
def load(tmp_path):
    """From a manifest's location to its first entry's pages, skipped files and commit."""

    def load(location, access=OWNER, ref=""):
        manifest = fetch_manifest(str(location), access, tmp_path / "scratch", ref)
        source = fetch(
            pickle.loads(pickle.dumps(manifest)), manifest.entries[0], tmp_path / "scratch"
        )
        reading = read_chunks(source)
        load.commit, load.skipped = source.commit, {s.page: s.reason for s in reading.skipped}
        return {chunk.page: chunk.text for chunk in reading.chunks}

    return load


@pytest.fixture
def pages(tmp_path, load):
    def pages(source_url, access=OWNER, **fields):
        return load(write(tmp_path / "team", manifest_of(source_url, **fields)), access)

    return pages


def test_the_owner_names_any_folder_or_file(tmp_path, pages):
    docs = write(tmp_path / "the docs", {"a.md": "One."})
    for location in (docs, "../the docs", "..\\the docs\\", docs.as_uri(), docs / "a.md"):
        assert pages(location) == {"a.md": "One."}


def test_a_missing_source_names_its_entry(pages):
    with pytest.raises(NotFound, match=r"entry 1 \(tide 1\): source_url: There is no folder"):
        pages("absent")


def test_a_keyed_caller_reaches_only_its_tenants_folders(tmp_path, pages):
    team = write(tmp_path / "team", {"docs/a.md": "One."})
    other = write(tmp_path / "team-other", {"b.md": "Secret."})
    (team / "link").symlink_to(other)
    assert pages("docs", keyed(folders=[team])) == {"a.md": "One."}
    for location in (other, "../team-other", "link", other.as_uri(), "../absent"):
        with pytest.raises(SourceRefused, match=r"knowledge\.sources\.allow\.acme"):
            pages(location, keyed(folders=[team]))
    with pytest.raises(SourceRefused):
        pages("docs", keyed("another", folders=[team]))


def test_a_keyed_caller_reaches_only_its_tenants_hosts(tmp_path, web, pages):
    write(web.folder, {"a.md": "One."})
    for url in (f"{web.url}/a.md", f"{web.url}/docs.git"):
        with pytest.raises(SourceRefused, match="not among the hosts"):
            pages(url, keyed(folders=[tmp_path], hosts=["127.0.0.1"]))
    assert web.requests == []
    assert pages(f"{web.url}/a.md", keyed(folders=[tmp_path], hosts=[web.host])) == {"a.md": "One."}


def test_no_link_leads_out_of_a_source(tmp_path, load, pages):
    root = write(tmp_path / "project", {"README.md": "Read me.", ".env": "Key.", "docs/a.md": "A."})
    write(tmp_path, {"private/b.md": "Secret."})
    links = {
        "index.md": "../README.md",
        "env.md": "../.env",
        "file.md": "../../private/b.md",
        "folder": "../../private",
        "here": ".",
        "loop.md": "loop.md",
    }
    for name, destination in links.items():
        (root / "docs" / name).symlink_to(destination)
    assert pages(root, path="docs") == {"a.md": "A.", "index.md": "Read me."}
    assert set(load.skipped) == {"env.md", "file.md", "folder/", "here/", "loop.md"}
    with pytest.raises(SourceRefused, match="outside"):
        pages(root, path="docs/folder")


def test_a_working_tree_gives_its_commit_and_says_when_it_differs(tmp_path, load):
    head = commit(tmp_path / "repo", {"docs/a.md": "One."} | manifest_of("docs"))
    assert fetch_manifest(str(tmp_path / "repo"), OWNER, tmp_path).commit == head
    assert (load(tmp_path / "repo"), load.commit) == ({"a.md": "One."}, head)
    write(tmp_path / "repo", {"docs/a.md": "Two."})
    assert (load(tmp_path / "repo"), load.commit) == ({"a.md": "Two."}, f"{head}-dirty")
    assert (load(tmp_path / "repo", ref="main"), load.commit) == ({"a.md": "One."}, head)


def test_a_git_source_is_read_at_its_ref_and_path(tmp_path, web, load, pages):
    repo = tmp_path / "repo"
    old = commit(repo, {"docs/a.md": "Old.", "b.md": "No.", ".gitattributes": "docs export-ignore"})
    git(repo, "tag", "--annotate", "--message=Release", "1.10")
    new = commit(repo, {"docs/a.md": "New."})
    url = publish(repo, web)
    for location in (repo.as_uri(), url, f"git+{url}", web.folder / "docs.git"):
        assert (pages(location, path="docs"), load.commit) == ({"a.md": "New."}, new)
    for ref in ("1.10", old):
        assert (pages(repo, ref=ref, path="docs/"), load.commit) == ({"a.md": "Old."}, old)
    assert pages(url, keyed(folders=[tmp_path], hosts=[web.host]), path="b.md") == {"b.md": "No."}
    with pytest.raises(Unavailable, match="couldn't find remote ref v9"):
        pages(repo, ref="v9")
    with pytest.raises(NotFound, match="has no 'manual' at main"):
        pages(repo, ref="main", path="manual")
    with pytest.raises(SourceRefused, match="http or https"):
        pages(repo, keyed(folders=[tmp_path]), ref="main")


def test_a_remote_manifest_reads_its_own_checkout(tmp_path, web, load):
    head = commit(tmp_path / "repo", {"docs/a.md": "One."} | manifest_of("./docs"))
    assert (load(publish(tmp_path / "repo", web)), load.commit) == ({"a.md": "One."}, head)


@pytest.mark.parametrize("form", ["{}", "file://{}", "../../private", "link"])
def test_a_remote_manifest_names_nothing_else_on_this_machine(tmp_path, web, load, form):
    private = write(tmp_path / "private", {"a.md": "Secret."})
    repo = write(tmp_path / "repo", manifest_of(form.format(private)))
    (repo / "link").symlink_to(private)
    commit(repo, {})
    with pytest.raises(SourceRefused, match="outside"):
        load(publish(repo, web))


def test_a_manifest_on_a_web_server_names_sources_beside_it(tmp_path, web, load):
    write(web.folder, {"a.md": "One."} | manifest_of("a.md"))
    assert load(f"{web.url}/knowledge.yaml") == {"a.md": "One."}
    write(web.folder, manifest_of(web.folder))
    with pytest.raises(SourceRefused, match="remote manifest"):
        load(f"{web.url}/knowledge.yaml")


def test_git_takes_only_safe_protocols(tmp_path, pages):
    with pytest.raises(InvalidInput, match="not an https, http, ssh or git URL"):
        pages(f"ext::touch {tmp_path}/ran ://", ref="main")
    assert not (tmp_path / "ran").exists()


def test_git_asks_for_no_password_and_shows_none(web, pages):
    web.replies["/docs.git/info/refs?service=git-upload-pack"] = (
        401,
        {"WWW-Authenticate": "Basic"},
        [],
    )
    for credentials in ("", "me:hunter2@", "hunter2@"):
        with pytest.raises(Unavailable, match="Git cannot fetch") as refusal:
            pages(f"http://{credentials}{web.host}/docs.git")
        assert "hunter2" not in str(refusal.value)


def test_git_is_stopped_at_its_deadline(tmp_path, web):
    web.replies["/docs.git/info/refs?service=git-upload-pack"] = (200, {}, iter(lambda: b" ", None))
    with pytest.raises(Unavailable, match=r"within 0\.3 s"):
        export(f"{web.url}/docs.git", "", ".", tmp_path / "out", OWNER, 0.3)


def test_a_web_page_is_read_by_its_type_and_charset(web, pages):
    html = '<meta charset="utf-8"><h1>Größe</h1>'.encode("latin-1")
    web.replies["/guide/"] = (200, {"Content-Type": "text/html; charset=ISO-8859-1"}, [html])
    web.replies["/a.rst"] = (200, {"Content-Type": "text/plain"}, [b"Text."])
    web.replies["/get?id=1"] = (200, {"Content-Type": "application/pdf"}, [pdf([["Text."]])])
    assert pages(f"{web.url}/guide/") == {"guide.html": "# Größe"}
    assert pages(f"{web.url}/a.rst") == {"a.rst": "Text."}
    assert pages(f"{web.url}/get?id=1") == {"get.pdf#page=1": "Text."}


def test_an_archive_is_read_without_its_wrapping_folder(web, pages):
    files = {"tide-1.0/docs/a.md": "One.", "tide-1.0/setup.py": ""}
    archives = {f"d.tar.{kind}": tarred(files, compression=kind) for kind in ("gz", "bz2", "xz")}
    archives |= {"d.zip": zipped(files), "latest": zipped(files)}
    write(web.folder, archives)
    for name in archives:
        assert pages(f"{web.url}/{name}", path="docs") == {"a.md": "One."}
    assert pages(web.folder / "d.zip", path="tide-1.0/docs") == {"a.md": "One."}


def test_no_archive_member_lands_outside(tmp_path, load, pages):
    private = write(tmp_path / "private", {"a.md": "Secret."})
    for archive in (
        zipped({"../../private/b.md": "x"}),
        zipped({"..\\..\\private\\b.md": "x"}),
        tarred({f"{private}/b.md": "x"}),
        tarred({"out/b.md": "x"}, [("out", private)]),
        tarred({}, [("out", private), ("out/b.md", "a.md")]),
    ):
        with pytest.raises((SourceRefused, InvalidInput)):
            pages(write(tmp_path, {"d.zip": archive}) / "d.zip")
        assert [path.name for path in private.iterdir()] == ["a.md"]
    write(tmp_path, {"d.tgz": tarred({"b.md": "Mine."}, [("a.md", private / "a.md")])})
    assert pages(tmp_path / "d.tgz") == {"b.md": "Mine."}
    assert "outside" in load.skipped["a.md"]


@pytest.mark.parametrize("kind", [tarfile.REGTYPE, tarfile.XHDTYPE, tarfile.GNUTYPE_LONGNAME])
def test_an_archive_is_refused_by_the_size_that_it_declares(tmp_path, pages, kind):
    member = tarfile.TarInfo("a.md")
    member.type, member.size = kind, 4_000_000_000
    write(tmp_path, {"d.tgz": gzip.compress(member.tobuf() + bytes(4096))})
    with pytest.raises(InputTooLarge, match="500,000,000 bytes"):
        pages(tmp_path / "d.tgz")


def test_a_damaged_archive_is_an_error_and_never_half_a_source(tmp_path, pages):
    files = {f"{number}.md": f"Page {number}." for number in range(9)}
    plain = tarred(files, compression="")
    for content in (tarred(files)[:-30], zipped(files)[:-30], plain[:2048], plain[:2100], b"<p>"):
        with pytest.raises(InvalidInput, match="Cannot unpack"):
            pages(write(tmp_path, {"d.zip": content}) / "d.zip")
