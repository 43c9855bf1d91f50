"""A deadline for a remote store, which a frozen store costs once and not on every call."""

import asyncio
from collections.abc import Awaitable, Callable
from contextlib import suppress

from memory.errors import Unavailable

_PROBE_WAIT_SECONDS = 0.05


class Breaker:
    """After a timeout, calls wait briefly for one shared probe, and go ahead once it succeeds."""

    def __init__(self, store: str, deadline: float, probe: Callable[[], Awaitable[object]]) -> None:
        self._message = f"{store} did not answer in time. Try again."
        self._deadline = deadline
        self._probe = probe
        self._probing: asyncio.Task[None] | None = None
        self._silent = False

    async def call[T](self, work: Callable[[], Awaitable[T]]) -> T:
        if self._silent:
            if self._probing is None or self._probing.done():
                self._probing = asyncio.create_task(self._listen())
            await asyncio.wait([self._probing], timeout=_PROBE_WAIT_SECONDS)
            if self._silent:
                raise Unavailable(self._message)
        try:
            async with asyncio.timeout(self._deadline):
                return await work()
        except TimeoutError as error:
            self._silent = True
            raise Unavailable(self._message) from error

    def close(self) -> None:
        if self._probing:
            self._probing.cancel()

    async def _listen(self) -> None:
        with suppress(TimeoutError):
            # A refusal is an answer too: calls then fail at once, and with their own cause.
            with suppress(Unavailable):
                async with asyncio.timeout(self._deadline):
                    await self._probe()
            self._silent = False
