"""Messages and events as occasions. Their text selects nodes on arrival, and is not kept."""

from collections.abc import Sequence
from datetime import datetime, timedelta

from memory.graph.occasions import MAX_NAMED, MAX_TITLE, Occasion, Participant, TriggerKind
from memory.graph.surroundings import MAX_SUBJECTS, Surroundings
from memory.graph.triggers import Outlook, Trigger
from memory.identity import digest
from memory.query import head_and_tail
from memory.redaction import redact
from router.anticipation.readers.values import NewMail

CURRENT_FOR = timedelta(hours=1)
MAX_SCANNED = 10_000
# What a mailbox held before it was registered is no news, unless it is this recent.
_BACKLOG = timedelta(days=1)


def event(
    around: Surroundings,
    kind: TriggerKind,
    event_id: str,
    now: datetime,
    *,
    title: str,
    text: str,
    people: Sequence[Participant],
    entities: Sequence[str] = (),
    trigger: str = "",
) -> Occasion:
    title = head_and_tail(title, MAX_SCANNED)
    named = around.graph.names.within(f"{title}\n{head_and_tail(text, MAX_SCANNED)}")
    topics = dict.fromkeys((*entities, *(node.name for node in named[:MAX_SUBJECTS])))
    return Occasion(
        digest(around.owner.key, trigger, kind, event_id),
        kind,
        trigger,
        now,
        now,
        now + CURRENT_FOR,
        redact(title)[:MAX_TITLE],
        people=tuple(people),
        entities=tuple(topics)[:MAX_NAMED],
    )


def of_mail(trigger: Trigger, mail: NewMail, around: Surroundings, now: datetime) -> Outlook:
    """Anybody can send mail, so it selects only what is in the graph."""
    arrived = []
    for later, message in enumerate(reversed(mail.messages)):
        if trigger.read_at is None and message.date < now - _BACKLOG:
            continue
        sender = message.sender
        known = around.identify(Participant(sender.name, sender.address)) if sender else []
        occasion = event(
            around,
            trigger.kind,
            message.id,
            # Messages of one reading keep their order, so "this email" is the last to come.
            now - timedelta(microseconds=later),
            title=message.subject,
            text=message.text,
            people=[Participant(node.name) for node in known],
            trigger=trigger.name,
        )
        if occasion.people or occasion.entities:
            arrived.append(occasion)
    problems = tuple(map(str, mail.problems)) or trigger.problems
    return Outlook(mail.mark, tuple(arrived), problems)
