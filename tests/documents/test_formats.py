import os
from pathlib import Path
from tempfile import TemporaryDirectory

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from steward.knowledge.documents.formats import FORMATS
from tests.support.documents import pdf, read

RST = """\
.. _guide:

=====
Guide
=====

Pools keep connections.

Limits of ``Pool``
------------------

.. py:function:: resize(n)

   Sets the size.

Call it::

    pool.resize(2)

    Title
    -----

.. include:: {secret}

.. raw:: html
   :file: {secret}

Next
====

Done.
"""
HTML = """\
<!doctype html><title>Pools - Site</title><script>track()</script>
<nav>Home</nav><main><h1>Pools<a class="headerlink" href="#p">¶</a></h1>
<p>Set <code>max_size</code> to <a href="x">2 &lt; 3</a>.
<h2>Example</h2><pre><span>a = 1</span>

```
# comment<br>b = 2</pre>
<table><tr><th>Name<th>Default<tr><td>size<td>5</table></main><footer>Copyright</footer>
"""
MDX = """\
---
title: "Pools"
---
import Tabs from '@theme/Tabs';

<Tabs>
  <Tab value="a">

    ## Limits

    ```js
    import x from 'y';

    # not a heading
    ```

  </Tab>
</Tabs>
"""


def passages(folder, name, content):
    reading = read(folder, {name: content})
    assert reading.skipped == ()
    return [(chunk.headings, chunk.text) for chunk in reading.chunks]


def test_front_matter_gives_the_title_and_comments_are_left_out(tmp_path):
    page = "---\ntitle: Pools\nweight: 3\n---\n<!-- a > b\n-->\n\nIdle ones close.\n\n<br/>\n"
    assert passages(tmp_path, "a.md", page) == [(("Pools",), "Idle ones close.")]


def test_mdx_keeps_what_components_hold_and_drops_the_script(tmp_path):
    ((headings, text),) = passages(tmp_path, "a.mdx", MDX)
    assert headings == ("Pools", "Limits")
    assert text == MDX[MDX.index("    ## Limits") : MDX.rindex("```") + 3]


def test_restructured_text_keeps_sphinx_directives_and_includes_no_file(tmp_path):
    (tmp_path / "secret").write_text("hunter2")
    found = passages(tmp_path / "docs", "a.rst", RST.format(secret=tmp_path / "secret"))
    assert found == [
        (("Guide",), "=====\nGuide\n=====\n\nPools keep connections."),
        (("Guide", "Limits of Pool"), RST[RST.index("Limits") : RST.index("\n\n.. include")]),
        (("Guide", "Limits of Pool", "Next"), "Next\n====\n\nDone."),
    ]


def test_a_literal_block_with_blank_lines_stays_whole(tmp_path):
    code = "    client.get(url)\n\n" * 60
    found = passages(tmp_path, "a.rst", f"Use\n===\n\nLike this::\n\n{code}")
    assert [text.count("client.get") for _, text in found] == [60]


def test_html_gives_its_main_content_without_the_furniture(tmp_path):
    first, second = passages(tmp_path, "a.html", HTML)
    assert first == (("Pools",), "# Pools\n\nSet `max_size` to 2 < 3.")
    assert second[0] == ("Pools", "Example")
    assert "````\na = 1\n\n```\n# comment\nb = 2\n````" in second[1]
    assert second[1].endswith("| size | 5 |")


def test_html_is_read_in_the_charset_that_it_declares(tmp_path):
    page = '<meta charset="iso-8859-1"><title>Größe</title><p>Fünf – sechs'.encode("cp1252")
    assert passages(tmp_path, "a.HTM", page) == [(("Größe",), "Fünf – sechs")]


