"""A test's own servicer on a real socket."""

from contextlib import asynccontextmanager

import grpc


@asynccontextmanager
async def serving_only(add_to_server, servicer):
    """Yields its address."""
    add_to_server(servicer, server := grpc.aio.server())
    port = server.add_insecure_port("127.0.0.1:0")
    await server.start()
    try:
        yield f"127.0.0.1:{port}"
    finally:
        await server.stop(None)
