"""`memory-steward doctor`."""

import asyncio
from argparse import ArgumentParser, Namespace

from memory.errors import NotPossible, StewardError
from server.cli.local import add_settings_arguments, settings_from
from server.cli.terminal import printable
from server.doctor import checks
from server.settings import Settings


def define(parser: ArgumentParser) -> None:
    add_settings_arguments(parser)
    parser.set_defaults(run=run)


def run(args: Namespace) -> None:
    settings = settings_from(args)
    print("ok      settings")
    if failed := asyncio.run(_examine(settings)):
        raise NotPossible(f"These checks failed: {', '.join(failed)}.")


async def _examine(settings: Settings) -> list[str]:
    failed = []
    for name, check in checks(settings):
        try:
            line = f"ok      {name}: {await check()}"
        except StewardError as error:
            line = f"FAILED  {name}: {error}"
            failed.append(name)
        print(printable(line), flush=True)
    return failed
