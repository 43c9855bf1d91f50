"""Triggers as the records hold them, and how well each has paid."""

from dataclasses import dataclass
from datetime import datetime

from memory.graph.occasions import Occasion, TriggerKind
from memory.identity import Owner


@dataclass(frozen=True, slots=True)
class Trigger:
    """`definition` is JSON. `keyed` means that a caller with an API key registered it.

    `mark` says what was last read, so that only a change is parsed. `problems` are those of that
    reading, and `failure` says why the latest attempt read nothing at all.
    """

    owner: Owner
    name: str
    kind: TriggerKind
    definition: str
    keyed: bool
    mark: str = ""
    read_at: datetime | None = None
    problems: tuple[str, ...] = ()
    failure: str = ""


@dataclass(frozen=True, slots=True)
class Outlook:
    """What one reading of a trigger gave. `occasions` is None if they are as they were."""

    mark: str
    occasions: tuple[Occasion, ...] | None = None
    problems: tuple[str, ...] = ()


@dataclass(frozen=True, slots=True)
class Usage:
    """`loaded` and `used` count people and entities. `idle` is the firings since the last use."""

    kind: TriggerKind
    trigger: str
    fired: int
    skipped: int
    loaded: int
    used: int
    idle: int


@dataclass(frozen=True, slots=True)
class Firing:
    """`first` is true for exactly one caller. An occasion that is `skipped` is not loaded ahead."""

    first: bool
    skipped: bool
