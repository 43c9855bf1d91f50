"""`memory-steward train`."""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from memory.backends.encoder import load_encoder
from memory.encoding import EncoderSettings
from memory.errors import InvalidInput
from server.cli.local import add_settings_arguments, settings_from
from server.cli.terminal import printable
from steward.heads import SHIPPED_MODELS, models_folder
from steward.training import train_heads, train_shipped_heads


def define(parser: ArgumentParser) -> None:
    add_settings_arguments(parser)
    for flag, content in (("--turns", "text, mode and intent"), ("--facts", "text and label")):
        parser.add_argument(
            flag,
            type=Path,
            nargs="+",
            action="extend",
            default=[],
            metavar="FILE",
            help=f"JSON Lines of {content}, in place of any given before",
        )
    parser.add_argument(
        "--shipped", action="store_true", help="rewrite the heads in the package (for developers)"
    )
    parser.set_defaults(run=run)


def run(args: Namespace) -> None:
    if args.shipped:
        if args.turns or args.facts:
            raise InvalidInput("--shipped uses only the examples in the package: give no files.")
        report = train_shipped_heads(load_encoder(EncoderSettings()))
        folder = SHIPPED_MODELS
    else:
        settings = settings_from(args)
        encoder = load_encoder(settings.encoder)
        report = train_heads(encoder, settings.data_dir, args.turns, args.facts)
        folder = models_folder(settings.data_dir)
    print(*report, sep="\n")
    print(f"The heads are in {printable(str(folder))}. A server reads them when it starts.")
