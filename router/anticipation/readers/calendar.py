"""The occurrences of a calendar's events in a window of time."""

import re
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from datetime import UTC, date, datetime, time, timedelta, tzinfo
from time import thread_time
from typing import Any

import recurring_ical_events
from icalendar import Calendar, Component, Event

from memory.errors import InputTooLarge, StewardError
from memory.fetching import Access, download, local_path, read_file
from memory.identity import digest
from router.anticipation.readers import ics
from router.anticipation.readers.markup import visible_text
from router.anticipation.readers.recurrence import (
    TIME_PROPERTIES,
    check_rule,
    listed,
    place_times,
    repeats_within_a_day,
    settle_end,
    take_exceptions,
)
from router.anticipation.readers.values import (
    MAX_PEOPLE,
    Agenda,
    Contact,
    Occurrence,
    Problem,
    clipped,
    one_line,
)

MAX_CALENDAR_BYTES = 20_000_000
MAX_SERIES_OCCURRENCES = 5000
MAX_RULES = 4
MAX_PROBLEMS = 100
MAX_CPU_SECONDS = 10
DOWNLOAD_SECONDS = 30

# Wider than the gap between any two zones.
_MARGIN = timedelta(days=2)
_HTML = re.compile(r"<br ?/?>|</(?:a|b|p|div|li|span)>", re.IGNORECASE)


def fetch_calendar(location: str, access: Access) -> bytes:
    """`location` is a path, or an http, https or webcal URL. Failures are `StewardError`s."""
    if path := local_path(location):
        return read_file(access.check_path(path), MAX_CALENDAR_BYTES)
    url = re.sub(r"(?i)^webcals?://", "https://", location)
    try:
        return download(url, access, MAX_CALENDAR_BYTES, DOWNLOAD_SECONDS).content
    except StewardError as error:
        # The path of a private calendar's URL is its password.
        raise type(error)(re.sub(r"(://[^/\s]*)/\S*", r"\1/…", str(error))) from None


def read_calendar(content: bytes, start: datetime, end: datetime, zone: tzinfo) -> Agenda:
    """What is on at any time from `start` up to `end`, without what was cancelled.

    `zone` is the user's: it places all-day events, and times that name no zone. Raises
    `InvalidFile` if this is no calendar at all. A broken event is a `Problem`.
    """
    if len(content) > MAX_CALENDAR_BYTES:
        raise InputTooLarge(f"The calendar is larger than {MAX_CALENDAR_BYTES:,} bytes.")
    deadline = thread_time() + MAX_CPU_SECONDS
    reader = _Reader(ics.split(content), start.astimezone(UTC), end.astimezone(UTC), zone)
    found: dict[str, Occurrence] = {}
    for series in reader.series():
        events = []
        for raw in series:
            if thread_time() > deadline:
                raise InputTooLarge(f"The calendar takes over {MAX_CPU_SECONDS} s to expand.")
            with reader.reporting(raw):
                events.append(reader.parsed(raw))
        with reader.reporting(series[0]):
            found |= {occurrence.id: occurrence for occurrence in reader.expanded(events)}
    in_order = sorted(found.values(), key=lambda occurrence: (occurrence.start, occurrence.id))
    return Agenda(tuple(in_order), tuple(reader.problems))


