import gzip
from itertools import repeat

import pytest

from memory.errors import InputTooLarge, InvalidInput, NotFound, SourceRefused, Unavailable
from memory.fetching import Access, Places, download
from tests.support.web import web_server


@pytest.fixture
def web(tmp_path):
    with web_server(tmp_path) as server:
        server.replies["/page"] = (200, {}, [b"text"])
        yield server


def get(url, access=Access(), limit=1000, seconds=30):  # noqa: B008
    return download(url, access, limit, seconds).content


def test_a_host_is_allowed_by_its_whole_name_and_port():
    places = Places(hosts=["Docs.Example.com:443", "*.example.org", "example.net:8443"])
    allowed = [("docs.example.com", None), ("a.b.example.org", None), ("example.net", 8443)]
    refused = [("docs.example.com", 22), ("badexample.org", None), ("example.net", None)]
    assert all(places.has_host(*address) for address in allowed)
    assert not any(places.has_host(*address) for address in refused)


def test_a_redirect_is_followed_on_the_same_host_and_not_for_ever(web):
    web.replies["/old"] = (301, {"Location": "/page"}, [])
    web.replies["/loop"] = (302, {"Location": "/loop"}, [])
    assert get(f"{web.url}/old") == b"text"
    with pytest.raises(Unavailable, match="redirects more than 5"):
        get(f"{web.url}/loop")


@pytest.mark.parametrize("keyed", [False, True])
def test_a_redirect_to_another_host_needs_the_settings_and_takes_no_password(tmp_path, web, keyed):
    with web_server(tmp_path) as first:
        first.replies["/"] = (302, {"Location": f"{web.url}/page"}, [])
        url = f"http://me:hunter2@{first.host}/"
        with pytest.raises(SourceRefused, match="another host"):
            get(url, Access(keyed, Places(hosts=[first.host])))
        assert web.requests == []
        assert get(url, Access(keyed, Places(hosts=[first.host, web.host]))) == b"text"
    assert "Authorization" not in web.requests[0][1]


def test_a_redirect_to_a_file_is_refused(tmp_path, web):
    web.replies["/"] = (302, {"Location": tmp_path.as_uri()}, [])
    with pytest.raises(SourceRefused, match="not https"):
        get(web.url)


@pytest.mark.parametrize(
    ("headers", "pieces"),
    [
        ({"Content-Length": "1001"}, []),
        ({}, repeat(b"x" * 100)),
        ({"Content-Encoding": "gzip"}, [gzip.compress(bytes(100_000))]),
    ],
)
def test_a_reply_past_the_limit_is_refused(web, headers, pieces):
    web.replies["/"] = (200, headers, pieces)
    with pytest.raises(InputTooLarge, match="1,000 bytes"):
        get(web.url)


def test_a_reply_that_never_ends_meets_the_deadline(web):
    web.replies["/"] = (200, {}, repeat(b"x"))
    with pytest.raises(Unavailable, match=r"within 0\.1 s"):
        get(web.url, limit=10**9, seconds=0.1)


def test_an_error_shows_no_password_or_token(web):
    with pytest.raises(NotFound, match="status 404") as failure:
        get(f"http://me:hunter2@{web.host}/absent?token=hunter2")
    assert "hunter2" not in str(failure.value)


@pytest.mark.parametrize("url", ["gopher://127.0.0.1/", "http://", "http://[", "http://a\0b/"])
def test_what_is_not_a_web_url_is_refused(url):
    with pytest.raises(InvalidInput, match="not an http or https URL"):
        get(url)
