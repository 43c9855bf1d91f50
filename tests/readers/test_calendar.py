from datetime import UTC, datetime
from zoneinfo import ZoneInfo

import pytest
from hypothesis import given
from hypothesis import strategies as st

from memory.errors import InvalidFile, NotFound, SourceRefused
from memory.fetching import Access
from router.anticipation.readers.calendar import fetch_calendar, read_calendar
from router.anticipation.readers.values import Contact
from tests.support.web import web_server

MARCH, APRIL = datetime(2027, 3, 1, tzinfo=UTC), datetime(2027, 4, 1, tzinfo=UTC)
TOKYO = ZoneInfo("Asia/Tokyo")
GOOD = "UID:good\nSUMMARY:Fine\nDTSTART:20270310T090000Z"
MONDAYS = "UID:m\nDTSTART;TZID=Europe/Berlin:20270315T090000\nDURATION:PT1H\nRRULE:FREQ=WEEKLY"
CHANGED = "UID:m\nSEQUENCE:1\nRECURRENCE-ID;TZID=Europe/Berlin:20270322T090000"


def ics(*events, head=""):
    body = "".join(f"BEGIN:VEVENT\n{event}\nEND:VEVENT\n" for event in events)
    return f"BEGIN:VCALENDAR\n{head}{body}END:VCALENDAR\n".encode()


def agenda(*events, head="", start=MARCH, end=APRIL):
    return read_calendar(ics(*events, head=head), start, end, TOKYO)


def starts(*events, **options):
    found = agenda(*events, **options)
    assert found.problems == ()
    return [f"{occurrence.start:%d %H:%M}" for occurrence in found.occurrences]


def zone(name, offset):
    rule = f"DTSTART:16010101T000000\nTZOFFSETFROM:{offset}\nTZOFFSETTO:{offset}"
    return f"BEGIN:VTIMEZONE\nTZID:{name}\nBEGIN:STANDARD\n{rule}\nEND:STANDARD\nEND:VTIMEZONE\n"


def test_an_occurrence_has_its_text_and_people_and_not_its_alarms():
    (found,) = agenda(
        "UID:1\nSUMMARY:Budget\\, Q2\nDTSTART:20270310T090000Z\nDTEND:20270310T100000Z\n"
        "BEGIN:VALARM\nDESCRIPTION:Reminder\nATTENDEE:mailto:alarm@example.com\nEND:VALARM\n"
        "LOCATION:Room 4\nDESCRIPTION:<b>Bring</b> figures<br>and &amp\\; notes\n"
        'ORGANIZER;CN="Chair, Finance":MAILTO:Chair@Example.com\n'
        "ATTENDEE;CN=Guest;EMAIL=guest@example.com:/123/principal/"
    ).occurrences
    assert (found.title, found.location, found.end.hour) == ("Budget, Q2", "Room 4", 10)
    assert found.description == "Bring figures\nand & notes"
    assert found.organiser == Contact("Chair, Finance", "chair@example.com")
    assert found.attendees == (Contact("Guest", "guest@example.com"),)


@pytest.mark.parametrize("name", ["Europe/Berlin", '"W. Europe Standard Time"'])
def test_a_series_keeps_its_local_time_across_a_change_of_clocks(name):
    assert starts(MONDAYS.replace("Europe/Berlin", name)) == ["15 08:00", "22 08:00", "29 07:00"]


@pytest.mark.parametrize(
    "excluded",
    [":20270322T080000Z", ";TZID=Europe/Berlin:20270322T090000", ";VALUE=DATE:20270322"],
)
def test_an_excluded_occurrence_is_left_out(excluded):
    assert starts(f"{MONDAYS}\nEXDATE{excluded}") == ["15 08:00", "29 07:00"]


