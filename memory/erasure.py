"""How `Forget` reaches everything that holds a copy of a user's text."""

from dataclasses import dataclass
from typing import Protocol

from memory.identity import Owner


@dataclass(frozen=True, slots=True)
class Erasure:
    """`turns` are (session id, turn id) pairs. `everything` covers all that the user has."""

    owner: Owner
    everything: bool = False
    session_ids: tuple[str, ...] = ()
    turns: tuple[tuple[str, str], ...] = ()


class Holder(Protocol):
    async def forget(self, erasure: Erasure) -> None:
        """Drop at least what is named. It may be called twice, and fails rather than half-does."""
