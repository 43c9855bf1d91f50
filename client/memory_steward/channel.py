"""What every call gets: the key, a deadline, and retries where a repeat does no harm."""

import json
import os
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

_REPEATABLE = {
    "Router": ["Assemble", "Prefetch"],
    "Steward": ["Classify", "Admit"],
    "Sessions": ["RecordTurn", "GetSession"],
    "Memory": ["Search", "ListFacts"],
}
# A repeat of these is harmless only under the same turn_id.
_NEED_TURN_ID = ("/memory_steward.v1.Router/Assemble", "/memory_steward.v1.Sessions/RecordTurn")

SERVICE_CONFIG = json.dumps(
    {
        "methodConfig": [
            {
                "name": [
                    {"service": f"memory_steward.v1.{service}", "method": method}
                    for service, methods in _REPEATABLE.items()
                    for method in methods
                ],
                "retryPolicy": {
                    "maxAttempts": 4,
                    "initialBackoff": "0.025s",
                    "maxBackoff": "0.25s",
                    "backoffMultiplier": 3,
                    "retryableStatusCodes": ["UNAVAILABLE"],
                },
            }
        ],
        # While the server stays down, calls fail at once instead of each sitting out its retries.
        "retryThrottling": {"maxTokens": 10, "tokenRatio": 0.5},
    }
)

Metadata = tuple[tuple[str, str], ...]


@dataclass(frozen=True)
class PreparedChannel:
    """Stands in for a blocking or an asyncio channel.

    Interceptors would take eight classes, and a task for each asyncio call. A deadline in the
    service config could be shortened by a call but never extended.
    """

    channel: Any
    metadata: Metadata
    timeout: float | None

    def unary_unary(self, path: str, request_serializer: Any = None, *rest: Any, **how: Any) -> Any:
        if path in _NEED_TURN_ID and request_serializer:
            request_serializer = _with_turn_id
        method = self.channel.unary_unary(path, request_serializer, *rest, **how)
        return _Method(method, self.metadata, self.timeout)

    def __getattr__(self, name: str) -> Any:
        member = getattr(self.channel, name)
        if name in ("unary_stream", "stream_unary", "stream_stream"):
            # A stream lasts as long as its data does, so it has no default deadline.
            return lambda *given, **how: _Method(member(*given, **how), self.metadata, None)
        return member

    def __enter__(self) -> PreparedChannel:
        return self

    def __exit__(self, *_: object) -> None:
        self.channel.close()

    async def __aenter__(self) -> PreparedChannel:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.channel.close()


@dataclass(frozen=True)
class _Method:
    send: Callable[..., Any]
    metadata: Metadata
    timeout: float | None

    def __call__(self, request: Any = None, **options: Any) -> Any:
        options.setdefault("timeout", self.timeout)
        options["metadata"] = (*self.metadata, *(options.get("metadata") or ()))
        return self.send(request, **options)

    def __getattr__(self, name: str) -> _Method:
        """`future` and `with_call`."""
        return _Method(getattr(self.send, name), self.metadata, self.timeout)


def _with_turn_id(request: Any) -> bytes:
    """Runs once a call; retries send the same bytes. The caller's request is left as it is."""
    encoded: bytes = request.SerializeToString()
    if not request.turn_id:
        # Encoded messages merge when joined.
        encoded += type(request)(turn_id=os.urandom(16).hex()).SerializeToString()
    return encoded