def test_a_pdf_names_each_page_and_follows_its_bookmarks(tmp_path):
    manual = pdf([["Preface.", "1. Pools", "They idle."], ["Then they close."]], bookmark="Pools")
    assert [(c.page, c.headings, c.text) for c in read(tmp_path, {"m.pdf": manual}).chunks] == [
        ("m.pdf#page=1", (), "Preface."),
        ("m.pdf#page=1", ("Pools",), "1. Pools\nThey idle."),
        ("m.pdf#page=2", ("Pools",), "Then they close."),
    ]


@pytest.mark.parametrize("name", ["a.md", "a.mdx", "a.rst", "a.txt", "a.html"])
@pytest.mark.parametrize(("encoding", "end"), [("utf-8-sig", "\r\n"), ("utf-16", "\r")])
def test_a_file_saved_another_way_gives_the_same_chunks(tmp_path, name, encoding, end):
    page = "Größe\n=====\n\nOne.\n\nTwo.\n"
    saved = page.replace("\n", end).encode(encoding)
    assert passages(tmp_path / "saved", name, saved) == passages(tmp_path / "clean", name, page)


def test_each_skipped_file_is_named_with_its_reason_and_stops_no_other(tmp_path):
    files = {
        ".drafts/a.md": ("x", "hidden"),
        "big.md": (b"x" * 10_000_001, "larger than 10,000,000"),
        "binary.txt": (b"a\0b", "NUL"),
        "broken.pdf": (b"%PDF-1.4 and no more", "damaged"),
        "deep.html": ("<div>" * 5000 + "x", "nested"),
        "empty.md": ("\n", "no text"),
        "latin.md": ("Größe".encode("latin-1"), "save it as UTF-8"),
        "lfs.pdf": ("version https://git-lfs.github.com/spec/v1\n", "LFS"),
        "logo.png": (b"\x89PNG", "format"),
        "scan.pdf": (pdf([[]]), "OCR"),
    }
    os.mkfifo(tmp_path / "pipe.md")
    reading = read(tmp_path, {"good.md": "Fine."} | {name: f[0] for name, f in files.items()})
    assert [chunk.page for chunk in reading.chunks] == ["good.md"]
    reasons = {skipped.page: skipped.reason for skipped in reading.skipped}
    assert "not a regular file" in reasons.pop("pipe.md")
    for (name, (_, cause)), (page, reason) in zip(files.items(), reasons.items(), strict=True):
        assert name.startswith(page) and cause in reason


def test_include_and_exclude_work_as_in_gitignore(tmp_path):
    files = dict.fromkeys(["a.md", "b.txt", "api/c.md", "api/old/d.md", "CHANGES.md"], "Text.")
    reading = read(tmp_path, files, include=("*.md",), exclude=("old/", "/CHANGES.md"))
    assert ([chunk.page for chunk in reading.chunks], reading.skipped) == (["a.md", "api/c.md"], ())


ODD = [
    *("\n", "\n\n", "\r", "   ", "\t", "\x0c", "\x85", "\u2028", "\ufeff", "é", "水", "Word", "# "),
    *("===\n", "-----\n", "---\n", "```", "::\n", ".. ", ".. code:: x\n", "| ", "* ", "1. "),
    *("<h1>", "<pre>", "<table><td colspan=x>", "<ol start=²><li>", "<!--", "<![", "&#0;"),
    *("<meta charset=x>", "<?xml ", "+--+\n", "== ==\n", ":a: ", "%PDF-1.4\n", ">>> ", "&#xd800;"),
]  # fmt: skip


@settings(max_examples=150)
@given(st.lists(st.sampled_from(ODD), max_size=25).map("".join).map(str.encode) | st.binary())
def test_any_file_is_read_or_skipped_and_its_text_can_be_stored(content):
    names = {f"page{suffix}" for suffix in {kind: s for s, kind in FORMATS.items()}.values()}
    with TemporaryDirectory() as folder:
        reading = read(Path(folder), dict.fromkeys(names, content))
    assert {item.page for item in (*reading.chunks, *reading.skipped)} == names
    for chunk in reading.chunks:
        assert chunk.text.strip()
        assert b"\0" not in "".join((*chunk.headings, chunk.text)).encode()
