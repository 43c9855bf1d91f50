"""The days that a question names: "in May", "on 3 June 2026", "last week", "two days ago"."""

import re
from collections.abc import Iterator
from contextlib import suppress
from datetime import date

# The first and the last day, as ordinals.
Period = tuple[int, int]

_MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
_WEEKDAYS = ("monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday")
_NUMBERS = ("one", "two", "three", "four", "five", "six", "seven", "eight", "nine", "ten")
_COUNTS = {word: number for number, word in enumerate(_NUMBERS, 1)} | {"a": 1, "few": 3}
_DAYS = {"day": 1, "week": 7, "month": 30, "year": 365}
_MAX_PERIODS = 8
_MAX_YEARS = 30

_MONTH = (
    "jan(?:uary)?|feb(?:ruary)?|mar(?:ch)?|apr(?:il)?|may|june?|july?|aug(?:ust)?"
    "|sep(?:t|tember)?|oct(?:ober)?|nov(?:ember)?|dec(?:ember)?"
)
_COUNT = rf"\d{{1,3}}|{'|'.join(_COUNTS)}"
_UNIT = "|".join(_DAYS)
_YEAR = r"(?:19|20)\d\d"
_DATE = re.compile(
    rf"""\b(?:
      (?P<iso>{_YEAR}-\d\d-\d\d)
    | (?P<lead>(?:in|of|during|last|this|early|mid|late|on)[ -])?
      (?:(?P<day>\d\d?)(?:st|nd|rd|th)?[ ](?:of[ ])?)?(?P<month>{_MONTH})\b\.?
      (?:[ ](?P<day_after>\d\d?)(?:st|nd|rd|th)?\b)?(?:(?:,[ ]?|[ ])(?P<year>{_YEAR}))?
    | (?:in|during|of)[ ](?P<whole_year>{_YEAR})(?!-)
    | (?P<near>today|this[ ]morning|yesterday|last[ ]night)
    | (?P<ago>{_COUNT})[ ](?P<ago_unit>{_UNIT})s?[ ]ago
    | (?:last|past)[ ](?P<span>{_COUNT})[ ](?P<span_unit>{_UNIT})s
    | (?P<which>last|this|past)[ ](?P<unit>weekend|week|month|year)
    | (?:last|on)[ ](?P<weekday>{"|".join(_WEEKDAYS)})
    )(?!\w)""",
    re.VERBOSE,
)
# Most questions name no date, and this tells so several times sooner than the pattern does.
_CUES = frozenset(
    (*_MONTHS, *(day[:3] for day in _WEEKDAYS), "tod", "yes", "ago", "las", "pas", "thi")
)
_WORD_START = re.compile(r"\b(?:[a-z]{3}|\d{4})")


def named_periods(text: str, today: date, years: range) -> tuple[list[Period], str]:
    """The periods, and the text without them. A date with no year means it in any of `years`."""
    text = text.lower()
    if not any(start in _CUES or start.isdigit() for start in _WORD_START.findall(text)):
        return [], text
    periods: list[Period] = []

    def take(found: re.Match[str]) -> str:
        before = len(periods)
        # "31 February" names no day.
        with suppress(ValueError):
            periods.extend(_periods(found, today, years[-_MAX_YEARS:]))
        return " " if len(periods) > before else found[0]

    return periods, _DATE.sub(take, text, _MAX_PERIODS)


def _periods(found: re.Match[str], today: date, years: range) -> Iterator[Period]:
    now = today.toordinal()
    if found["iso"]:
        yield _day(date.fromisoformat(found["iso"]).toordinal())
    elif found["month"]:
        yield from _calendar(found, today, years)
    elif found["whole_year"]:
        yield _months(int(found["whole_year"]), 1, 12)
    elif found["near"]:
        yield _day(now - (found["near"] in ("yesterday", "last night")))
    elif found["ago"]:
        unit = _DAYS[found["ago_unit"]]
        middle, slack = now - _count(found["ago"]) * unit, unit // 2
        slack += unit * (found["ago"] == "few")
        yield middle - slack, middle + slack
    elif found["span"]:
        yield now - _count(found["span"]) * _DAYS[found["span_unit"]], now
    elif found["weekday"]:
        yield _day(now - ((today.weekday() - _WEEKDAYS.index(found["weekday"])) % 7 or 7))
    else:
        yield _relative(found["which"], found["unit"], today)


def _calendar(found: re.Match[str], today: date, years: range) -> Iterator[Period]:
    month, day = _MONTHS.index(found["month"][:3]) + 1, found["day"] or found["day_after"]
    # Alone, "may" and "march" are verbs, and "Jan" and "June" are people.
    if not (day or found["year"] or found["lead"]):
        return
    if found["year"]:
        years = range(int(found["year"]), int(found["year"]) + 1)
    elif found["lead"] == "last ":
        year = today.year - (month >= today.month)
        years = range(year, year + 1)
    for year in years:
        with suppress(ValueError):
            yield _day(date(year, month, int(day)).toordinal()) if day else _months(year, month, 1)


def _relative(which: str, unit: str, today: date) -> Period:
    now, back = today.toordinal(), int(which == "last")
    monday = now - today.weekday()
    if unit == "weekend":
        return (
            (monday + 5, now) if which == "this" and now >= monday + 5 else (monday - 2, monday - 1)
        )
    if which == "past":
        return now - _DAYS[unit], now
    if unit == "week":
        return monday - 7 * back, monday - 7 * back + 6
    if unit == "month":
        return _months(today.year, today.month - back, 1)
    return _months(today.year - back, 1, 12)


def _months(year: int, month: int, count: int) -> Period:
    first, after = (divmod(12 * year + month - 1 + step, 12) for step in (0, count))
    start, end = (date(year, index + 1, 1).toordinal() for year, index in (first, after))
    return start, end - 1


def _day(ordinal: int) -> Period:
    return ordinal, ordinal


def _count(word: str) -> int:
    return _COUNTS.get(word) or int(word)
