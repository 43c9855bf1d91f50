"""A second process for parsing, which in a thread would take the GIL from every call.

It is spawned, as a fork is not safe beside gRPC, and it ends when its input does, so it cannot
outlive the server.
"""

import asyncio
import os
import pickle
import subprocess
import sys
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

from memory.errors import StewardError, Unavailable

_IDLE_SECONDS = 120
_NICENESS = 10


class ParserProcess:
    """Started by the first job, and stopped when there has been none for a while."""

    def __init__(self) -> None:
        self._thread = ThreadPoolExecutor(1, "parser")
        self._process: subprocess.Popen[bytes] | None = None
        self._last_used = 0.0

    async def run[T](self, work: Callable[[], T]) -> T:
        return await asyncio.get_running_loop().run_in_executor(self._thread, self._exchange, work)

    def stop_if_idle(self) -> None:
        if self._process and time.monotonic() > self._last_used + _IDLE_SECONDS:
            self._thread.submit(self._stop)

    def close(self) -> None:
        self._thread.shutdown(wait=False, cancel_futures=True)
        if process := self._process:
            process.kill()
        self._thread.shutdown()
        self._stop()

    def _exchange[T](self, work: Callable[[], T]) -> T:
        self._last_used = time.monotonic()
        if self._process is None or self._process.poll() is not None:
            self._stop()
            self._process = subprocess.Popen(
                [sys.executable, "-P", "-m", __name__],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                env={**os.environ, "PYTHONPATH": os.pathsep.join(sys.path)},
                # Ctrl-C is the server's to handle.
                start_new_session=True,
            )
        jobs, replies = self._process.stdin, self._process.stdout
        assert jobs and replies
        try:
            pickle.dump(work, jobs)
            jobs.flush()
            reply: T = pickle.load(replies)
        except (OSError, EOFError, pickle.UnpicklingError) as error:
            self._stop()
            raise Unavailable(
                "The process that parses files ended early. The server's log has any cause."
            ) from error
        if isinstance(reply, StewardError):
            raise reply
        return reply

    def _stop(self) -> None:
        process, self._process = self._process, None
        if process:
            with suppress(OSError), process:
                process.kill()


def _serve() -> None:
    os.nice(_NICENESS)
    replies, sys.stdout = sys.stdout.buffer, sys.stderr
    with suppress(EOFError, BrokenPipeError):
        while True:
            work = pickle.load(sys.stdin.buffer)
            try:
                reply = work()
            except StewardError as error:
                reply = error
            pickle.dump(reply, replies)
            replies.flush()


if __name__ == "__main__":
    _serve()
