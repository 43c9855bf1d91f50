"""Meetings, deadlines, messages and the like: times at which some context is likely needed."""

from dataclasses import dataclass
from datetime import datetime
from enum import StrEnum

MAX_TITLE = 200
MAX_AGENDA = 1_000
MAX_NAMED = 100


class TriggerKind(StrEnum):
    CALENDAR = "calendar"
    WORKFLOW = "workflow"
    DEADLINE = "deadline"
    MAIL = "mail"
    CHAT = "chat"
    SYSTEM = "system"


@dataclass(frozen=True, slots=True)
class Participant:
    """Either may be empty."""

    name: str
    address: str = ""


@dataclass(frozen=True, slots=True)
class Occasion:
    """Its text only selects context, and never reaches a prompt.

    `trigger` is the name of the trigger that it comes from, or empty for an event that was sent.
    """

    id: str
    kind: TriggerKind
    trigger: str
    activates_at: datetime
    starts_at: datetime
    ends_at: datetime
    title: str = ""
    agenda: str = ""
    people: tuple[Participant, ...] = ()
    entities: tuple[str, ...] = ()
