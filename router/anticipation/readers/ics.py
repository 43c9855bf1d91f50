"""Splits an ICS file into events that are parsed one by one, so that a broken one stands alone."""

import re
from dataclasses import dataclass, field
from datetime import tzinfo
from io import StringIO
from typing import cast

import webencodings
from dateutil.tz import tzical
from icalendar.timezone import tzp

from memory.errors import InputTooLarge, InvalidFile

MAX_EVENTS = 50_000
MAX_EVENT_LENGTH = 500_000
MAX_DESCRIPTION_LENGTH = 20_000
MAX_ZONE_LINES = 1000
MAX_ZONE_RULES = 20

# The rest, such as attachments and an HTML copy of the description, is not worth parsing.
_EVENT_PROPERTIES = frozenset((
    "ATTENDEE", "DESCRIPTION", "DTEND", "DTSTART", "DURATION", "EXDATE", "LOCATION", "ORGANIZER",
    "RDATE", "RECURRENCE-ID", "RRULE", "SEQUENCE", "STATUS", "SUMMARY", "UID",
))  # fmt: skip
_ZONE_PROPERTIES = ("BEGIN", "END", "DTSTART", "RDATE", "RRULE", "TZOFFSETFROM", "TZOFFSETTO")
_YEARLY_CHANGE = re.compile(
    r"RRULE:(?=.*FREQ=YEARLY)(?=.*BYMONTH=)"
    r"(?:(?:FREQ=YEARLY|INTERVAL=1|(?:UNTIL|COUNT|WKST|BYMONTH|BYDAY)=[^;,]+|BYMONTHDAY=[^;]+)"
    r"(?:;|$))+"
)


@dataclass(slots=True)
class RawEvent:
    """Unfolded lines, and the unparsed value of each property's last line."""

    number: int
    lines: list[str] = field(default_factory=list)
    values: dict[str, str] = field(default_factory=dict)
    closed: bool = False


@dataclass(slots=True)
class IcsFile:
    events: list[RawEvent] = field(default_factory=list)
    properties: dict[str, str] = field(default_factory=dict)
    definitions: dict[str, list[str]] = field(default_factory=dict)
    _zones: dict[str, tzinfo] = field(default_factory=dict)

    def zone(self, name: str) -> tzinfo:
        """An IANA or Windows zone, or else the one that this file defines.

        icalendar would keep a file's definition for the whole process, and Outlook gives
        different users' zones the same name, so it is never shown one.
        """
        if name not in self._zones:
            self._zones[name] = tzp.timezone(name) or self._defined(name)
        return self._zones[name]

    def _defined(self, name: str) -> tzinfo:
        lines = self.definitions.get(name)
        if lines is None:
            raise ValueError(f"the time zone {name!r} is neither known nor defined in the file")
        rules = [line for line in lines if line.startswith("RRULE")]
        too_long = len(lines) > MAX_ZONE_LINES or len(rules) > MAX_ZONE_RULES
        if too_long or not all(map(_YEARLY_CHANGE.fullmatch, rules)):
            raise ValueError(f"the time zone {name!r} does not change by a few yearly rules")
        definition = "\n".join(["BEGIN:VTIMEZONE", "TZID:defined", *lines, "END:VTIMEZONE"])
        return cast(tzinfo, tzical(StringIO(definition)).get())


def _tidied(name: str, line: str) -> str:
    if name == "RRULE":
        # Exchange puts spaces between weekdays.
        return line.replace(" ", "").upper()
    return line[:MAX_DESCRIPTION_LENGTH] if name == "DESCRIPTION" else line.rstrip()


def split(content: bytes) -> IcsFile:
    # Lines are unfolded as bytes first, because a fold may fall inside a character.
    text = webencodings.decode(re.sub(rb"\r?\n[ \t]", b"", content), "utf-8")[0]
    lines = re.sub(r"\n[ \t]", "", re.sub(r"[\r\n]+", "\n", text)).split("\n")
    file = IcsFile()
    event: RawEvent | None = None
    zone: list[str] | None = None
    in_calendar = in_alarm = False
    for line in lines:
        name = line[:40].partition(":")[0].partition(";")[0].strip().upper()
        value = line.partition(":")[2].strip()
        edge = f"{name}:{value.upper()}" if name in ("BEGIN", "END") else ""
        if edge == "BEGIN:VCALENDAR":
            in_calendar = True
        elif edge == "BEGIN:VEVENT":
            event, zone, in_alarm = RawEvent(len(file.events) + 1), None, False
            file.events.append(event)
            if len(file.events) > MAX_EVENTS:
                raise InputTooLarge(f"The calendar has more than {MAX_EVENTS:,} events.")
        elif edge.endswith(":VTIMEZONE"):
            event, zone = None, [] if name == "BEGIN" else None
        elif event and edge == "END:VEVENT":
            event.closed, event = True, None
        elif event and edge:
            in_alarm = name == "BEGIN"
        elif event:
            if name in _EVENT_PROPERTIES and value and not in_alarm:
                event.lines.append(_tidied(name, line))
                event.values[name] = value
        elif zone is None:
            if name in ("METHOD", "X-WR-TIMEZONE"):
                file.properties[name] = value
        elif name == "TZID":
            file.definitions[value.replace("\\", "")] = zone
        elif name in _ZONE_PROPERTIES:
            zone.append(f"{name}:{value[:500].upper()}")
    if not in_calendar:
        raise InvalidFile("This is not an ICS calendar: it has no BEGIN:VCALENDAR line.")
    return file
