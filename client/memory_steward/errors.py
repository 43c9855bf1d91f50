"""Why a call failed, without googleapis-common-protos."""

from dataclasses import dataclass
from typing import Any

import grpc
from google.protobuf.any_pb2 import Any as Packed
from google.protobuf.empty_pb2 import Empty
from google.protobuf.unknown_fields import UnknownFieldSet


@dataclass(frozen=True)
class Failure:
    code: grpc.StatusCode
    message: str
    # Stable, such as BUDGET_TOO_SMALL. Empty if the failure is the transport's, not the server's.
    reason: str
    details: dict[str, str]

    def __str__(self) -> str:
        return f"{self.reason or self.code.name}: {self.message}"


def failure(error: grpc.RpcError) -> Failure:
    """Read a failed call, blocking or asyncio."""
    trailers: dict[str, Any] = dict(tuple(error.trailing_metadata() or ()))  # type: ignore[arg-type]
    reason, details = "", {}
    # The field numbers are those of google.rpc.Status and google.rpc.ErrorInfo.
    for detail in map(Packed.FromString, _field(trailers.get("grpc-status-details-bin", b""), 3)):
        if detail.TypeName() == "google.rpc.ErrorInfo":
            reason = _text(detail.value, 1)
            details = {_text(entry, 1): _text(entry, 2) for entry in _field(detail.value, 3)}
    return Failure(error.code(), error.details() or "", reason, details)


def _field(message: bytes, number: int) -> list[bytes]:
    fields: Any = UnknownFieldSet(Empty.FromString(message))
    return [field.data for field in fields if field.field_number == number]


def _text(message: bytes, number: int) -> str:
    return b"".join(_field(message, number)).decode()