class _Reader:
    def __init__(self, file: ics.IcsFile, start: datetime, end: datetime, zone: tzinfo) -> None:
        self.problems: list[Problem] = []
        self._file, self._start, self._end, self._zone = file, start, end, zone
        self._days = [f"{day:%Y%m%d}" for day in (start - _MARGIN, end + _MARGIN)]
        self._calendar_zone: tzinfo | None = None
        with suppress(KeyError, ValueError, OSError):
            self._calendar_zone = file.zone(file.properties["X-WR-TIMEZONE"])

    @contextmanager
    def reporting(self, raw: ics.RawEvent) -> Iterator[None]:
        try:
            yield
        # The libraries meet a malformed event with errors of every kind.
        except Exception as error:
            self._report(raw, one_line(error) or type(error).__name__)

    def _report(self, raw: ics.RawEvent, reason: str) -> None:
        title = one_line(raw.values.get("SUMMARY", "untitled"))[:80]
        if len(self.problems) < MAX_PROBLEMS:
            self.problems.append(Problem(f"event {raw.number} ({title})", reason))

    def series(self) -> list[list[ics.RawEvent]]:
        """Each event with its changed occurrences, unless it plainly lies outside the window."""
        if self._file.properties.get("METHOD", "").upper() == "CANCEL":
            return []
        by_uid = defaultdict(list)
        for raw in self._file.events:
            by_uid[raw.values.get("UID", "")].append(raw)
        all_series = []
        for uid, events in by_uid.items():
            # Some feeds give unrelated events one UID. Versions of an event differ in SEQUENCE.
            marks = {(e.values.get("SEQUENCE"), e.values.get("RECURRENCE-ID")) for e in events}
            all_series += [events] if uid and len(marks) > 1 else [[raw] for raw in events]
        return [series for series in all_series if not all(map(self._is_far_off, series))]

    def _is_far_off(self, raw: ics.RawEvent) -> bool:
        if not raw.closed or raw.values.keys() & {"RRULE", "RDATE", "RECURRENCE-ID", "DURATION"}:
            return False
        begins = raw.values.get("DTSTART", "")
        days = sorted((begins[:8], raw.values.get("DTEND", begins)[:8]))
        if not all(re.fullmatch(r"\d{4}[01]\d[0-3]\d", day) for day in days):
            return False
        return days[1] < self._days[0] or days[0] > self._days[1]

    def parsed(self, raw: ics.RawEvent) -> Component:
        if not raw.closed:
            raise ValueError("it is cut off before END:VEVENT")
        if sum(map(len, raw.lines)) > ics.MAX_EVENT_LENGTH:
            raise ValueError(f"it is longer than {ics.MAX_EVENT_LENGTH:,} characters")
        text = "\r\n".join(["BEGIN:VEVENT", *raw.lines, "END:VEVENT", ""])
        event = Event.from_ical(text)
        for name, cause in event.errors:
            if name in (*TIME_PROPERTIES, "DURATION", "RRULE"):
                raise ValueError(f"{name}: {cause}")
            self._report(raw, one_line(f"a line is ignored: {cause}"))
            event.pop(name or "", None)
        if "\ufffd" in text:
            self._report(raw, "some of its text is not UTF-8: save the file as UTF-8")
        # A cancellation need only name the occurrence.
        if "DTSTART" not in event and "RECURRENCE-ID" in event:
            event["DTSTART"] = event["RECURRENCE-ID"]
        starts = listed(event, "DTSTART")
        if len(starts) != 1:
            raise ValueError("it needs exactly one DTSTART")
        event["UID"] = raw.values.get("UID") or digest(raw.values.get("SUMMARY", ""))
        place_times(event, self._file, self._calendar_zone or self._zone)
        if len(listed(event, "RRULE")) > MAX_RULES:
            raise ValueError(f"it has more than {MAX_RULES} rules")
        for rule in listed(event, "RRULE"):
            settle_end(rule, starts[0].dt, self._file)
            check_rule(rule, starts[0].dt, self._end + _MARGIN)
        return event

    def expanded(self, events: list[Component]) -> list[Occurrence]:
        masters = [event for event in events if "RECURRENCE-ID" not in event]
        if masters and _is_cancelled(max(masters, key=lambda event: event.get("SEQUENCE", 0))):
            return []
        if any(map(repeats_within_a_day, masters)):
            # The library matches an exception by both its local and its UTC time, and here
            # those may be two different occurrences.
            changes = [event for event in events if "RECURRENCE-ID" in event]
            gone = {moment for event in events for moment in take_exceptions(event)}
            instances = [e for e in self._instances(masters) if e.start.astimezone(UTC) not in gone]
            instances += [found for change in changes for found in self._instances([change])]
        else:
            instances = self._instances(events)
        start, end = self._start, self._end
        if len(instances) > MAX_SERIES_OCCURRENCES:
            raise ValueError(f"it occurs more than {MAX_SERIES_OCCURRENCES:,} times in the window")
        occurrences = (self._occurrence(event) for event in instances if not _is_cancelled(event))
        return [o for o in occurrences if o.start < end and (o.end > start or o.start >= start)]

    def _instances(self, events: list[Component]) -> list[Any]:
        calendar = Calendar()
        calendar.subcomponents += events
        if self._calendar_zone:
            calendar["X-WR-TIMEZONE"] = self._file.properties["X-WR-TIMEZONE"]
        query = recurring_ical_events.of(calendar)
        return list(query.between(self._start - _MARGIN, self._end + _MARGIN))

    def _occurrence(self, event: Any) -> Occurrence:
        begins = event["DTSTART"].dt
        start, all_day = self._instant(begins), not isinstance(begins, datetime)
        description = _first(event, "DESCRIPTION")
        return Occurrence(
            id=digest(str(event["UID"]), (begins if all_day else start).isoformat()),
            start=start,
            end=max(start, self._instant(event["DTEND"].dt)),
            all_day=all_day,
            title=one_line(_first(event, "SUMMARY")),
            description=clipped(
                visible_text(description) if _HTML.search(description) else description
            ),
            location=one_line(_first(event, "LOCATION")),
            organiser=next(map(_contact, listed(event, "ORGANIZER")), None),
            attendees=tuple(map(_contact, listed(event, "ATTENDEE")[:MAX_PEOPLE])),
        )

    def _instant(self, moment: date) -> datetime:
        if not isinstance(moment, datetime):
            moment = datetime.combine(moment, time.min)
        return moment.replace(tzinfo=moment.tzinfo or self._zone).astimezone(UTC)


def _first(event: Component, name: str) -> str:
    return str(next(iter(listed(event, name)), ""))


def _is_cancelled(event: Component) -> bool:
    return _first(event, "STATUS").upper() in ("CANCELLED", "CANCELED")


def _contact(person: Any) -> Contact:
    # iCloud puts an opaque id in the value, and the address in a parameter.
    address = one_line(person.params.get("EMAIL", person)).lower().removeprefix("mailto:")
    name = person.params.get("CN", "")
    name = one_line(", ".join(name) if isinstance(name, list) else name)
    return Contact("" if name.lower() == address else name, address if "@" in address else "")
