"""`memory-steward backup`."""

import asyncio
from argparse import ArgumentParser, Namespace
from pathlib import Path

from server.backup import back_up
from server.cli.local import add_settings_arguments, settings_from
from server.cli.terminal import printable


def define(parser: ArgumentParser) -> None:
    add_settings_arguments(parser)
    parser.add_argument("folder", type=Path, help="a new folder for the copy")
    parser.set_defaults(run=run)


def run(args: Namespace) -> None:
    settings = settings_from(args)
    asyncio.run(back_up(settings, args.folder))
    print(printable(f"Copied {settings.data_dir} to {args.folder}."))
