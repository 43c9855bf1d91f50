"""What commands that read the server's settings share."""

import os
from argparse import ArgumentParser, Namespace
from pathlib import Path

from server.settings import Settings, load_settings


def add_settings_arguments(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--config",
        type=Path,
        metavar="FILE",
        default=os.environ.get("MEMORY_STEWARD_CONFIG") or None,
        help="a YAML file of settings",
    )
    parser.add_argument("--data-dir", type=Path, metavar="DIR", help="where the stores are kept")


def settings_from(args: Namespace) -> Settings:
    return load_settings(args.config, data_dir=args.data_dir, listen=getattr(args, "listen", None))
