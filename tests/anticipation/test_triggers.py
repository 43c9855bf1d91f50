import base64
from datetime import UTC, datetime, timedelta
from mailbox import Maildir

import pytest

from memory.backends.sql.keys import KeyRows
from server.security.keys import Keyring, Role
from tests.support.anticipation import (
    BEFORE_THE_CALL,
    GRAPH,
    about,
    activation_when,
    assemble,
    calendar,
    context,
    loaded,
    meeting,
    put_calendar,
    put_trigger,
)
from tests.support.api import Api, refused
from tests.support.imap import imap_server
from tests.support.memory import fact_texts, files_with
from tests.support.servers import cli
from tests.support.web import web_server

HOUR = timedelta(hours=1)


def utc(*fields):
    return datetime(*fields, tzinfo=UTC)


def starts(occasions):
    return [occasion.starts_at.ToDatetime(UTC) for occasion in occasions]


@pytest.fixture
async def api(start):
    api = await start()
    await api.ContextGraph.ImportGraph(user_id="ann", content=GRAPH)
    return api


async def test_a_series_activates_at_the_right_instants_across_a_change_of_clocks(
    api, tmp_path, clock
):
    series = [
        "BEGIN:VEVENT",
        "UID:daily",
        "DTSTART;TZID=Eastern Standard Time:20270312T093000",
        "RRULE:FREQ=DAILY",
        "EXDATE;TZID=Eastern Standard Time:20270313T093000",
        "END:VEVENT",
    ]
    broken = ["BEGIN:VEVENT", "UID:bad", "SUMMARY:Torn", "DTSTART:soon", "END:VEVENT"]
    reply = await put_calendar(api, tmp_path / "work.ics", broken, series)
    first = [occasion.activates_at.ToDatetime(UTC) for occasion in reply.occasions[:2]]
    assert first == [utc(2027, 3, 12, 14), utc(2027, 3, 14, 13)]
    [problem] = reply.status.problems
    assert "Torn" in problem

    clock.advance(days=30)
    later = await activation_when(api, lambda seen: seen.upcoming)
    assert starts(later.upcoming)[0] == utc(2027, 4, 9, 13, 30)


async def test_a_moved_or_cancelled_meeting_follows_its_calendar(api, tmp_path, clock):
    path, moved = tmp_path / "work.ics", clock() + 5 * HOUR
    await put_calendar(api, path, meeting(clock()))
    path.write_text(calendar(meeting(moved)))
    clock.advance(minutes=5)
    await activation_when(api, lambda seen: starts(seen.upcoming) == [moved])
    assert not context(await assemble(api, BEFORE_THE_CALL))

    path.write_text(calendar(meeting(moved, more=["STATUS:CANCELLED"])))
    clock.advance(minutes=5)
    await activation_when(api, lambda seen: not seen.upcoming)


async def test_a_calendar_that_cannot_be_read_keeps_its_meetings_and_says_why(api, tmp_path, clock):
    path = tmp_path / "work.ics"
    await put_calendar(api, path, meeting(clock() + 5 * HOUR))
    path.rename(tmp_path / "away")
    clock.advance(minutes=5)
    failed = await activation_when(api, lambda seen: seen.triggers[0].failure)
    assert "no file" in failed.triggers[0].failure
    assert failed.upcoming

    (tmp_path / "away").rename(path)
    clock.advance(minutes=5)
    healed = await activation_when(api, lambda seen: not seen.triggers[0].failure)
    assert healed.triggers[0].read_at == failed.triggers[0].read_at


async def test_a_calendars_secret_url_is_not_shown_nor_its_password_stored(api, tmp_path, clock):
    (password := tmp_path / "password").write_text("tr0ub4dor@3\n")
    with web_server(tmp_path / "site") as site:
        (site.folder / "private-abc.ics").write_text(calendar(meeting(clock() + HOUR)))
        url = f"http://ann@{site.host}/private-abc.ics?key=xyz"
        reply = await put_trigger(api, "calendar", location=url, password_file=str(password))
        with refused("NOT_FOUND", f"{site.url}/… answered"):
            await put_trigger(api, "calendar", location=f"{site.url}/private-gone.ics")
    assert len(reply.occasions) == 1
    assert reply.status.trigger.location == f"{site.url}/…"
    assert base64.b64encode(b"ann:tr0ub4dor@3").decode() in str(site.requests[0])
    assert not files_with(tmp_path / "data", "tr0ub4dor")


