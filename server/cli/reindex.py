"""`memory-steward reindex`. Every server on these records must be stopped."""

import asyncio
from argparse import ArgumentParser, Namespace
from contextlib import AsyncExitStack

from memory.backends.sql.properties import establish
from memory.clock import system_clock
from server.cli.local import add_settings_arguments, settings_from
from server.settings import Settings
from server.wiring.core import ENCODER_PROPERTY, open_core
from server.wiring.knowledge import reindex_knowledge
from server.wiring.personal import reindex_personal
from server.wiring.vectors import open_vectors
from steward.heads import models_folder
from steward.training import train_heads


def define(parser: ArgumentParser) -> None:
    add_settings_arguments(parser)
    parser.set_defaults(run=run)


def run(args: Namespace) -> None:
    asyncio.run(_reindex(settings_from(args)))


async def _reindex(settings: Settings) -> None:
    async with AsyncExitStack() as stack:
        core = await open_core(settings, system_clock, stack)
        encoder, vectors = core.encoders.encoder, await open_vectors(core)
        # If this is cut short, no server starts on the mixed vectors.
        await establish(core.database, ENCODER_PROPERTY, "an unfinished reindex", replace=True)
        print(f"Encoded {await reindex_personal(core):,} turns and facts.", flush=True)
        print(f"Encoded {await reindex_knowledge(core, vectors):,} passages of docs.", flush=True)
        # Without heads of its own, a server takes the shipped ones or trains at its first start.
        if models_folder(settings.data_dir).is_dir():
            print(*train_heads(encoder, settings.data_dir), sep="\n")
        await establish(core.database, ENCODER_PROPERTY, encoder.identity, replace=True)
        print(f"The stores now use {encoder.identity}.")
