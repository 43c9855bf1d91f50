"""Outside files that a caller names: which ones they may reach, and bounded reads of them."""

import os
import re
import ssl
import time
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from urllib.parse import unquote, urlsplit

import httpx

from memory.config_file import Section
from memory.errors import InputTooLarge, InvalidInput, NotFound, SourceRefused, Unavailable

MAX_REDIRECTS = 5


class Places(Section):
    """What the settings allow one tenant to reach."""

    folders: tuple[Path, ...] = ()
    # "docs.example.com" (the standard ports), "docs.example.com:8443" or "*.example.com".
    hosts: tuple[str, ...] = ()

    def has_host(self, host: str, port: int | None) -> bool:
        address = host.lower() if port is None else f"{host.lower()}:{port}"
        return any(
            address.endswith(allowed[1:]) if allowed.startswith("*.") else address == allowed
            for allowed in map(_plain_host, self.hosts)
        )


def _plain_host(written: str) -> str:
    plain = written.lower().replace("[", "").replace("]", "")
    return plain.removesuffix(":443").removesuffix(":80")


@dataclass(frozen=True, slots=True)
class Access:
    """The keyless user owns the machine and reaches anything. A keyed caller reaches `places`.

    `setting` is where the settings keep `places`, for the message that says how to allow more.
    """

    keyed: bool = False
    places: Places = Places()  # noqa: RUF009
    setting: str = "the settings"

    def check_path(self, path: Path) -> Path:
        """The path with its links resolved, if the caller may read it."""
        real = real_path(path)
        folders = (real_path(folder.expanduser()) for folder in self.places.folders)
        if self.keyed and not any(map(real.is_relative_to, folders)):
            raise SourceRefused(
                f"{path} is outside the folders that this tenant may read: see {self.setting}."
            )
        return real

    def check_host(self, host: str, port: int | None = None) -> None:
        if self.keyed and not self.places.has_host(host, port):
            address = host if port is None else f"{host}:{port}"
            raise SourceRefused(
                f"{address} is not among the hosts that this tenant may reach: see {self.setting}."
            )


@dataclass(frozen=True, slots=True)
class Download:
    content: bytes
    # After redirects, and without a password or query.
    url: str
    media_type: str
    charset: str | None


def real_path(path: Path) -> Path:
    """Unlike `Path.resolve`, this does not raise on a loop of links."""
    if "\0" in str(path):
        raise InvalidInput("A path contains a NUL character: remove it.")
    return Path(os.path.realpath(path))


def local_path(location: str) -> Path | None:
    """The path that `location` names, or None if it is the URL of another place."""
    if location.lower().startswith("file://"):
        host, slash, path = location[len("file://") :].partition("/")
        return Path(unquote(slash + path)) if host in ("", "localhost") else None
    return None if "://" in location else Path(os.path.expanduser(location))  # noqa: PTH111


def without_secrets(url: str) -> str:
    """A URL for messages and records. Tokens travel before the host and in the query."""
    if "://" not in url:
        return url
    try:
        parts = urlsplit(url)
    except ValueError:
        return "the URL"
    return f"{parts.scheme}://{parts.netloc.rpartition('@')[2]}{parts.path}"


def read_file(path: Path, limit: int) -> bytes:
    """A regular file's content. A pipe or a device would block, so it counts as missing."""
    try:
        if not path.is_file():
            raise NotFound(f"There is no file {path}.")
        with path.open("rb") as file:
            content = file.read(limit + 1)
    except OSError as error:
        raise Unavailable(f"Cannot read {path}: {error.strerror}.") from error
    if len(content) > limit:
        raise InputTooLarge(f"{path} is larger than {limit:,} bytes.")
    return content


def web_url(url: str) -> httpx.URL:
    try:
        parsed = httpx.URL(url)
        named = re.fullmatch(rb"[\w.:-]+", parsed.raw_host)
        if parsed.scheme in ("http", "https") and named and 0 <= (parsed.port or 0) < 2**16:
            return parsed
    except httpx.InvalidURL, ValueError:
        pass
    raise InvalidInput(f"{without_secrets(url)} is not an http or https URL.")


def download(url: str, access: Access, limit: int, seconds: float) -> Download:
    """GET, within `limit` bytes and `seconds`.

    A redirect is followed on the same host, or to one that the settings list for the tenant.
    """
    target, name = web_url(url), without_secrets(url)
    access.check_host(target.host, target.port)
    deadline = time.monotonic() + seconds
    headers = {"Accept-Encoding": "gzip", "User-Agent": "memory-steward"}
    try:
        with httpx.Client(headers=headers, verify=_tls()) as client:
            for _ in range(MAX_REDIRECTS + 1):
                left = max(deadline - time.monotonic(), 0.001)
                with client.stream("GET", target, timeout=left) as reply:
                    if reply.next_request is None:
                        return _received(reply, limit, deadline)
                    target = _redirected(target, reply.next_request.url, access)
    except httpx.TimeoutException as error:
        raise Unavailable(f"{name} did not arrive within {seconds:g} s.") from error
    except (httpx.HTTPError, httpx.InvalidURL, UnicodeError) as error:
        raise Unavailable(f"Cannot fetch {name}: {error}.") from error
    raise Unavailable(f"{name} redirects more than {MAX_REDIRECTS} times.")


@cache
def _tls() -> ssl.SSLContext:
    return httpx.create_ssl_context()


def _redirected(origin: httpx.URL, target: httpx.URL, access: Access) -> httpx.URL:
    redirect = f"{without_secrets(str(origin))} redirects to {without_secrets(str(target))}"
    if target.scheme not in ("https", origin.scheme):
        raise SourceRefused(f"{redirect}, which is not https.")
    if (target.host, target.port) == (origin.host, origin.port):
        return target.copy_with(userinfo=origin.userinfo)
    if not access.places.has_host(target.host, target.port):
        raise SourceRefused(
            f"{redirect}, another host. Give that URL, or list its host in {access.setting}."
        )
    return target


def _received(reply: httpx.Response, limit: int, deadline: float) -> Download:
    name = without_secrets(str(reply.url))
    if reply.status_code != httpx.codes.OK:
        failure = NotFound if reply.status_code in (404, 410) else Unavailable
        raise failure(f"{name} answered with HTTP status {reply.status_code}.")
    # One read of gzip expands at most a thousandfold. Other codings have no such bound.
    if reply.headers.get("content-encoding", "identity").lower() not in ("identity", "gzip"):
        raise Unavailable(f"{name} was sent in an encoding that was not asked for.")
    too_large = InputTooLarge(f"{name} is larger than {limit:,} bytes.")
    if int(reply.headers.get("content-length", 0)) > limit:
        raise too_large
    content = bytearray()
    for piece in reply.iter_bytes():
        content += piece
        if len(content) > limit:
            raise too_large
        if time.monotonic() > deadline:
            raise httpx.ReadTimeout("The deadline has passed.")
    media_type = reply.headers.get("content-type", "").partition(";")[0].strip().lower()
    return Download(bytes(content), name, media_type, reply.charset_encoding)