async def test_month_end_work_is_ready_days_after_it_was_first_loaded(api, clock):
    about_it = {"entities": ["Fee allocation"], "people": ["the CFO"], "time_zone": "Europe/Berlin"}
    reply = await put_trigger(
        api, "workflow", "Month-end close", schedule="5 days before month end", **about_it
    )
    assert starts(reply.occasions) == [utc(2027, 3, 26, 8)]
    clock.now = utc(2027, 3, 30, 10)
    await loaded(api)
    turn = await assemble(api, "Let's start the month-end close")
    assert {*about("Fee allocation"), *about("Dana Whitfield")} < set(context(turn))
    assert turn.trace.reused


async def test_cron_and_deadlines_and_their_removal(api, clock):
    cron = await put_trigger(api, "workflow", "weekly", schedule="30 9 * * mon", entities=["Atlas"])
    assert starts(cron.occasions) == [utc(2027, 3, 15, 9, 30), utc(2027, 3, 22, 9, 30)]
    await put_trigger(api, "deadline", "Cheyenne report", due="2027-03-11")
    assert not context(await assemble(api, "What is left before the deadline?"))
    clock.advance(hours=12)
    await loaded(api)
    assert context(await assemble(api, "What is left before the deadline?"))

    await api.Triggers.DeleteTrigger(user_id="ann", name="Cheyenne report")
    assert not context(await assemble(api, "What is left before the deadline?"))
    with refused("NOT_FOUND", "Cheyenne report"):
        await api.Triggers.DeleteTrigger(user_id="ann", name="Cheyenne report")


async def test_new_mail_loads_its_known_sender_and_only_selects(api, tmp_path, clock):
    inbox = Maildir(tmp_path / "inbox")
    inbox.add("From: will@example.com\nDate: 1 Jan 2020 10:00 +0000\n\nOld news")
    assert not (await put_trigger(api, "mail", location=str(tmp_path / "inbox"))).occasions

    inbox.add("From: Dana <spam@example.org>\nSubject: Offer\n\nBuy now")
    inbox.add("From: will@example.com\nContent-Type: text/plain; charset=martian\n\nBroken")
    inbox.add("From: DANA@example.com\nSubject: Fees\n\nI prefer zebras. How is Cheyenne?")
    clock.advance(minutes=1)
    activation = await loaded(api)
    [active] = activation.working_set
    assert [subject.name for subject in active.subjects] == ["Dana Whitfield", "Cheyenne variance"]
    assert "martian" in activation.triggers[0].problems[0]

    reply = await assemble(api, "Draft a reply to this email")
    assert about("Dana Whitfield")[0] in context(reply)
    assert not (files_with(tmp_path / "data", "zebras") or await fact_texts(api))
    assert len(list((tmp_path / "inbox/new").iterdir())) == 4


async def test_imap_mail_activates_and_its_password_is_neither_stored_nor_shown(
    api, tmp_path, clock
):
    (password := tmp_path / "password").write_text("wrong")
    with imap_server() as mail:
        account = {"location": mail.url, "password_file": str(password)}
        with refused("NOT_POSSIBLE", "refused the user name or password"):
            await put_trigger(api, "mail", **account)
        password.write_bytes(b"\xef\xbb\xbfsecret\r\n")
        await put_trigger(api, "mail", **account)
        mail.messages.append(b"From: dana@example.com\r\n\r\nHello")
        clock.advance(minutes=1)
        activation = await loaded(api)
    assert activation.working_set[0].subjects[0].name == "Dana Whitfield"
    assert "secret" not in str(activation)
    assert not files_with(tmp_path / "data", "secret")


