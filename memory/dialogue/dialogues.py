"""Reading and changing dialogue state."""

from typing import Protocol

from memory.dialogue.state import DialogueState, Exchange
from memory.identity import Conversation


class Dialogues(Protocol):
    async def read(self, conversation: Conversation) -> DialogueState:
        """An unknown conversation has the empty state."""

    async def set_mode_state(self, conversation: Conversation, mode_state: str) -> None:
        """Seen by the next read. It waits for no write to the records."""

    async def add_turn(self, conversation: Conversation, exchange: Exchange) -> None:
        """Durable on return. A known turn id is replaced where it stands."""
