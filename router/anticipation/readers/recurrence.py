"""Makes an event's times and rules safe to expand: every time has a zone, every rule a bound."""

import calendar
import math
from datetime import UTC, date, datetime, time, tzinfo
from itertools import islice, takewhile
from typing import Any

from dateutil.rrule import rrulestr
from icalendar import Component, vRecur

from router.anticipation.readers.ics import IcsFile

MAX_REPEATS = 50_000
MAX_TIMES_A_DAY = 96
MAX_POSITIONS = 12

TIME_PROPERTIES = ("DTSTART", "DTEND", "RECURRENCE-ID", "EXDATE", "RDATE")
# With other parts, a rule this fine could search for hours without finding a match.
_PARTS_WITHIN_A_DAY = {"HOURLY": {"BYDAY", "BYHOUR", "BYMINUTE"}, "MINUTELY": (), "SECONDLY": ()}


def listed(event: Component, name: str) -> list[Any]:
    """A property's values, whether it was given never, once or often."""
    values = event.get(name, [])
    return values if isinstance(values, list) else [values]


def place_times(event: Component, file: IcsFile, floating: tzinfo) -> None:
    """A time with no zone takes that of the event's start, and the start takes `floating`."""
    for name in TIME_PROPERTIES:
        for written in listed(event, name):
            for moment in getattr(written, "dts", [written]):
                if isinstance(moment.dt, datetime) and moment.dt.tzinfo is None:
                    zone = written.params.get("TZID")
                    moment.dt = moment.dt.replace(tzinfo=file.zone(zone) if zone else floating)
                if name == "DTSTART" and isinstance(moment.dt, datetime):
                    floating = moment.dt.tzinfo or floating


def settle_end(rule: vRecur, start: date, file: IcsFile) -> None:
    """Gives UNTIL the type of the start, keeping the last day that its author meant."""
    # Some programs write "for ever" as a count of -1.
    if rule.get("COUNT", [1])[0] < 1:
        del rule["COUNT"]
    for until in rule.get("UNTIL", [])[:1]:
        if isinstance(start, datetime):
            last = until if isinstance(until, datetime) else datetime.combine(until, time.max)
            rule["UNTIL"] = [last.replace(tzinfo=last.tzinfo or start.tzinfo).astimezone(UTC)]
        elif isinstance(until, datetime):
            # Outlook ends an all-day series at the last day's local midnight, written in UTC.
            zones = map(file.zone, file.definitions) if until.tzinfo else ()
            local = (until.astimezone(zone) for zone in zones)
            rule["UNTIL"] = [next((t for t in local if t.time() == time.min), until).date()]


def repeats_within_a_day(event: Component) -> bool:
    return any(
        rule["FREQ"][0] in _PARTS_WITHIN_A_DAY or len(rule.get("BYHOUR", ())) > 1
        for rule in listed(event, "RRULE")
    )


def take_exceptions(event: Component) -> list[datetime]:
    """The instants that an event excludes or replaces. Only whole days are left in its EXDATE."""
    excluded = [moment.dt for line in listed(event, "EXDATE") for moment in line.dts]
    event.pop("EXDATE", None)
    if days := [day for day in excluded if not isinstance(day, datetime)]:
        event.add("EXDATE", days)
    moments = [*excluded, *(replaced.dt for replaced in listed(event, "RECURRENCE-ID"))]
    return [moment.astimezone(UTC) for moment in moments if isinstance(moment, datetime)]


def check_rule(rule: vRecur, start: date, horizon: datetime) -> None:
    """Raises `ValueError` unless the rule can be followed from `start` to `horizon` quickly."""
    frequency = rule.get("FREQ", [""])[0]
    parts = {part for part in rule if part.startswith("BY")}
    times = math.prod(len(rule.get(part, [0])) for part in ("BYHOUR", "BYMINUTE", "BYSECOND"))
    if not frequency or rule.get("INTERVAL", [1])[0] < 1:
        raise ValueError("its rule needs a FREQ, and an INTERVAL of at least 1")
    if (
        parts.difference(_PARTS_WITHIN_A_DAY.get(frequency, parts))
        or times > MAX_TIMES_A_DAY
        or len(rule.get("BYSETPOS", ())) > MAX_POSITIONS
    ):
        raise ValueError("its rule repeats too finely to be followed")

    first = start if isinstance(start, datetime) else datetime.combine(start, time.min)
    first, last = first.replace(tzinfo=None), horizon.replace(tzinfo=None)
    endless: Any = vRecur({part: rule[part] for part in rule if part not in ("UNTIL", "COUNT")})
    text = endless.to_ical().decode()
    # dateutil looks for a match until the year 9999, so the trial starts shortly before then.
    late = first.replace(year=_late_twin(first.year))
    if parts and next(iter(rrulestr(text, dtstart=late)), None) is None:
        raise ValueError("its rule matches no date")

    for until in rule.get("UNTIL", []):
        last = min(last, datetime.combine(until, time.max))
    if not 0 < rule.get("COUNT", [0])[0] <= MAX_REPEATS:
        repeats = takewhile(lambda moment: moment <= last, rrulestr(text, dtstart=first))
        if next(islice(repeats, MAX_REPEATS, None), None):
            raise ValueError(f"its rule repeats more than {MAX_REPEATS:,} times")


def _late_twin(year: int) -> int:
    """A year near the last one whose dates fall on the same weekdays."""
    return next(
        late
        for late in range(9970, 0, -1)
        if calendar.monthrange(late, 2) == calendar.monthrange(year, 2)
    )
