"""`memory-steward restore`."""

import asyncio
from argparse import ArgumentParser, Namespace
from pathlib import Path

from server.backup import restore
from server.cli.local import add_settings_arguments, settings_from
from server.cli.terminal import printable


def define(parser: ArgumentParser) -> None:
    add_settings_arguments(parser)
    parser.add_argument("folder", type=Path, help="what `backup` wrote")
    parser.set_defaults(run=run)


def run(args: Namespace) -> None:
    settings = settings_from(args)
    asyncio.run(restore(settings, args.folder))
    print(printable(f"Restored {args.folder} into {settings.data_dir}."))
