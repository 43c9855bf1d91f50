"""Runs a `Builder` in a process of its own, which cannot outlive the server.

The process is spawned, never forked, because gRPC's threads do not survive a fork. It is not
`multiprocessing`'s, which would import the main module of whoever embeds the server.
"""

import asyncio
import fcntl
import gc
import os
import pickle
import shutil
import signal
import socket
import subprocess
import sys
import tempfile
from collections.abc import AsyncIterator, Callable
from contextlib import ExitStack, asynccontextmanager, suppress
from pathlib import Path
from typing import Concatenate

from memory.errors import StewardError, Unavailable
from steward.knowledge.builder import Builder, Tools
from steward.knowledge.reports import Progress, Report

_NICENESS = 5
_LENGTH_BYTES = 8
_EXIT_SECONDS = 2


class BuildProcess:
    def __init__(
        self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter, report: Report
    ) -> None:
        self._reader = reader
        self._writer = writer
        self._report = report

    async def call[**P, T](
        self, method: Callable[Concatenate[Builder, P], T], /, *args: P.args, **kwargs: P.kwargs
    ) -> T:
        """Run a method of the builder, passing on its progress. It raises what that raises."""
        try:
            self._writer.write(pickle.dumps((method, args, kwargs)))
            while True:
                length = int.from_bytes(await self._reader.readexactly(_LENGTH_BYTES))
                reply: T = pickle.loads(await self._reader.readexactly(length))
                if isinstance(reply, StewardError):
                    raise reply
                if not isinstance(reply, Progress):
                    return reply
                self._report(reply)
        except (asyncio.IncompleteReadError, ConnectionError, RuntimeError) as error:
            raise Unavailable(
                "The build process ended early. It may have run out of memory; any other cause "
                "is in the server's log. Sync again."
            ) from error


@asynccontextmanager
async def build_process(tools: Tools, scratch: Path, report: Report) -> AsyncIterator[BuildProcess]:
    """When the block ends the process does too, and what it put under `scratch` is deleted."""
    with ExitStack() as stack:
        ours, theirs = map(stack.enter_context, socket.socketpair())
        folder = tempfile.mkdtemp(dir=scratch)
        process = subprocess.Popen(
            [sys.executable, "-P", "-m", __name__, str(theirs.fileno()), folder],
            stdin=subprocess.PIPE,
            stdout=subprocess.DEVNULL,
            pass_fds=[theirs.fileno()],
            env={**os.environ, "PYTHONPATH": os.pathsep.join(sys.path)},
            process_group=0,
        )
        theirs.close()
        try:
            reader, writer = await asyncio.open_unix_connection(sock=ours.dup())
            stack.callback(writer.close)
            writer.write(pickle.dumps(tools))
            yield BuildProcess(reader, writer, report)
        finally:
            process.send_signal(signal.SIGIO)
            await asyncio.shield(asyncio.to_thread(_clear_away, process, folder))


def _clear_away(process: subprocess.Popen[bytes], folder: str) -> None:
    with suppress(subprocess.TimeoutExpired):
        process.wait(_EXIT_SECONDS)
    process.kill()
    process.communicate()
    shutil.rmtree(folder, ignore_errors=True)


def _end_with_the_server() -> None:
    """Nothing is ever written to our input, so its only event is that the server has gone.

    That sends SIGIO, with which Linux ends a process even in a call that holds the GIL. Elsewhere
    the next report fails.
    """
    signal.signal(signal.SIGIO, signal.SIG_DFL)
    fcntl.fcntl(sys.stdin, fcntl.F_SETOWN, os.getpid())
    fcntl.fcntl(sys.stdin, fcntl.F_SETFL, os.O_ASYNC)


def _unwind(*_: object) -> None:
    signal.signal(signal.SIGIO, signal.SIG_IGN)
    sys.exit()


def _serve(channel: socket.socket) -> None:
    def send(message: object) -> None:
        content = pickle.dumps(message)
        channel.sendall(len(content).to_bytes(_LENGTH_BYTES) + content)

    requests = channel.makefile("rb")
    builder = Builder(pickle.load(requests), send)
    while True:
        method, args, kwargs = pickle.load(requests)
        # A fetch must unwind, to stop Git, which has a session of its own.
        fetches = method in (Builder.open, Builder.read)
        signal.signal(signal.SIGIO, _unwind if fetches else signal.SIG_DFL)
        try:
            send(method(builder, *args, **kwargs))
        except StewardError as error:
            send(error)


if __name__ == "__main__":
    _end_with_the_server()
    os.nice(_NICENESS)
    tempfile.tempdir = sys.argv[2]
    # Nearly all that a build makes stays alive, so frequent collections find nothing.
    gc.set_threshold(100_000)
    with suppress(EOFError, ConnectionError):
        _serve(socket.socket(fileno=int(sys.argv[1])))
