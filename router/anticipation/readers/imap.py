"""An IMAP folder, opened with EXAMINE and read with PEEK, so that no flag changes."""

import base64
import imaplib
import re
import ssl
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from datetime import UTC, datetime
from typing import Any
from urllib.parse import unquote, urlsplit

from memory.errors import InvalidInput, NotFound, NotPossible, Unavailable
from memory.fetching import Access, without_secrets
from router.anticipation.readers.message import MAX_MESSAGE_BYTES
from router.anticipation.readers.values import one_line

SECONDS = 60
MAX_SESSION_BYTES = 50_000_000

_PORTS = {"imap": 143, "imaps": 993}
_LOOPBACK = ("localhost", "127.0.0.1", "::1")


class _Bounded(imaplib.IMAP4):
    """Gives up on a server that sends too much, or for too long."""

    def __init__(self, host: str, port: int, **options: Any) -> None:
        self._deadline, self._left = time.monotonic() + SECONDS, MAX_SESSION_BYTES
        super().__init__(host, port, timeout=SECONDS / 2, **options)

    def read(self, size: int) -> bytes:
        self._spend(size)
        return super().read(size)

    def readline(self) -> bytes:
        line = super().readline()
        self._spend(len(line))
        return line

    def _spend(self, size: int) -> None:
        self._left -= size
        if self._left < 0 or time.monotonic() > self._deadline:
            raise self.abort(f"it sent over {MAX_SESSION_BYTES:,} bytes or took over {SECONDS} s")


class _BoundedTls(_Bounded, imaplib.IMAP4_SSL):
    pass


class ImapFolder:
    def __init__(self, client: imaplib.IMAP4, folder: str, name: str) -> None:
        self._client, self._name = client, name
        status, counts = client.select(_quoted(_modified_utf7(folder)), readonly=True)
        if status != "OK":
            raise NotFound(f"{name} has no folder {folder!r}.")
        self._count = int(counts[-1] or 0)
        self._validity = int(client.response("UIDVALIDITY")[1][-1] or 0)

    def new_since(self, mark: str, limit: int) -> tuple[list[str], str]:
        """The UIDs of unread messages, oldest first, and the mark that follows them."""
        # When the folder's validity changes its UIDs mean nothing, and it is read as if new.
        known = re.fullmatch(rf"imap {self._validity} (\d+)", mark)
        last = int(known[1]) if known else 0
        wanted = f"UID {last + 1}:*" if known else f"{max(self._count - limit + 1, 1)}:*"
        found = self._ask("SEARCH", wanted) if self._count else []
        # A range that ends in * includes the newest message, even if that is below its start.
        uids = sorted(uid for line in found for uid in map(int, line.split()) if uid > last)[:limit]
        return list(map(str, uids)), f"imap {self._validity} {max(uids, default=last)}"

    def fetch(self, uid: str) -> tuple[bytes, datetime]:
        parts = self._ask("FETCH", uid, f"(INTERNALDATE BODY.PEEK[]<0.{MAX_MESSAGE_BYTES}>)")
        bodies = [part[1] for part in parts if isinstance(part, tuple)]
        notes = b" ".join(part[0] if isinstance(part, tuple) else part for part in parts)
        arrived = imaplib.Internaldate2tuple(notes)
        if not bodies or arrived is None:
            raise ValueError("the server did not send it")
        return bodies[0], datetime.fromtimestamp(time.mktime(arrived), UTC)

    def _ask(self, command: str, *arguments: str) -> list[Any]:
        with _translated(self._name):
            status, lines = self._client.uid(command, *arguments)
        return [line for line in lines if line] if status == "OK" else []


@contextmanager
def imap_folder(url: str, password: str, access: Access) -> Iterator[ImapFolder]:
    name = without_secrets(url)
    try:
        parts = urlsplit(url)
        host, port = parts.hostname or "", parts.port or _PORTS[parts.scheme]
        user, folder = unquote(parts.username or ""), unquote(parts.path.strip("/")) or "INBOX"
        password = password or unquote(parts.password or "")
        if not (host and user and parts.scheme in _PORTS and (user + password).isprintable()):
            raise ValueError
    except KeyError, ValueError:
        raise InvalidInput(
            f"{name} is not a mailbox. Give a Maildir's path, or imaps://user@host/folder."
        ) from None
    access.check_host(host, None if port == _PORTS[parts.scheme] else port)

    with _translated(name):
        if parts.scheme == "imaps":
            tls = ssl.create_default_context()
            client: _Bounded = _BoundedTls(host, port, ssl_context=tls)
        else:
            client = _Bounded(host, port)
        try:
            if parts.scheme == "imap" and host not in _LOOPBACK:
                client.starttls(ssl.create_default_context())
            _log_in(client, user, password, name)
            yield ImapFolder(client, folder, name)
            with suppress(OSError, imaplib.IMAP4.error):
                client.logout()
        finally:
            with suppress(OSError):
                client.shutdown()


@contextmanager
def _translated(name: str) -> Iterator[None]:
    try:
        yield
    except (OSError, ValueError, imaplib.IMAP4.error) as error:
        raise Unavailable(f"Cannot read {name}: {one_line(error)}") from error


def _log_in(client: imaplib.IMAP4, user: str, password: str, name: str) -> None:
    try:
        if "AUTH=PLAIN" in client.capabilities:
            client.authenticate("PLAIN", lambda _: f"\0{user}\0{password}".encode())
        else:
            client.login(_quoted(user), password)
    except imaplib.IMAP4.abort:
        raise
    except imaplib.IMAP4.error, UnicodeError:
        raise NotPossible(f"{name} refused the user name or password.") from None


def _quoted(text: str) -> str:
    return '"' + re.sub(r'["\\]', r"\\\g<0>", text) + '"'


def _modified_utf7(folder: str) -> str:
    """RFC 3501, 5.1.3. Control characters are encoded too, so a name cannot end a command."""

    def encoded(run: re.Match[str]) -> str:
        return f"&{base64.b64encode(run[0].encode('utf-16-be'), b'+,').decode().rstrip('=')}-"

    return re.sub(r"[^ -~]+", encoded, folder.replace("&", "&-"))
