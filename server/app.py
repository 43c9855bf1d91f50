"""The one function that wires everything."""

from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager
from dataclasses import dataclass

from memory.clock import Clock, system_clock
from router.reads import Memories
from server.listener import listening
from server.settings import Settings
from server.sources import GrpcSource
from server.wiring.anticipation import open_anticipation
from server.wiring.assembly import open_steward, serve_assembly
from server.wiring.classification import open_classifier
from server.wiring.core import Core, check_encoder, open_core
from server.wiring.dialogue import open_dialogue
from server.wiring.knowledge import open_knowledge
from server.wiring.operations import open_keyring, open_reception, open_recorder, watch
from server.wiring.personal import open_personal, serve_search
from server.wiring.vectors import open_vectors


@dataclass(frozen=True)
class App:
    address: str
    core: Core


@asynccontextmanager
async def running(settings: Settings, clock: Clock = system_clock) -> AsyncIterator[App]:
    """A server that answers until the block ends."""
    async with AsyncExitStack() as stack:
        core = await open_core(settings, clock, stack)
        try:
            keyring = await open_keyring(core)
            await check_encoder(core)
            sources = [GrpcSource(source) for source in settings.sources]
            for source in sources:
                stack.push_async_callback(source.close)

            vectors = await open_vectors(core)
            hot, dialogues = await open_dialogue(core)
            library = await open_knowledge(core, vectors)
            classifier = await open_classifier(core, vectors)
            steward = open_steward(core, classifier, library, dialogues)
            recall = await open_personal(core, dialogues)
            ahead = await open_anticipation(core, hot, recall, sources, steward)
            serve_search(core, recall, ahead.prefetched)
            seconds = settings.router.store_deadline_seconds
            remote = bool(settings.database_url or settings.redis_url or settings.qdrant_url)
            memories = Memories(library, recall, ahead.graph, ahead.outside, seconds, remote)
            serve_assembly(core, steward, memories, dialogues, open_recorder(core))
            watch(core, recall.queue_depth, ahead.prefetches)
            await recall.start_erasing()

            async with listening(core, open_reception(core, keyring, hot)) as address:
                yield App(address, core)
        finally:
            await core.background.close(settings.shutdown_seconds)
