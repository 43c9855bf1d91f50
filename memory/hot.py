"""Hot state: small values that expire, and that may be lost without harm to the records."""

from collections.abc import Sequence
from typing import Protocol

from memory.erasure import Holder
from memory.identity import Owner


class HotStore(Holder, Protocol):
    """Any `Forget` drops all of the user's values. Counters stay, so it resets no quota."""

    async def get(self, owner: Owner, names: Sequence[str]) -> list[bytes | None]:
        """The named values, in one round trip."""

    async def put(self, owner: Owner, name: str, value: bytes, seconds: float) -> None: ...

    async def delete(self, owner: Owner, name: str) -> None: ...

    async def count(self, key: str, seconds: float, amount: int = 1) -> int:
        """Add to a counter and return its total. It expires `seconds` after it began.

        `key` comes from `identity.digest`, with the tenant as one of its parts.
        """
