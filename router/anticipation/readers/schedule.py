"""When a recurring workflow falls due: by a cron expression, or by a phrase."""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from datetime import UTC, date, datetime, time, timedelta, tzinfo

from cronsim import CronSim, CronSimError

from memory.errors import InvalidInput

MAX_LENGTH = 200
MAX_OFFSET_DAYS = 366
DEFAULT_TIME = time(9)

_DAY = timedelta(days=1)
_MONTHS_IN = {"month": 1, "quarter": 3, "year": 12}
_NICKNAMES = {
    "@hourly": "0 * * * *",
    "@daily": "0 0 * * *",
    "@weekly": "0 0 * * 0",
    "@monthly": "0 0 1 * *",
    "@yearly": "0 0 1 1 *",
    "@annually": "0 0 1 1 *",
}
_NUMBERS = ("one", "two", "three", "four", "five", "six", "seven", "eight", "nine", "ten")
_WEEKDAYS = ("sun", "mon", "tue", "wed", "thu", "fri", "sat")
_WEEKDAY = r"(?:mon|tues?|wed(?:nes)?|thu(?:rs?)?|fri|sat(?:ur)?|sun)(?:days?)?"
_ORDINALS = {"first": "#1", "second": "#2", "third": "#3", "fourth": "#4", "last": "L"}
_WORKING = r"(?P<working>business |working |work ?|week)?"
_PERIOD = r"(?P<period>month|quarter|year)"

_AT = re.compile(r"(?:,? at)? (\d\d?)(?:[:.](\d\d))? ?([ap]m)?$")
_OFFSET = re.compile(
    rf"(?:(?P<count>\d+|{'|'.join(_NUMBERS)}) {_WORKING}(?P<unit>day|week)s? "
    rf"(?P<side>before|after) )?{_PERIOD} (?P<edge>start|end)"
)
_EDGE_DAY = re.compile(rf"(?P<edge>first|last) {_WORKING}day of {_PERIOD}")


@dataclass(frozen=True, slots=True)
class Schedule:
    """Both methods give UTC, or None if there is no such time."""

    _times: Callable[[datetime, bool], Iterator[datetime]]
    _zone: tzinfo

    def next_after(self, moment: datetime) -> datetime | None:
        """The first occurrence later than `moment`."""
        return next((due for due in self._from(moment, False) if due > moment), None)

    def previous(self, moment: datetime) -> datetime | None:
        """The last occurrence at or before `moment`."""
        # From past the hour that a change of clocks repeats, which wall time cannot order.
        later = moment.astimezone(UTC) + timedelta(hours=2)
        return next((due for due in self._from(later, True) if due <= moment), None)

    def _from(self, moment: datetime, backwards: bool) -> Iterator[datetime]:
        times = self._times(moment.astimezone(self._zone), backwards)
        return (due.astimezone(UTC) for due in times)


def parse_schedule(text: str, zone: tzinfo) -> Schedule:
    """Five cron fields, or a phrase such as "5 days before month end". Else `InvalidInput`."""
    if len(text) > MAX_LENGTH:
        raise InvalidInput(f"A schedule is at most {MAX_LENGTH} characters long.")
    written = " ".join(text.lower().split())
    try:
        if re.fullmatch(r"[\d*][^ ]* [\d*][^ ]*( [^ ]+){3}|@\w+", written):
            return _cron(_NICKNAMES.get(written, written), zone)
        return _phrase(written, zone)
    except (CronSimError, ValueError) as error:
        raise InvalidInput(
            f"Cannot read the schedule {text!r}: {str(error).lower()}. Give five cron fields, or a "
            "phrase such as '5 days before month end' or 'every Monday at 9:30'."
        ) from error


def _cron(expression: str, zone: tzinfo) -> Schedule:
    if next(CronSim(expression, datetime(2000, 1, 1, tzinfo=UTC)), None) is None:
        raise ValueError("it matches no date")
    return Schedule(lambda moment, backwards: CronSim(expression, moment, backwards), zone)


def _phrase(written: str, zone: tzinfo) -> Schedule:
    phrase, at = _split_time(written.rstrip("."))
    phrase = re.sub(r"\b(?:the|every|each|on) ", "", phrase.replace("-", " "))
    phrase = re.sub(r"(start|end) of (month|quarter|year)", r"\2 \1", phrase)
    if days := _cron_days(phrase):
        return _cron(f"{at.minute} {at.hour} {days}", zone)
    if found := _EDGE_DAY.fullmatch(phrase):
        at_end, working = found["edge"] == "last", bool(found["working"])
        # One step inwards from the day just outside the period.
        shift, steps = (1, -1) if at_end else (-1, 1)
    elif found := _OFFSET.fullmatch(phrase):
        at_end, working = found["edge"] == "end", bool(found["working"])
        count = found["count"] or "0"
        steps = _NUMBERS.index(count) + 1 if count in _NUMBERS else int(count)
        steps *= (5 if working else 7) if found["unit"] == "week" else 1
        shift, steps = 0, -steps if found["side"] == "before" else steps
        if abs(steps) > MAX_OFFSET_DAYS:
            raise ValueError(f"it counts more than {MAX_OFFSET_DAYS} days")
    else:
        raise ValueError("it is not a known form")
    months = _MONTHS_IN[found["period"]]

    def times(moment: datetime, backwards: bool) -> Iterator[datetime]:
        period = (moment.year * 12 + moment.month - 1) // months
        reach = abs(steps) // 19 + 2
        periods = range(period - reach, period + reach + 1)
        for number in reversed(periods) if backwards else periods:
            year, month = divmod(number * months, 12)
            edge = date(year, month + 1, 1) + (shift - at_end) * _DAY
            yield datetime.combine(_stepped(edge, steps, working), at, zone)

    return Schedule(times, zone)


def _split_time(phrase: str) -> tuple[str, time]:
    found = _AT.search(phrase.replace("at noon", "at 12:00").replace("at midnight", "at 0:00"))
    if not found:
        return phrase, DEFAULT_TIME
    hour, minute, half = int(found[1]), int(found[2] or 0), found[3]
    if half and not 1 <= hour <= 12:
        raise ValueError(f"{hour} {half} is not a time of day")
    if not (half or found[2] or "at" in found[0]):
        return phrase, DEFAULT_TIME
    hour = hour % 12 + 12 * (half == "pm") if half else hour
    return phrase[: found.start()], time(hour, minute)


def _cron_days(phrase: str) -> str | None:
    """The last three cron fields, for the phrases that cron can say."""
    if phrase in ("day", "daily"):
        return "* * *"
    if re.fullmatch(r"(?:week|business |working |work ?)days?", phrase):
        return "* * mon-fri"
    if re.fullmatch(rf"(?:weekly )?{_WEEKDAY}(?:(?:,|,? and) {_WEEKDAY})*", phrase):
        return "* * " + ",".join(day[:3] for day in re.findall(_WEEKDAY, phrase))
    if found := re.fullmatch(rf"({'|'.join(_ORDINALS)}) ({_WEEKDAY}) of month", phrase):
        return f"* * {_WEEKDAYS.index(found[2][:3])}{_ORDINALS[found[1]]}"
    if found := re.fullmatch(r"(\d\d?)(?:st|nd|rd|th) (?:day )?of month", phrase):
        return f"{found[1]} * *"
    return None


def _stepped(day: date, steps: int, working: bool) -> date:
    step = _DAY if steps > 0 else -_DAY
    for _ in range(abs(steps)):
        day += step
        while working and day.weekday() > 4:
            day += step
    return day
