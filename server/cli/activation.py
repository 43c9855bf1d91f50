"""`memory-steward activation`."""

from argparse import ArgumentParser, ArgumentTypeError, Namespace
from collections.abc import Iterable
from datetime import UTC
from pathlib import Path

from google.protobuf.timestamp_pb2 import Timestamp

from memory_steward.v1 import anticipation_pb2 as events
from memory_steward.v1 import triggers_pb2 as api
from memory_steward.v1.router_pb2_grpc import RouterStub
from memory_steward.v1.triggers_pb2_grpc import TriggersStub
from server.cli.graph import say, user_actions
from server.cli.remote import connected

# Each kind's option, with the field that it fills and its help.
_KINDS = {
    "calendar": ("location", "an ICS file or URL"),
    "mail": ("location", "a Maildir, or imaps://user@host/folder"),
    "workflow": ("schedule", "five cron fields, or a phrase such as '5 days before month end'"),
    "deadline": ("due", "a date or time, such as 2027-03-31T17:00"),
}
_SHOWN_UPCOMING = 20


def define(parser: ArgumentParser) -> None:
    action = user_actions(parser)
    action("show", "print the triggers, what is coming up, and the working set", _show)

    add = action("add", "register a trigger, or replace the one of that name", _add)
    add.add_argument("name", metavar="NAME")
    kinds = add.add_mutually_exclusive_group(required=True)
    for kind, (field, summary) in _KINDS.items():
        kinds.add_argument(f"--{kind}", metavar=field.upper(), help=summary)
    add.add_argument("--password-file", default="", metavar="FILE", help="of the URL's user")
    add.add_argument("--time-zone", metavar="ZONE", help="an IANA name (default: UTC)")
    add.add_argument("--lead", type=_minutes, metavar="MINUTES", help="how early to load")
    add.add_argument("--duration", type=_minutes, metavar="MINUTES", help="of a workflow's run")

    remove = action("remove", "delete a trigger", _remove)
    remove.add_argument("name", metavar="NAME")

    fire = action("fire", "send an event, and print what it loads", _fire)
    fire.add_argument("text", nargs="?", default="", metavar="TEXT")
    fire.add_argument("--kind", choices=("chat", "mail", "system"), default="system")
    for command in (add, fire):
        command.add_argument("--person", action="append", default=[], metavar="NAME")
        command.add_argument("--entity", action="append", default=[], metavar="NAME")


def _add(args: Namespace) -> None:
    kind = next(kind for kind in _KINDS if getattr(args, kind) is not None)
    trigger = api.Trigger(
        name=args.name,
        kind=_kind_number(kind),
        password_file=_place(args.password_file),
        time_zone=args.time_zone or "",
        lead_minutes=args.lead,
        duration_minutes=args.duration,
        people=args.person,
        entities=args.entity,
    )
    field, value = _KINDS[kind][0], getattr(args, kind)
    setattr(trigger, field, _place(value) if field == "location" else value)
    with connected(args) as channel:
        request = api.PutTriggerRequest(user_id=args.user, trigger=trigger)
        reply = TriggersStub(channel).PutTrigger(request)
    _say_status(reply.status, 0)
    for occasion in reply.occasions[:_SHOWN_UPCOMING]:
        say(_occasion(occasion), 1)


def _remove(args: Namespace) -> None:
    with connected(args) as channel:
        request = api.DeleteTriggerRequest(user_id=args.user, name=args.name)
        TriggersStub(channel).DeleteTrigger(request)
    say("Removed.")


def _fire(args: Namespace) -> None:
    request = events.ActivateRequest(
        user_id=args.user,
        kind=_kind_number(args.kind),
        text=args.text,
        people=args.person,
        entities=args.entity,
        wait=True,
    )
    with connected(args) as channel:
        reply = RouterStub(channel).Activate(request)
    if not reply.subjects:
        say("The event names nothing in the graph.")
    _say_subjects(reply.subjects, 0)


def _show(args: Namespace) -> None:
    with connected(args) as channel:
        reply = TriggersStub(channel).GetActivation(api.GetActivationRequest(user_id=args.user))
    _heading("Triggers", reply.triggers)
    for status in reply.triggers:
        _say_status(status, 1)
    _heading("Upcoming", reply.upcoming)
    for occasion in reply.upcoming[:_SHOWN_UPCOMING]:
        say(f"{_occasion(occasion)}, loaded from {_local(occasion.activates_at)}", 1)
    _heading("Working set", reply.working_set)
    for active in reply.working_set:
        say(f"{_occasion(active.occasion)}, until {_local(active.occasion.ends_at)}", 1)
        _say_subjects(active.subjects, 2)
    _heading("Use", reply.usage)
    for usage in reply.usage:
        share = f" ({usage.used / usage.loaded:.0%})" if usage.loaded else ""
        counts = f"{usage.fired} fired, {usage.skipped} skipped"
        say(f"{_kind(usage.kind)}: {counts}; {usage.used} of {usage.loaded} loaded used{share}", 1)


def _heading(title: str, entries: object) -> None:
    say(f"{title}:" if entries else f"{title}: none")


def _say_status(status: api.TriggerStatus, depth: int) -> None:
    trigger = status.trigger
    what = trigger.location or trigger.schedule or trigger.due
    say(f"{trigger.name} ({_kind(trigger.kind)}): {what}", depth)
    if status.failure:
        say(f"failed: {status.failure}", depth + 1)
    for problem in status.problems:
        say(f"problem: {problem}", depth + 1)


def _say_subjects(subjects: Iterable[events.LoadedSubject], depth: int) -> None:
    for subject in subjects:
        say(subject.name, depth)
        for text in subject.context:
            say(text, depth + 1)
        for result in subject.results:
            freshness = events.Freshness.Name(result.freshness).removeprefix("FRESHNESS_").lower()
            say(f"{result.source}: {freshness if result.freshness else 'not loaded'}", depth + 1)
            for text in result.texts:
                say(text, depth + 2)


def _occasion(occasion: events.Occasion) -> str:
    return f"{_local(occasion.starts_at)} {occasion.title or '(untitled)'} ({_kind(occasion.kind)})"


def _local(moment: Timestamp) -> str:
    return f"{moment.ToDatetime(UTC).astimezone():%Y-%m-%d %H:%M %Z}"


def _kind(number: events.TriggerKind.ValueType) -> str:
    return events.TriggerKind.Name(number).removeprefix("TRIGGER_KIND_").lower()


def _kind_number(kind: str) -> events.TriggerKind.ValueType:
    return events.TriggerKind.Value(f"TRIGGER_KIND_{kind.upper()}")


def _place(written: str) -> str:
    """The server has another working folder."""
    return (
        written if "://" in written or not written else str(Path(written).expanduser().absolute())
    )


def _minutes(written: str) -> int:
    if not written.isdecimal() or len(written) > 9:
        raise ArgumentTypeError("give a whole number of minutes")
    return int(written)
