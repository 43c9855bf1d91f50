"""Work that no caller waits for."""

import asyncio
import logging
from collections.abc import Awaitable, Callable, Coroutine
from contextlib import suppress
from typing import Any

from memory.errors import StewardError

logger = logging.getLogger(__name__)


class Background:
    """Owns every task that outlives a call, so that shutdown can finish or stop each one."""

    def __init__(self) -> None:
        self._jobs: set[asyncio.Task[Any]] = set()
        self._loops: list[tuple[asyncio.Task[None], asyncio.Event]] = []
        self._stopping = False

    def spawn[T](self, name: str, work: Coroutine[Any, Any, T]) -> asyncio.Task[T]:
        task = asyncio.create_task(work, name=name)
        self._jobs.add(task)
        task.add_done_callback(self._finished)
        return task

    def every(
        self, name: str, seconds: float, work: Callable[[], Awaitable[object]], drain: bool = False
    ) -> Callable[[], None]:
        """Run `work` now and then at intervals. Call the result to run it again without waiting.

        With `drain`, it runs once more at shutdown.
        """
        wake = asyncio.Event()

        async def once() -> None:
            try:
                await work()
            except Exception as error:
                _report(name, error)

        async def repeat() -> None:
            while not self._stopping:
                wake.clear()
                await once()
                with suppress(TimeoutError):
                    async with asyncio.timeout(seconds):
                        await wake.wait()
            if drain:
                await once()

        self._loops.append((asyncio.create_task(repeat(), name=name), wake))
        return wake.set

    async def settled(self) -> None:
        """Wait for the jobs spawned so far, and any that they spawn."""
        while self._jobs:
            await asyncio.wait(self._jobs)

    async def close(self, grace: float) -> None:
        """Give running work `grace` seconds to end, then cancel what is left."""
        self._stopping = True
        for _, wake in self._loops:
            wake.set()
        if tasks := [*self._jobs, *(task for task, _ in self._loops)]:
            await asyncio.wait(tasks, timeout=grace)
        for task in (tasks := [*tasks, *self._jobs]):
            task.cancel()
        await asyncio.gather(*tasks, return_exceptions=True)

    def _finished(self, task: asyncio.Task[Any]) -> None:
        self._jobs.discard(task)
        if not task.cancelled() and (error := task.exception()):
            _report(task.get_name(), error)


def _report(name: str, error: BaseException) -> None:
    if isinstance(error, StewardError):
        logger.warning("%s failed: %s", name, error)
    else:
        logger.error("%s failed", name, exc_info=error)
