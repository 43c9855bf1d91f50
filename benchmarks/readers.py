"""Outside files: manifests, docs, calendars and mail.

Manifests: each field of a good entry is given a wrong value in turn; the error must name the
entry and the field. Docs: both httpx versions are chunked; passages are counted with the
encoder's own tokenizer, and each fenced code block is looked for whole in one chunk. Calendars:
the starts from 2000 to 2027 are compared with those that recurring-ical-events gives by itself,
less the cancelled ones; the one difference allowed is the last day of an all-day series, which
it drops from Outlook's files. Mail: sender, subject and words are compared with what Python's
`email` package decodes. Then a broken event or message is put among the good ones.
"""

import email
import email.policy
import html
import json
import re
import shutil
import time
from dataclasses import asdict
from datetime import UTC, datetime
from pathlib import Path
from tempfile import TemporaryDirectory

import recurring_ical_events
from tokenizers import Tokenizer

from benchmarks.harness import Figure, main
from memory.backends.hub import model_file
from memory.encoding import PASSAGE_WINDOW
from memory.errors import InvalidFile
from memory.fetching import Access
from memory.references.passages import searched_text
from router.anticipation.readers.calendar import read_calendar
from router.anticipation.readers.mail import read_mail
from router.anticipation.readers.message import parse_message
from steward.knowledge.documents.manifest import Entry, parse_manifest
from steward.knowledge.documents.reading import read_chunks
from steward.knowledge.documents.sources import Source

WINDOW = datetime(2000, 1, 1, tzinfo=UTC), datetime(2028, 1, 1, tzinfo=UTC)
BUDGET = 2000
BROKEN_EVENT = b"BEGIN:VEVENT\r\nUID:broken\r\nDTSTART:soon\r\nEND:VEVENT\r\n"


def all_of(name, outcomes):
    return Figure(name, f"{sum(outcomes)} of {len(outcomes)}", "all", all(outcomes))


def is_named(field):
    good = {"product": "tide", "version": "1", "status": "active", "source_url": "docs"}
    try:
        parse_manifest(json.dumps([good, {**good, "product": "reef", field: [[]]}]).encode())
    except InvalidFile as error:
        return bool(re.search(f"entry 2.*: {field}", str(error)))
    return False


def docs(folder):
    tokenizer = Tokenizer.from_file(str(model_file("Xenova/all-MiniLM-L6-v2", "tokenizer.json")))
    tokenizer.no_padding()
    tokenizer.no_truncation()
    began = time.process_time()
    chunks = read_chunks(Source(folder, folder, include=("*.md",))).chunks
    seconds = time.process_time() - began
    sizes = [len(tokenizer.encode(searched_text(asdict(chunk))).ids) for chunk in chunks]
    fitting = sum(size <= PASSAGE_WINDOW for size in sizes) / len(sizes)
    pages = (page.read_text("utf-8") for page in folder.rglob("*.md"))
    blocks = [code for page in pages for code in re.findall(r"(?ms)^```.*?^```", page)]
    cut = [code for code in blocks if not any(code in chunk.text for chunk in chunks)]
    oversized = sum(len(tokenizer.encode(code).ids) > BUDGET for code in cut)
    return [
        Figure("Markdown read and chunked", f"{len(chunks) / seconds:,.0f} chunks per CPU second"),
        Figure("Chunks within the encoder's window", f"{fitting:.0%}; longest {max(sizes)} tokens"),
        Figure(
            "Code blocks kept whole",
            f"{len(blocks) - len(cut)} of {len(blocks)}; {oversized} over {BUDGET:,} tokens cut",
            "all that fit the budget",
            len(cut) == oversized,
        ),
    ]


def instant(start):
    if isinstance(start, datetime):
        return start.replace(tzinfo=start.tzinfo or UTC).astimezone(UTC)
    return datetime(start.year, start.month, start.day, tzinfo=UTC)


def calendar_is_right(content):
    agenda = read_calendar(content, *WINDOW, UTC)
    events = recurring_ical_events.of(content).between(*WINDOW)
    expected = {
        (instant(event.start), " ".join(event.get("SUMMARY", "").split()))
        for event in events
        if event.get("STATUS") != "CANCELLED"
    }
    found = {(o.start, o.title) for o in agenda.occurrences}
    last_days = {o.title: o.start for o in agenda.occurrences if o.all_day}
    extra = found - expected - {(start, title) for title, start in last_days.items()}
    return bool(found) and expected <= found and not extra and not agenda.problems


def survives_a_broken_event(content):
    damaged = content.replace(b"BEGIN:VEVENT", BROKEN_EVENT + b"BEGIN:VEVENT", 1)
    before, after = (read_calendar(file, *WINDOW, UTC) for file in (content, damaged))
    return after.occurrences == before.occurrences and len(after.problems) == 1


def message_is_right(content):
    message = parse_message(content, WINDOW[0])
    reference = email.message_from_bytes(content, policy=email.policy.default)
    body = reference.get_body(("plain", "html"))
    text = body.get_content() if body else ""
    if body and body.get_content_subtype() == "html":
        text = html.unescape(re.sub(r"<[^<>]*>", " ", text))
    return (
        message.sender.address in str(reference["from"]).lower()
        and message.subject.split() == str(reference["subject"]).split()
        and message.text.split()[:200] == text.split()[:200]
    )


def survives_a_broken_message(files):
    with TemporaryDirectory() as maildir:
        new = Path(maildir, "new")
        new.mkdir()
        for file in files:
            shutil.copy(file, new)
        (new / "broken").write_bytes(b"\0\1\2")
        mail = read_mail(maildir, Access())
    return (len(mail.messages), len(mail.problems)) == (len(files), 1)


async def measure(data):
    named = [is_named(field) for field in Entry.model_fields]
    figures = [all_of("Malformed manifests whose error names entry and field", named)]
    if data is None:
        return figures
    calendars = [path.read_bytes() for path in sorted((data / "calendars").glob("*.ics"))]
    messages = sorted((data / "mail").glob("*.eml"))
    survived = [*map(survives_a_broken_event, calendars), survives_a_broken_message(messages)]
    return [
        *figures,
        *docs(data / "docs" / "httpx"),
        all_of("Calendar files read rightly", [calendar_is_right(file) for file in calendars]),
        all_of("Mail files read rightly", [message_is_right(m.read_bytes()) for m in messages]),
        all_of("A broken event or message is reported and stops no other", survived),
    ]


if __name__ == "__main__":
    main(measure)
