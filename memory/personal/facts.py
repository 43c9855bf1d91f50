"""A fact, the occasions on which it was stated, and the spaces in which teams share facts."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import datetime

from memory.errors import InputTooLarge
from memory.identity import Owner, checked_id
from memory.items import Item, Kind
from memory.personal.features import Features
from memory.personal.turns import Origin

MAX_SPACES = 16


@dataclass(frozen=True, slots=True)
class Statement:
    """It has a turn if admission found it in one, and an `author` if it was made in a space."""

    text: str
    said_at: datetime
    session_id: str = ""
    turn_id: str = ""
    author: str = ""

    @property
    def origin(self) -> Origin:
        return self.session_id, self.turn_id


@dataclass(frozen=True, slots=True)
class Fact:
    """It lasts while one of its statements does, in the words of the first."""

    id: str
    kind: str
    standing: bool
    statements: tuple[Statement, ...]
    features: Features = field(repr=False)
    replaced_by: str = ""
    latest: Statement = field(init=False, compare=False, repr=False)

    def __post_init__(self) -> None:
        latest = max(reversed(self.statements), key=lambda statement: statement.said_at)
        object.__setattr__(self, "latest", latest)

    @property
    def text(self) -> str:
        return self.statements[0].text

    @property
    def stated_at(self) -> datetime:
        return self.latest.said_at

    def item(self, relevance: float = 0.0, space: str = "") -> Item:
        speaker = f"{self.latest.author} in team space {space}" if space else "the user"
        source = f"stated by {speaker} on {self.stated_at.date()}"
        kind = Kind.PREFERENCE if self.standing else Kind.FACT
        return Item(kind, self.id, self.text, source, relevance)


def keeper_of(user: Owner, space: str) -> Owner:
    """Who holds the facts: the user, or a space, which is an owner that no caller can name."""
    return Owner(f"{user.tenant}\0space", checked_id("space", space)) if space else user


def checked_spaces(spaces: Sequence[str]) -> tuple[str, ...]:
    if len(spaces) > MAX_SPACES:
        raise InputTooLarge(f"spaces lists more than {MAX_SPACES}: send fewer.", field="spaces")
    return tuple(checked_id("spaces", space) for space in spaces)
