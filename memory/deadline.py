"""The caller's deadline, shared out so that a slow step leaves time for the reply."""

import asyncio
import time
import types
from collections.abc import Coroutine, Generator
from typing import Any, cast


class Deadline:
    def __init__(self, seconds: float | None) -> None:
        self._end = None if seconds is None else time.monotonic() + seconds

    def share(self, part: float) -> float | None:
        """That part of the time that is left, in seconds. None if the caller set no deadline."""
        return None if self._end is None else max(self._end - time.monotonic(), 0) * part

    def capped(self, seconds: float, part: float) -> float:
        share = self.share(part)
        return seconds if share is None else min(seconds, share)


async def within[T](seconds: float, work: Coroutine[Any, Any, T]) -> T:
    """As `asyncio.timeout`, but work that never waits, as most reads do not, sets no timer."""
    try:
        awaited = work.send(None)
    except StopIteration as done:
        return cast(T, done.value)
    async with asyncio.timeout(seconds):
        return await _resumed(work, awaited)


@types.coroutine
def _resumed[T](work: Coroutine[Any, Any, T], awaited: object) -> Generator[object, None, T]:
    """The rest of a coroutine that has run up to `awaited`."""
    try:
        while True:
            try:
                yield awaited
            except BaseException as error:
                awaited = work.throw(error)
            else:
                awaited = work.send(None)
    except StopIteration as done:
        return cast(T, done.value)
