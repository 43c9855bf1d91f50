"""`memory-steward fetch-model`."""

from argparse import ArgumentParser, Namespace

from memory.backends.encoder import load_encoder
from memory.backends.tokens import load_counter
from server.cli.local import add_settings_arguments, settings_from


def define(parser: ArgumentParser) -> None:
    add_settings_arguments(parser)
    parser.set_defaults(run=run)


def run(args: Namespace) -> None:
    settings = settings_from(args)
    encoder = load_encoder(settings.encoder)
    load_counter(settings.router.tokenizer)
    print(f"{encoder.identity} and {settings.router.tokenizer} are ready for use with no network.")