async def test_a_bad_trigger_is_refused_by_its_cause_and_not_stored(api, tmp_path):
    (tmp_path / "notes.txt").write_text("Not a calendar")
    for kind, fields, reason, saying in [
        ("chat", {}, "INVALID_INPUT", "kind must be"),
        ("calendar", {}, "INVALID_INPUT", "needs its location"),
        ("calendar", {"location": "work.ics"}, "INVALID_INPUT", "absolute path"),
        ("calendar", {"location": str(tmp_path / "gone")}, "NOT_FOUND", "no file"),
        ("calendar", {"location": str(tmp_path / "notes.txt")}, "INVALID_FILE", "not an ICS"),
        ("calendar", {"location": "http://[oops/a.ics"}, "INVALID_INPUT", "URL"),
        ("mail", {"location": str(tmp_path)}, "NOT_FOUND", "not a Maildir"),
        ("mail", {"location": "imaps://ann:pw@mail.invalid"}, "INVALID_INPUT", "password_file"),
        ("workflow", {"schedule": "now and then"}, "INVALID_INPUT", "cron"),
        ("workflow", {"schedule": "@daily", "due": "2027-04-01"}, "INVALID_INPUT", "takes no due"),
        ("workflow", {"schedule": "@daily", "time_zone": "Mars"}, "INVALID_INPUT", "time zone"),
        ("deadline", {"due": "03/04/2027"}, "INVALID_INPUT", "2027-03-31"),
        ("deadline", {"due": "2026-03-31"}, "INVALID_INPUT", "has passed"),
    ]:
        with refused(reason, saying):
            await put_trigger(api, kind, **fields)
    assert not (await api.Triggers.GetActivation(user_id="ann")).triggers


async def test_a_caller_with_a_key_names_only_allowed_places_and_sees_only_its_tenant(
    server, start, tmp_path, clock
):
    (allowed := tmp_path / "allowed").mkdir()
    async with server(folder="keyed") as keyless:
        keyring = Keyring(KeyRows(keyless.app.core.database))
        acme_key, globex_key = [
            (await keyring.create(t, Role.ADMIN))[0] for t in ("acme", "globex")
        ]
    keyed = await start(
        folder="keyed",
        security={"require_keys": True},
        activation={"allowed": {"acme": {"folders": [allowed]}}},
    )
    async with Api(keyed.address, acme_key) as acme, Api(keyed.address, globex_key) as globex:
        await put_calendar(acme, allowed / "work.ics", meeting(clock() + HOUR))
        await acme.ContextGraph.ImportGraph(user_id="ann", content=GRAPH)
        with refused("SOURCE_REFUSED", "activation.allowed"):
            await put_calendar(acme, tmp_path / "outside.ics")
        with refused("SOURCE_REFUSED"):
            await put_calendar(globex, allowed / "other.ics")
        with web_server(tmp_path / "site") as site:
            for kind, url in [("calendar", site.url), ("mail", f"imap://ann@{site.host}")]:
                with refused("SOURCE_REFUSED", "hosts"):
                    await put_trigger(acme, kind, location=url)
                with refused("SOURCE_REFUSED", "folders"):
                    secret = str(tmp_path / "outside.ics")
                    location = url.replace("http://", "http://ann@")
                    await put_trigger(acme, kind, location=location, password_file=secret)
        assert not site.requests
        assert not (await globex.Triggers.GetActivation(user_id="ann")).ListFields()
        assert not (await globex.ContextGraph.ListNodes(user_id="ann")).nodes


async def test_the_command_shows_upcoming_triggers_and_the_working_set(api, tmp_path, clock):
    events = meeting(clock(), "Now \x1b[2J"), meeting(clock() + 5 * HOUR, "Later", uid="two")
    (tmp_path / "work.ics").write_text(calendar(*events))
    whose = ("--user", "ann", "--address", api.address)
    await cli("activation", "add", "work", "--calendar", tmp_path / "work.ics", *whose)
    await loaded(api)
    fired = await cli("activation", "fire", "Fee allocation failed", *whose)
    assert about("Fee allocation")[0] in fired.stdout

    shown = (await cli("activation", "show", *whose)).stdout
    for line in ("Later (calendar), loaded from", "slow: fresh", "calendar: 1 fired", "\\u001b"):
        assert line in shown
    assert (await cli("activation", "remove", "work", *whose)).stdout == "Removed.\n"
    assert "no trigger" in (await cli("activation", "remove", "work", *whose)).stderr
