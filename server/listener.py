"""The gRPC server itself: its port, health and reflection."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

import grpc
from grpc_health.v1 import health, health_pb2, health_pb2_grpc
from grpc_reflection.v1alpha import reflection

from memory.errors import NotPossible
from server.rpc import Reception, register
from server.security.transport import server_credentials
from server.wiring.core import Core

# Well above any field's limit, so that callers get our message and not the transport's.
MAX_REQUEST_BYTES = 16 * 1024 * 1024


@asynccontextmanager
async def listening(core: Core, reception: Reception) -> AsyncIterator[str]:
    """Serve until the block ends, then let calls in flight finish. Yields the bound address."""
    settings = core.settings
    server = grpc.aio.server(
        options=[("grpc.so_reuseport", 0), ("grpc.max_receive_message_length", MAX_REQUEST_BYTES)]
    )
    names = register(server, core.servicers, reception)

    checks = health.aio.HealthServicer()
    health_pb2_grpc.add_HealthServicer_to_server(checks, server)
    for name in names:
        await checks.set(name, health_pb2.HealthCheckResponse.SERVING)
    reflection.enable_server_reflection([*names, health.SERVICE_NAME], server)

    try:
        if tls := settings.security.tls:
            port = server.add_secure_port(settings.listen, server_credentials(tls))
        else:
            port = server.add_insecure_port(settings.listen)
    except RuntimeError as error:
        raise NotPossible(
            f"Cannot listen on {settings.listen}: the port is taken, or the host is not this "
            "machine's. Choose another with --listen."
        ) from error
    await server.start()
    try:
        yield f"{settings.listen.rpartition(':')[0]}:{port}"
    finally:
        await checks.enter_graceful_shutdown()
        await server.stop(settings.shutdown_seconds)
