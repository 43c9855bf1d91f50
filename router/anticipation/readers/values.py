"""What the readers give. All of its text was written by others: it may only select context."""

from dataclasses import dataclass
from datetime import datetime
from zoneinfo import ZoneInfo

from memory.errors import InvalidInput

MAX_LINE_LENGTH = 500
MAX_TEXT_LENGTH = 4000
MAX_PEOPLE = 100


@dataclass(frozen=True, slots=True)
class Contact:
    """`address` is in lower case. Either field may be empty."""

    name: str
    address: str


@dataclass(frozen=True, slots=True)
class Problem:
    """One event or message that could not be read, or not in full."""

    item: str
    reason: str

    def __str__(self) -> str:
        return f"{self.item}: {self.reason}"


@dataclass(frozen=True, slots=True)
class Occurrence:
    """Times are in UTC. An all-day event runs from midnight to midnight in the user's zone.

    `id` is the same on every read, until the occurrence is moved to another time.
    """

    id: str
    start: datetime
    end: datetime
    all_day: bool
    title: str
    description: str
    location: str
    organiser: Contact | None
    attendees: tuple[Contact, ...]


@dataclass(frozen=True, slots=True)
class Agenda:
    """`occurrences` are in order of start."""

    occurrences: tuple[Occurrence, ...]
    problems: tuple[Problem, ...]


@dataclass(frozen=True, slots=True)
class Message:
    """`id` is the same in any folder. `date`, in UTC, is the sender's, or else that of arrival."""

    id: str
    sender: Contact | None
    recipients: tuple[Contact, ...]
    subject: str
    date: datetime
    text: str


@dataclass(frozen=True, slots=True)
class NewMail:
    """`messages` are in order of arrival. Keep `mark`, which holds no text, for the next read."""

    messages: tuple[Message, ...]
    problems: tuple[Problem, ...]
    mark: str


def time_zone(name: str) -> ZoneInfo:
    try:
        return ZoneInfo(name.strip())
    except (KeyError, ValueError, OSError) as error:
        raise InvalidInput(
            f"{name[:80]!r} is not a time zone. Give an IANA name, such as Europe/Berlin."
        ) from error


def clipped(text: object, length: int = MAX_TEXT_LENGTH) -> str:
    """Bounded text that any store takes: no NUL and no half of a surrogate pair."""
    return str(text).strip()[:length].replace("\0", "").encode(errors="replace").decode()


def one_line(text: object) -> str:
    return " ".join(clipped(text, MAX_LINE_LENGTH).split())
