"""What the Steward keeps in a conversation between turns. It holds no user text."""

from dataclasses import dataclass

from pydantic import TypeAdapter

from memory.verdict import Reading
from steward.hysteresis import Stance
from steward.products import Subject

REMEMBERED_TURNS = 8


@dataclass(frozen=True, slots=True)
class Position:
    """Where a conversation stands."""

    stance: Stance | None = None
    subjects: tuple[Subject, ...] = ()


@dataclass(frozen=True, slots=True)
class LastTurn:
    """Enough to decide the latest turn again, alike: for a retry, a tool loop or an edit."""

    before: Position
    request_digest: str
    reading: Reading
    at: float


@dataclass(frozen=True, slots=True)
class ModeState:
    """`turn_digests` name the latest turns that had an id, newest first. `last` is the first's."""

    position: Position = Position()
    turn_digests: tuple[str, ...] = ()
    last: LastTurn | None = None


_JSON = TypeAdapter(ModeState)


def parse(text: str) -> ModeState:
    return _JSON.validate_json(text) if text else ModeState()


def dump(state: ModeState) -> str:
    return _JSON.dump_json(state).decode()
