"""Dates as people write them. One that could mean two days is refused."""

from contextlib import suppress
from datetime import date, datetime, time

_MAX_LENGTH = 80
_ONE_GUESS = datetime.fromisoformat("2000-01-01T00:00")
_OTHER_GUESS = datetime.fromisoformat("2004-03-02T01:00")


def read_moment(written: str, unstated: time = time.min) -> datetime:
    """It has a zone only if one was written. A date alone gets the time `unstated`.

    The `ValueError` says what to write instead.
    """
    text = written.strip().upper()[:_MAX_LENGTH]
    with suppress(ValueError):
        return datetime.combine(date.fromisoformat(text), unstated)
    with suppress(ValueError):
        return datetime.fromisoformat(text)

    from dateutil.parser import parse

    try:
        # What the text leaves open comes out differently the second time.
        one = parse(text, default=_ONE_GUESS, tzinfos=_offset)
        day_first = not text[:4].isdecimal()
        other = parse(text, default=_OTHER_GUESS, tzinfos=_offset, dayfirst=day_first)
        cause = "could mean more than one day"
        if one.date() == other.date() and str(one.year) in text:
            return one if one == other else datetime.combine(one, unstated)
    except ValueError, OverflowError:
        cause = "is not a date in a known zone"
    raise ValueError(f"{written[:40]!r} {cause}: write it as 2027-03-31 or 2027-03-31T17:00+01:00")


def _offset(name: str | None, seconds: int | None) -> int | None:
    if name and seconds is None:
        raise ValueError("A name such as CST stands for several zones.")
    return seconds
