"""`memory-steward serve`."""

import asyncio
import gc
import signal
from argparse import ArgumentParser, Namespace

import uvloop

from server.cli.local import add_settings_arguments, settings_from
from server.settings import Settings
from server.telemetry.logs import logging_by


def define(parser: ArgumentParser) -> None:
    add_settings_arguments(parser)
    parser.add_argument("--listen", metavar="HOST:PORT", help="port 0 takes any free port")
    parser.set_defaults(run=run)


def run(args: Namespace) -> None:
    settings = settings_from(args)
    with logging_by(settings.telemetry):
        uvloop.run(_serve(settings))


async def _serve(settings: Settings) -> None:
    from server.app import running

    stop = asyncio.Event()
    for number in (signal.SIGINT, signal.SIGTERM):
        asyncio.get_running_loop().add_signal_handler(number, stop.set)
    async with running(settings) as app:
        # What start-up built lives for good; scanning it would pause a call for tens of ms.
        gc.freeze()
        # Likewise a full scan of the indexes in memory, so those are made rare.
        gc.set_threshold(5_000, 20, 100)
        print(f"Memory Steward is listening on {app.address}", flush=True)
        await stop.wait()