def test_an_exception_to_an_hourly_series_touches_no_other_hour():
    hourly = MONDAYS.replace("0315", "0322").replace("WEEKLY", "HOURLY;COUNT=5")
    excluded = f"{hourly}\nEXDATE;TZID=Europe/Berlin:20270322T120000"
    moved = f"{CHANGED}\nDTSTART:20270323T120000Z"
    assert starts(excluded, moved) == ["22 09:00", "22 10:00", "22 12:00", "23 12:00"]


def test_a_moved_occurrence_is_found_only_at_its_new_time():
    moved = f"{CHANGED}\nDTSTART:20270302T120000Z"
    assert starts(moved, MONDAYS) == ["02 12:00", "15 08:00", "29 07:00"]
    assert starts(MONDAYS, moved, end=MARCH.replace(day=3)) == ["02 12:00"]
    assert starts(MONDAYS, f"{CHANGED}\nDTSTART:20280101T120000Z") == ["15 08:00", "29 07:00"]


def test_what_is_cancelled_does_not_occur():
    changed = f"{CHANGED}\nDTSTART:20270322T080000Z"
    assert starts(MONDAYS, f"{changed}\nSTATUS:CANCELLED") == ["15 08:00", "29 07:00"]
    assert starts(MONDAYS, f"{CHANGED}\nSTATUS:CANCELLED") == ["15 08:00", "29 07:00"]
    assert starts(f"{MONDAYS}\nSTATUS:cancelled", changed) == []
    assert starts(GOOD, head="METHOD:CANCEL\n") == []


def test_a_later_version_replaces_an_event_but_a_shared_uid_alone_does_not():
    other = GOOD.replace("0310", "0311")
    assert starts(GOOD, f"{other}\nSEQUENCE:1") == ["11 09:00"]
    assert starts(GOOD, other, GOOD) == ["10 09:00", "11 09:00"]


def test_all_day_events_and_floating_times_are_in_the_users_zone():
    day, floating = agenda("DTSTART;VALUE=DATE:20270310", "DTSTART:20270311T090000").occurrences
    assert (day.all_day, day.start) == (True, datetime(2027, 3, 10, tzinfo=TOKYO))
    assert day.end == datetime(2027, 3, 11, tzinfo=TOKYO)
    assert (floating.all_day, floating.start) == (False, datetime(2027, 3, 11, 9, tzinfo=TOKYO))


def test_a_series_includes_its_last_day():
    assert starts(f"{MONDAYS};UNTIL=20270322") == ["15 08:00", "22 08:00"]
    outlook = "DTSTART;VALUE=DATE:20270315\nRRULE:FREQ=WEEKLY;UNTIL=20270321T150000Z"
    assert starts(outlook, head=zone("Tokyo Standard Time", "+0900")) == ["14 15:00", "21 15:00"]


def test_two_files_may_define_one_zone_name_differently():
    event = "DTSTART;TZID=Customized Time Zone:20270310T120000"
    assert starts(event, head=zone("Customized Time Zone", "+0300")) == ["10 09:00"]
    assert starts(event, head=zone("Customized Time Zone", "-0500")) == ["10 17:00"]


def test_an_id_is_the_same_in_any_window_and_differs_between_occurrences():
    whole = [occurrence.id for occurrence in agenda(MONDAYS).occurrences]
    during = datetime(2027, 3, 22, 8, 30, tzinfo=UTC)
    later = agenda(GOOD, f"{MONDAYS}\nSUMMARY:Renamed", start=during).occurrences
    assert len(set(whole)) == 3 and [occurrence.id for occurrence in later] == whole[1:]


