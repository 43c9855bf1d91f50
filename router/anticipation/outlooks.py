"""From a calendar, a schedule or a due date to its occasions."""

from datetime import UTC, datetime, time, timedelta, tzinfo

from memory.dates import read_moment
from memory.errors import InvalidInput
from memory.graph.occasions import MAX_AGENDA, MAX_NAMED, MAX_TITLE, Occasion, Participant
from memory.graph.triggers import Outlook, Trigger
from memory.identity import digest
from memory.redaction import redact
from router.anticipation.definitions import Definition, participant
from router.anticipation.readers.values import time_zone

HORIZON = timedelta(days=7)
MAX_MEETINGS = 1_000
MAX_RUNS = 100

_SHORTEST_MEETING = timedelta(minutes=15)
_HOUR = timedelta(hours=1)


def of_calendar(
    trigger: Trigger, definition: Definition, content: bytes, mark: str, now: datetime
) -> Outlook:
    """Blocks for as long as the calendar takes to expand."""
    from router.anticipation.readers.calendar import read_calendar

    zone, lead = time_zone(definition.time_zone), definition.lead
    agenda = read_calendar(content, now - _SHORTEST_MEETING, now + lead + HORIZON, zone)
    meetings = []
    for event in agenda.occurrences:
        if (end := max(event.end, event.start + _SHORTEST_MEETING)) <= now:
            continue
        invited = dict.fromkeys(filter(None, (event.organiser, *event.attendees)))
        people = (Participant(redact(p.name)[:MAX_TITLE], p.address[:MAX_TITLE]) for p in invited)
        meetings.append(
            Occasion(
                digest(trigger.owner.key, trigger.name, event.id),
                trigger.kind,
                trigger.name,
                event.start - lead,
                event.start,
                end,
                redact(event.title)[:MAX_TITLE],
                redact(event.description)[:MAX_AGENDA],
                tuple(people)[:MAX_NAMED],
            )
        )
    problems = [str(problem) for problem in agenda.problems]
    if len(meetings) > MAX_MEETINGS:
        problems.insert(0, f"Only the first {MAX_MEETINGS:,} events of the coming week are used.")
    return Outlook(mark, tuple(meetings[:MAX_MEETINGS]), tuple(problems))


def of_workflow(trigger: Trigger, definition: Definition, now: datetime) -> Outlook:
    """The run under way, those of the coming week, and in any case the next one."""
    from router.anticipation.readers.schedule import parse_schedule

    schedule = parse_schedule(definition.schedule, time_zone(definition.time_zone))
    runs: list[Occasion] = []
    start = schedule.previous(now) or schedule.next_after(now)
    while start and len(runs) < MAX_RUNS:
        following = schedule.next_after(start)
        if definition.duration_minutes:
            end = start + timedelta(minutes=definition.duration_minutes)
        else:
            end = start + max(((following or start) - start) / 5, _HOUR)
        if end > now:
            runs.append(_planned(trigger, definition, start, end))
        if start - definition.lead > now + HORIZON:
            break
        start = following
    return _outlook(trigger, runs)


def of_deadline(trigger: Trigger, definition: Definition, now: datetime) -> Outlook:
    due = _due(definition.due.strip(), time_zone(definition.time_zone))
    if due + _HOUR <= now and trigger.read_at is None:
        raise InvalidInput(f"The deadline {definition.due} has passed. Check its date and zone.")
    coming = [_planned(trigger, definition, due, due + _HOUR)] if due + _HOUR > now else []
    return _outlook(trigger, coming)


def _due(written: str, zone: tzinfo) -> datetime:
    try:
        due = read_moment(written, time(23, 59, 59))
        if not 1970 < due.year < 9000:
            raise ValueError("the year is out of range")
        return due.replace(tzinfo=due.tzinfo or zone).astimezone(UTC)
    except ValueError as error:
        raise InvalidInput(f"Cannot read the due date: {error}.") from error


def _planned(trigger: Trigger, definition: Definition, start: datetime, end: datetime) -> Occasion:
    return Occasion(
        digest(trigger.owner.key, trigger.name, start.isoformat()),
        trigger.kind,
        trigger.name,
        start - definition.lead,
        start,
        end,
        trigger.name[:MAX_TITLE],
        people=tuple(map(participant, definition.people)),
        entities=definition.entities,
    )


def _outlook(trigger: Trigger, occasions: list[Occasion]) -> Outlook:
    mark = digest(*(occasion.id for occasion in occasions))
    return Outlook(mark, None if mark == trigger.mark else tuple(occasions))
