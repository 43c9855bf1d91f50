"""The barrier: plans retrieve side by side, and only the verdict's own gets past it."""

import asyncio
from collections.abc import Awaitable, Callable, Sequence

from memory.deadline import Deadline, within
from memory.errors import StewardError
from memory.items import Found
from memory.verdict import Plan, Verdict
from router.reads import Read
from router.timeline import Branch, Timeline

# Of the caller's remaining time. The rest is for the envelope and the reply.
_SHARE_FOR_READS = 0.8


class Barrier:
    """One turn's. It takes zero, one or more early plans; a strategy only chooses that list."""

    def __init__(
        self, reads_of: Callable[[Plan], Sequence[Read]], deadline: Deadline, timeline: Timeline
    ) -> None:
        self._reads_of = reads_of
        self._deadline = deadline
        self._timeline = timeline
        self._tasks: dict[str, asyncio.Task[Found]] = {}

    async def commit(
        self, early: Sequence[Plan], pending: Callable[[], Awaitable[Verdict]]
    ) -> tuple[Verdict, dict[str, Found]]:
        """The verdict, and the results of exactly the reads that its plan allows, by name."""
        timeline = self._timeline
        try:
            launched = timeline.now()
            for plan in early:
                self._start([read for read in self._reads_of(plan) if read.early])
            verdict = await pending()
            timeline.stage("verdict", launched)

            decided = timeline.now()
            needed = {read.name: read for read in self._reads_of(verdict.plan)}
            for name in self._tasks.keys() - needed.keys():
                self._tasks[name].cancel()
            self._start([read for read in needed.values() if read.remote])
            found = {
                name: await (self._tasks.get(name) or self._run(read))
                for name, read in needed.items()
            }
        finally:
            for task in self._tasks.values():
                task.cancel()

        foreseen = verdict.plan in early
        timeline.branches += [
            Branch(verdict.plan, foreseen, True, launched if foreseen else decided, timeline.now()),
            *(
                Branch(plan, True, False, launched, decided)
                for plan in early
                if plan != verdict.plan
            ),
        ]
        return verdict, found

    def _start(self, reads: Sequence[Read]) -> None:
        for read in reads:
            if read.name not in self._tasks:
                self._tasks[read.name] = asyncio.create_task(self._run(read))

    async def _run(self, read: Read) -> Found:
        start = self._timeline.now()
        try:
            return await within(self._deadline.capped(read.seconds, _SHARE_FOR_READS), read.run())
        except TimeoutError:
            return Found(degraded=(f"{read.name}: no answer in time",))
        except StewardError as error:
            return Found(degraded=(f"{read.name}: {error}",))
        finally:
            self._timeline.stage(f"read {read.name}", start)