@pytest.mark.parametrize(
    ("lines", "reason"),
    [
        ("DTSTART:soon", "DTSTART"),
        ("LOCATION:Nowhere", "DTSTART"),
        ("DTSTART;TZID=Mars/Olympus:20270310T090000", "Mars/Olympus"),
        ("DTSTART:20270310T090000Z\nEXDATE:never", "EXDATE"),
        ("DTSTART:20200106T090000Z\nRRULE:FREQ=SOMETIMES", "RRULE"),
        ("DTSTART:20200106T090000Z\nRRULE:FREQ=SECONDLY", "more than 50,000"),
        ("DTSTART:20200106T090000Z\nRRULE:FREQ=SECONDLY;BYSETPOS=2", "too finely"),
        ("DTSTART:20200106T090000Z\nRRULE:FREQ=DAILY;INTERVAL=0", "INTERVAL"),
        ("DTSTART:20200106T090000Z\nRRULE:FREQ=DAILY;BYMONTH=2;BYMONTHDAY=30", "no date"),
    ],
)
def test_a_broken_event_is_reported_and_stops_no_other(lines, reason):
    found = agenda(f"UID:bad\nSUMMARY:Broken\n{lines}", GOOD)
    assert [occurrence.title for occurrence in found.occurrences] == ["Fine"]
    (problem,) = found.problems
    assert problem.item == "event 1 (Broken)" and reason in problem.reason


def test_an_event_without_its_end_line_stops_no_other():
    found = agenda(f"{MONDAYS}\nBEGIN:VEVENT\n{GOOD}")
    assert len(found.occurrences) == 1 and "cut off" in found.problems[0].reason


def test_a_file_saved_another_way_reads_the_same():
    clean = ics(f"{MONDAYS};BYDAY=MO,TU\nSUMMARY:Größe")
    for saved in (
        clean.replace(b"\n", b"\r\n\r\n"),
        clean.replace(b"\n", b"\r"),
        clean.replace("ö".encode(), b"\xc3\r\n \xb6"),
        clean.replace(b"BEGIN:V", b"begin:v").replace(b"MO,TU", b"mo, tu"),
        clean.decode().encode("utf-8-sig"),
        clean.decode().encode("utf-16"),
    ):
        assert read_calendar(saved, MARCH, APRIL, UTC) == read_calendar(clean, MARCH, APRIL, UTC)


def test_a_login_page_is_not_an_empty_calendar():
    with pytest.raises(InvalidFile, match="not an ICS calendar"):
        read_calendar(b"<html>Sign in</html>", MARCH, APRIL, UTC)


def test_a_calendar_comes_from_a_file_or_url_that_the_caller_may_reach(tmp_path):
    (tmp_path / "a.ics").write_bytes(ics(GOOD))
    with web_server(tmp_path) as web:
        for location in (str(tmp_path / "a.ics"), f"{web.url}/a.ics"):
            assert fetch_calendar(location, Access()) == ics(GOOD)
            with pytest.raises(SourceRefused):
                fetch_calendar(location, Access(keyed=True))
        with pytest.raises(NotFound) as failure:
            fetch_calendar(f"{web.url}/private-hunter2/a.ics", Access())
    assert "hunter2" not in str(failure.value)


NAMES = ["DTSTART", "DTEND", "DURATION", "RRULE", "EXDATE", "RDATE", "RECURRENCE-ID", "SEQUENCE"]
NAMES += ["SUMMARY", "ATTENDEE", "ORGANIZER", "BEGIN", "END", "DESCRIPTION", "STATUS"]
PARAMETERS = ["", "", ";VALUE=DATE", ";TZID=../x", ";TZID=a,b", ";VALUE=PERIOD", ';CN="', ";CN=a,b"]
VALUES = ["20270312", "20270312T090000", "99991231T235959Z", "00010101", "-P1D", "FREQ=DAILY", "\0"]
LINES = st.tuples(
    st.sampled_from(NAMES), st.sampled_from(PARAMETERS), st.sampled_from(VALUES) | st.text()
).map(lambda parts: "{}{}:{}".format(*parts))


@given(st.lists(LINES, max_size=5), st.booleans())
def test_no_odd_event_hides_a_good_one(lines, dated):
    found = agenda("\n".join(["UID:odd", *["DTSTART:20270311T090000Z"] * dated, *lines]), GOOD)
    assert "Fine" in [occurrence.title for occurrence in found.occurrences]
    assert all(o.start <= o.end and b"\0" not in o.title.encode() for o in found.occurrences)
