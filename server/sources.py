"""Outside sources, called over gRPC."""

import asyncio
from collections.abc import Sequence

import grpc

from memory.errors import Unavailable
from memory.identity import Owner, digest
from memory.items import Item, Kind
from memory.redaction import redact
from memory_steward.v1.context_source_pb2 import RetrieveRequest
from memory_steward.v1.context_source_pb2_grpc import ContextSourceStub
from router.settings import SourceSettings

# gRPC would otherwise wait up to two minutes before it tries a source that has come back.
_RECONNECT = [("grpc.initial_reconnect_backoff_ms", 100), ("grpc.max_reconnect_backoff_ms", 1_000)]


class GrpcSource:
    def __init__(self, settings: SourceSettings) -> None:
        self.name = settings.name
        self.by = settings.by
        self.early = settings.safe_to_call_early
        self.deadline_seconds = settings.deadline_seconds
        self._settings = settings
        key = settings.api_key
        self._metadata = (("authorization", f"Bearer {key.get_secret_value()}"),) if key else ()
        if settings.tls or settings.ca_file:
            trusted = grpc.ssl_channel_credentials(
                settings.ca_file.read_bytes() if settings.ca_file else None
            )
            self._channel = grpc.aio.secure_channel(settings.address, trusted, _RECONNECT)
        else:
            self._channel = grpc.aio.insecure_channel(settings.address, _RECONNECT)
        self._stub = ContextSourceStub(self._channel)

    def serves(self, tenant: str) -> bool:
        return tenant in self._settings.tenants

    async def retrieve(self, owner: Owner, subject: str, seconds: float) -> Sequence[Item]:
        limit = self._settings.limit
        request = RetrieveRequest(tenant=owner.tenant, user_id=owner.user, limit=limit)
        setattr(request, self.by, redact(subject))
        try:
            reply = await self._stub.Retrieve(request, timeout=seconds, metadata=self._metadata)
        except grpc.aio.AioRpcError as error:
            raise Unavailable(f"The source {self.name} gave {error.code().name}.") from error
        return [
            Item(
                Kind.OUTSIDE,
                f"{self.name}:{digest(owner.key, item.text)[:12]}",
                item.text,
                f"{self.name}: {item.source}" if item.source else self.name,
            )
            for item in reply.items[:limit]
            if item.text
        ]

    async def connect(self, seconds: float) -> None:
        try:
            await asyncio.wait_for(self._channel.channel_ready(), seconds)
        except TimeoutError as error:
            raise Unavailable(f"Cannot connect to {self._settings.address}.") from error

    async def close(self) -> None:
        await self._channel.close()
