"""The floor: a bare gRPC server that encodes a text, searches the docs once, and echoes it."""

import asyncio
import gc
import sys
from contextlib import AsyncExitStack, asynccontextmanager

import grpc
import uvloop

from memory.backends.sql.references import ReferenceRows
from memory.clock import system_clock
from memory.identity import DEFAULT_TENANT
from memory.query import prepare
from memory.references.catalog import Catalog
from memory.references.library import Library
from server.settings import Settings
from server.wiring.core import open_core
from server.wiring.vectors import open_vectors


@asynccontextmanager
async def floor(data_dir):
    """Yields a call to a floor server in its own process, on a data folder that has docs."""
    command = (sys.executable, "-m", "benchmarks.floor", str(data_dir))
    process = await asyncio.create_subprocess_exec(*command, stdout=asyncio.subprocess.PIPE)
    try:
        port = int(await process.stdout.readline())
        async with grpc.aio.insecure_channel(f"127.0.0.1:{port}") as channel:
            send = channel.unary_unary("/Floor/Call", str.encode)
            yield lambda text: send(text, timeout=120)
    finally:
        process.kill()
        await process.wait()


async def _serve(data_dir):
    async with AsyncExitStack() as stack:
        core = await open_core(Settings(data_dir=data_dir), system_clock, stack)
        catalog = Catalog(ReferenceRows(core.database))
        await catalog.refresh()
        library = Library(catalog, await open_vectors(core), core.encoders.encoder.identity)
        edition = catalog.products(DEFAULT_TENANT)[0].live

        async def call(sent, context):
            await library.search(
                DEFAULT_TENANT, edition, await prepare(sent.decode(), core.encoders)
            )
            return sent

        handlers = {"Call": grpc.unary_unary_rpc_method_handler(call)}
        server = grpc.aio.server(handlers=[grpc.method_handlers_generic_handler("Floor", handlers)])
        port = server.add_insecure_port("127.0.0.1:0")
        await server.start()
        gc.freeze()
        print(port, flush=True)
        await server.wait_for_termination()


if __name__ == "__main__":
    uvloop.run(_serve(sys.argv[1]))
