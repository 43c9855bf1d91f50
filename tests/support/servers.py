"""Real servers: in this process for speed and an injected clock, or in their own."""

import asyncio
import json
import subprocess
import sys
from contextlib import asynccontextmanager
from datetime import UTC, datetime, timedelta
from pathlib import Path
from tempfile import NamedTemporaryFile

from memory.clock import system_clock
from server.app import running
from server.settings import Settings
from tests.support.api import Api

COMMAND = (sys.executable, "-m", "server")
ROOT = Path(__file__).parents[2]


class ManualClock:
    def __init__(self, now=datetime(2027, 3, 10, 12, tzinfo=UTC)):
        self.now = now

    def __call__(self):
        return self.now

    def advance(self, **span):
        self.now += timedelta(**span)


@asynccontextmanager
async def serving(data_dir, clock=system_clock, **settings):
    """Yields an `Api` whose `app` is the server."""
    settings = Settings(data_dir=data_dir, **{"listen": "127.0.0.1:0", **settings})
    async with running(settings, clock) as app, Api(app.address) as api:
        api.app = app
        yield api


@asynccontextmanager
async def serving_process(data_dir, **settings):
    """Yields an `Api` whose `process` is `memory-steward serve`, for signals and timings."""
    with NamedTemporaryFile("w", suffix=".yaml") as config:
        settings = {"listen": "127.0.0.1:0", "data_dir": data_dir, **settings}
        json.dump(settings, config, default=str)
        config.flush()
        process = subprocess.Popen(
            [*COMMAND, "serve", "--config", config.name], stdout=subprocess.PIPE, text=True
        )
        try:
            ready = await asyncio.to_thread(process.stdout.readline)
            assert "listening on" in ready, "The server did not start."
            async with Api(ready.split()[-1]) as api:
                api.process = process
                yield api
        finally:
            process.terminate()
            await asyncio.to_thread(process.wait)
            process.stdout.close()


async def cli(*arguments, stdin="", **options):
    """Run `memory-steward` without blocking a server that shares this event loop."""
    command = [*COMMAND, *map(str, arguments)]
    return await asyncio.to_thread(
        subprocess.run, command, input=stdin, capture_output=True, text=True, timeout=300, **options
    )


async def eventually(check, seconds=60):
    """Wait until an async check gives something true, and return that."""
    async with asyncio.timeout(seconds):
        while not (outcome := await check()):
            await asyncio.sleep(0.02)
    return outcome
