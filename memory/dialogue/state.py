"""A conversation's state as the Steward and the Router see it."""

from collections.abc import Mapping
from dataclasses import dataclass, field


@dataclass(frozen=True, slots=True)
class Exchange:
    turn_id: str
    input: str
    output: str


@dataclass(frozen=True, slots=True)
class DialogueState:
    """`mode_state` is the Steward's own text. Slots are JSON values; turns come oldest first.

    `revision` counts the caller's own updates: a turn or a change of mode does not move it.
    """

    revision: int = 0
    mode_state: str = ""
    summary: str = ""
    constraints: tuple[str, ...] = ()
    slots: Mapping[str, object] = field(default_factory=dict)
    recent_turns: tuple[Exchange, ...] = ()
    domain: str = ""
    schema_version: int = 0
