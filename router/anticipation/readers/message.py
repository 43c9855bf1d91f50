"""One mail message, from its bytes."""

import codecs
import re
from datetime import UTC, datetime
from email import message_from_bytes, policy
from email.headerregistry import BaseHeader, HeaderRegistry, UnstructuredHeader
from email.message import EmailMessage
from email.utils import getaddresses, parsedate_to_datetime
from itertools import count
from typing import Any

import webencodings

from memory.identity import digest
from router.anticipation.readers.markup import visible_text
from router.anticipation.readers.values import MAX_PEOPLE, Contact, Message, clipped, one_line

# Only this much of a message is read. Its text comes before its attachments.
MAX_MESSAGE_BYTES = 500_000
MAX_HEADER_LENGTH = 10_000
MAX_MIME_HEADER_LENGTH = 500
MAX_PARTS = 200

_AS_TEXT = HeaderRegistry(default_class=UnstructuredHeader, use_default_map=False)
# The standard parser of structured headers takes quadratic time.
_POLICY = policy.default.clone(
    header_factory=lambda name, value: policy.default.header_factory(
        name, value[:MAX_MIME_HEADER_LENGTH]
    )
)


def parse_message(content: bytes, arrived: datetime) -> Message:
    """Raises `ValueError`, with the reason, if it is not a message that can be read."""
    content = content[:MAX_MESSAGE_BYTES].removeprefix(b"\xef\xbb\xbf").lstrip()
    parts = count()

    def new_part(policy: Any) -> EmailMessage:
        if next(parts) > MAX_PARTS:
            raise ValueError(f"it has more than {MAX_PARTS} parts")
        return EmailMessage(policy)

    mail: Any = message_from_bytes(content, policy=_POLICY.clone(message_factory=new_part))
    headers: dict[str, str] = {}
    for name, value in mail.raw_items():
        name = name.lower()
        if name in ("to", "cc") and name in headers:
            headers[name] = f"{headers[name]}, {value}"[:MAX_HEADER_LENGTH]
        headers.setdefault(name, value[:MAX_HEADER_LENGTH])
    if not headers.keys() & {"from", "to", "subject"}:
        raise ValueError("it has no From, To or Subject header, so it is not a mail message")

    text = clipped(_body(mail))
    subject = one_line(_decoded(headers.get("subject", "")))
    identity = [one_line(headers.get(name, "")) for name in ("message-id", "from", "date")]
    recipients = [*_contacts(headers.get("to", "")), *_contacts(headers.get("cc", ""))]
    return Message(
        id=digest(*identity, subject, "" if identity[0] else text),
        sender=next(iter(_contacts(headers.get("from", ""))), None),
        recipients=tuple(dict.fromkeys(recipients))[:MAX_PEOPLE],
        subject=subject,
        date=_date(headers.get("date", ""), arrived),
        text=text,
    )


def _decoded(value: str) -> BaseHeader:
    """Encoded words and raw UTF-8, as text."""
    return _AS_TEXT("subject", re.sub(r"[\r\n]", "", value))


def _contacts(header: str) -> list[Contact]:
    # Split before decoding, because an encoded name may hold a comma or an address.
    return [
        Contact(one_line(_decoded(name)), one_line(_decoded(address)).lower())
        for name, address in getaddresses([header.strip(" ,;\r\n")])
        if "@" in address
    ]


def _date(header: str, arrived: datetime) -> datetime:
    try:
        sent = parsedate_to_datetime(header)
        return sent.replace(tzinfo=sent.tzinfo or UTC).astimezone(UTC)
    except ValueError, OverflowError:
        return arrived


def _body(mail: EmailMessage) -> str:
    for kind in ("plain", "html"):
        part = mail.get_body((kind,))
        if part is not None and (text := _text(part)).strip():
            return visible_text(text) if kind == "html" else text
    return ""


def _text(part: Any) -> str:
    # Mail programs use labels as browsers do: "iso-8859-1" for Windows-1252, "gb2312" for GBK.
    label = part.get_content_charset("utf-8")
    web = webencodings.lookup(label)
    codec = web.codec_info.name if web and web.name != "replacement" else label
    try:
        # Python's codecs for host names are no character sets, and take quadratic time.
        if codecs.lookup(codec).name in ("idna", "punycode"):
            raise LookupError
        text: str = part.get_payload(decode=True).decode(codec, "replace")
    except LookupError as error:
        raise ValueError(f"its character set {label!r} is unknown") from error
    return text.replace("\r\n", "\n")
