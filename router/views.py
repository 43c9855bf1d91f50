"""All that the Router may do with memory: read it. A read that fails raises `Unavailable`."""

from collections.abc import Sequence
from typing import Literal, Protocol

from memory.identity import Owner
from memory.items import Found, Item
from memory.query import Inquiry, Query
from memory.verdict import Edition


class References(Protocol):
    async def search(self, tenant: str, edition: Edition, query: Query) -> Found:
        """The relevant passages of exactly that edition."""


class Recall(Protocol):
    async def facts(self, inquiry: Inquiry) -> Found:
        """Standing preferences, and the relevant current facts of the user and their spaces."""

    async def turns(self, inquiry: Inquiry) -> Found:
        """The relevant past turns."""

    async def warm(self, owner: Owner) -> None:
        """Load the user's memory, so that their next read is not a cold one."""


class Graph(Protocol):
    async def context(self, inquiry: Inquiry) -> Found:
        """What the context graph holds on the people and entities that the input names."""


class Source(Protocol):
    """One outside source. `early` means that it is safe to call before there is a verdict."""

    @property
    def name(self) -> str: ...

    @property
    def by(self) -> Literal["query", "entity"]: ...

    @property
    def early(self) -> bool: ...

    @property
    def deadline_seconds(self) -> float: ...

    def serves(self, tenant: str) -> bool: ...

    async def retrieve(self, owner: Owner, subject: str, seconds: float) -> Sequence[Item]:
        """Look up a query or an entity's name. Cancelling this cancels the remote call."""


class Outside(Protocol):
    """The outside sources, behind whatever prefetch and activation have loaded from them."""

    def sources(self, tenant: str) -> Sequence[Source]: ...

    async def retrieve(self, source: Source, inquiry: Inquiry) -> Found:
        """Changes nothing, as a losing branch may call it. Ends by the source's deadline."""

    def used(self, inquiry: Inquiry, items: Sequence[Item]) -> None:
        """Told, after the commit, which items reached the envelope. It does not wait."""
