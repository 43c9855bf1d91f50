"""Fetching a trigger's calendar or new mail. Both block, and both read the password afresh."""

from hashlib import blake2b
from pathlib import Path
from urllib.parse import quote

from memory.errors import InvalidFile
from memory.fetching import Access, local_path, read_file
from router.anticipation.definitions import Definition
from router.anticipation.readers.values import NewMail

_MAX_PASSWORD_BYTES = 4_096


def calendar(definition: Definition, access: Access) -> tuple[bytes, str]:
    """Its content, and a fingerprint of that."""
    from router.anticipation.readers.calendar import fetch_calendar

    location = definition.location
    if (password := _password(definition, access)) and not local_path(location):
        location = location.replace("@", f":{quote(password, safe='')}@", 1)
    content = fetch_calendar(location, access)
    return content, blake2b(content, digest_size=16).hexdigest()


def mail(definition: Definition, access: Access, mark: str) -> NewMail:
    from router.anticipation.readers.mail import read_mail

    return read_mail(definition.location, access, mark, _password(definition, access))


def _password(definition: Definition, access: Access) -> str:
    if not definition.password_file:
        return ""
    path = access.check_path(local_path(definition.password_file) or Path())
    try:
        return read_file(path, _MAX_PASSWORD_BYTES).decode("utf-8-sig").rstrip("\r\n")
    except UnicodeError:
        raise InvalidFile(f"{path} is not UTF-8 text.") from None
