"""Load shedding: a busy server works on few calls at once, and tenants take turns."""

import asyncio
import time
from collections import Counter, deque
from collections.abc import Callable

from memory.errors import Overloaded

MAX_RUNNING_PER_TENANT = 1_024
MAX_WAIT_SECONDS = 2.0
# A large request takes one place in the queue for each of these.
_BYTES_PER_PLACE = 256 * 1024
_TICK_SECONDS = 0.001
# An event loop that is later than this for a tick has no time to spare.
_ON_TIME_SECONDS = 0.0016
# With this many waiting, taking calls from gRPC comes before working on them.
_FLOOD = 64
# gRPC hands over a backlog with shorter pauses than this.
_PAUSE_SECONDS = 0.0003


class Turnstile:
    """Lets `width` calls in at once, and more only while the processor has time to spare.

    Calls that wait for an LLM or a source therefore hold nobody up, while a backlog of real work
    stays in our queue, where it can be bounded and shared out, and not unseen inside gRPC.
    """

    def __init__(self, width: int, max_waiting: int, encoder_idle: Callable[[], bool]) -> None:
        self._width = width
        self._max_waiting = max_waiting
        self._encoder_idle = encoder_idle
        self._running: Counter[str] = Counter()
        self._inside = 0
        self._queues: dict[str, deque[asyncio.Future[None]]] = {}
        self._places: Counter[str] = Counter()
        self._ticking = False
        self._last_arrival = 0.0

    @property
    def waiting(self) -> int:
        return self._places.total()

    async def enter(self, tenant: str, size: int, seconds_left: float | None) -> None:
        """Each call that returns must be followed by `leave`."""
        if self._inside < self._width and not self._queues:
            self._admit(tenant)
            return
        self._last_arrival = time.perf_counter()
        full = self._places[tenant] >= self._max_waiting
        if full or self._running[tenant] >= MAX_RUNNING_PER_TENANT:
            raise _overloaded()
        turn = asyncio.get_running_loop().create_future()
        self._queues.setdefault(tenant, deque()).append(turn)
        self._places[tenant] += (places := 1 + size // _BYTES_PER_PLACE)
        self._tick_soon()
        try:
            # A call that has waited half its time would be answered too late, or degraded.
            async with asyncio.timeout(min(MAX_WAIT_SECONDS, (seconds_left or float("inf")) / 2)):
                await turn
        except BaseException as error:
            if turn.done() and not turn.cancelled():
                self.leave(tenant)
            if isinstance(error, TimeoutError):
                raise _overloaded() from None
            raise
        finally:
            self._places[tenant] -= places

    def leave(self, tenant: str) -> None:
        self._running[tenant] -= 1
        self._inside -= 1
        if self._inside < self._assured_width():
            self._admit_next()

    def _assured_width(self) -> int:
        return self._width if self.waiting < _FLOOD else 1

    def _admit(self, tenant: str) -> None:
        self._running[tenant] += 1
        self._inside += 1

    def _admit_next(self) -> None:
        while self._queues:
            tenant = next(iter(self._queues))
            queue = self._queues.pop(tenant)
            turn = queue.popleft()
            if queue:
                self._queues[tenant] = queue
            if not turn.cancelled():
                self._admit(tenant)
                turn.set_result(None)
                return

    def _tick_soon(self) -> None:
        if self._queues and not self._ticking:
            self._ticking = True
            asyncio.get_running_loop().call_later(_TICK_SECONDS, self._tick, time.perf_counter())

    def _tick(self, since: float) -> None:
        self._ticking = False
        now = time.perf_counter()
        spare = now - since < _ON_TIME_SECONDS and now - self._last_arrival > _PAUSE_SECONDS
        if self._inside < self._assured_width() or (spare and self._encoder_idle()):
            self._admit_next()
        self._tick_soon()


def _overloaded() -> Overloaded:
    return Overloaded("The server is overloaded. Try again after a pause, or add a replica.")
