from datetime import UTC, datetime, timedelta
from zoneinfo import ZoneInfo

import pytest
from hypothesis import given
from hypothesis import strategies as st

from memory.errors import InvalidInput
from router.anticipation.readers.schedule import parse_schedule
from router.anticipation.readers.values import time_zone

BERLIN = ZoneInfo("Europe/Berlin")
WEDNESDAY = datetime(2027, 3, 10, 12, tzinfo=BERLIN)
CASES = [
    ("5 days before month end", "2027-02-23 09:00", "2027-03-26 09:00"),
    ("Five days before the end of the month at 2 PM", "2027-02-23 14:00", "2027-03-26 14:00"),
    ("3 business days before month-end", "2027-02-24 09:00", "2027-03-26 09:00"),
    ("40 days after quarter end", "2027-02-09 09:00", "2027-05-10 09:00"),
    ("2 weeks before year end", "2026-12-17 09:00", "2027-12-17 09:00"),
    ("last business day of the month", "2027-02-26 09:00", "2027-03-31 09:00"),
    ("first day of each quarter at midnight", "2027-01-01 00:00", "2027-04-01 00:00"),
    ("last Friday of the month at noon", "2027-02-26 12:00", "2027-03-26 12:00"),
    ("every Monday and Thursday at 9:30", "2027-03-08 09:30", "2027-03-11 09:30"),
    ("the 15th of every month", "2027-02-15 09:00", "2027-03-15 09:00"),
    ("weekdays 12am", "2027-03-10 00:00", "2027-03-11 00:00"),
    ("30 2 * * sun", "2027-03-07 02:30", "2027-03-14 02:30"),
    ("*/30 * * * *", "2027-03-10 12:00", "2027-03-10 12:30"),
    ("@monthly", "2027-03-01 00:00", "2027-04-01 00:00"),
]


@pytest.mark.parametrize(("text", "previous", "following"), CASES)
def test_a_schedule_gives_the_occurrences_around_a_moment(text, previous, following):
    schedule = parse_schedule(text, BERLIN)
    found = schedule.previous(WEDNESDAY), schedule.next_after(WEDNESDAY)
    assert [f"{due.astimezone(BERLIN):%Y-%m-%d %H:%M}" for due in found] == [previous, following]


@pytest.mark.parametrize(("day", "hour"), [((3, 28), "03:00"), ((10, 31), "02:30")])
def test_a_time_that_the_clocks_skip_or_repeat_falls_due_once(day, hour):
    schedule = parse_schedule("30 2 * * *", BERLIN)
    due = schedule.next_after(datetime(2027, *day, tzinfo=BERLIN))
    assert f"{due.astimezone(BERLIN):%H:%M}" == hour
    assert schedule.next_after(due) - due > timedelta(hours=22)


@pytest.mark.parametrize(
    "text",
    ["", "soon", "61 * * * *", "0 0 30 2 *", "daily at 25", "999 days before month end", "x" * 201],
)
def test_what_cannot_be_read_is_refused(text):
    with pytest.raises(InvalidInput, match="schedule"):
        parse_schedule(text, BERLIN)


@pytest.mark.parametrize("name", ["Mars/Olympus", "", "Europe", "../UTC", "\0"])
def test_an_unknown_zone_is_refused(name):
    with pytest.raises(InvalidInput, match="not a time zone"):
        time_zone(name)


NEAR_A_CHANGE = st.builds(
    lambda day, minutes: datetime(2027, *day, tzinfo=UTC) + timedelta(minutes=minutes),
    st.sampled_from([(3, 28), (10, 31), (12, 31)]),
    st.integers(-120, 240),
)


@given(st.sampled_from([case[0] for case in CASES]), NEAR_A_CHANGE)
def test_nothing_falls_due_between_the_previous_and_the_next(text, moment):
    schedule = parse_schedule(text, BERLIN)
    previous, following = schedule.previous(moment), schedule.next_after(moment)
    assert previous <= moment < following
    assert (schedule.next_after(previous), schedule.previous(following)) == (following, following)
