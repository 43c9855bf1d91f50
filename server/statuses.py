"""The one table from our errors to gRPC statuses and stable reasons."""

from typing import Any

import grpc
from google.rpc import error_details_pb2, status_pb2
from grpc import StatusCode

from memory import errors

DOMAIN = "memory_steward.v1"

STATUSES: dict[type[errors.StewardError], tuple[StatusCode, str]] = {
    errors.InvalidInput: (StatusCode.INVALID_ARGUMENT, "INVALID_INPUT"),
    errors.InputTooLarge: (StatusCode.INVALID_ARGUMENT, "INPUT_TOO_LARGE"),
    errors.UnknownProduct: (StatusCode.INVALID_ARGUMENT, "UNKNOWN_PRODUCT"),
    errors.BudgetTooSmall: (StatusCode.INVALID_ARGUMENT, "BUDGET_TOO_SMALL"),
    errors.InvalidSlots: (StatusCode.INVALID_ARGUMENT, "INVALID_SLOTS"),
    errors.InvalidFile: (StatusCode.INVALID_ARGUMENT, "INVALID_FILE"),
    errors.NotFound: (StatusCode.NOT_FOUND, "NOT_FOUND"),
    errors.RevisionConflict: (StatusCode.ABORTED, "REVISION_CONFLICT"),
    errors.NotPossible: (StatusCode.FAILED_PRECONDITION, "NOT_POSSIBLE"),
    errors.SourceRefused: (StatusCode.FAILED_PRECONDITION, "SOURCE_REFUSED"),
    errors.CheckFailed: (StatusCode.FAILED_PRECONDITION, "CHECK_FAILED"),
    errors.EncoderMismatch: (StatusCode.FAILED_PRECONDITION, "ENCODER_MISMATCH"),
    errors.Unauthenticated: (StatusCode.UNAUTHENTICATED, "UNAUTHENTICATED"),
    errors.PermissionDenied: (StatusCode.PERMISSION_DENIED, "PERMISSION_DENIED"),
    errors.RateLimited: (StatusCode.RESOURCE_EXHAUSTED, "RATE_LIMITED"),
    errors.Overloaded: (StatusCode.RESOURCE_EXHAUSTED, "OVERLOADED"),
    errors.Unavailable: (StatusCode.UNAVAILABLE, "UNAVAILABLE"),
    errors.StorageFull: (StatusCode.RESOURCE_EXHAUSTED, "STORAGE_FULL"),
    errors.StewardError: (StatusCode.INTERNAL, "INTERNAL"),
}

# The message travels twice in the trailers, which clients refuse past 8 KB.
_MAX_MESSAGE_BYTES = 1_200


def status_of(error: errors.StewardError) -> tuple[StatusCode, str]:
    return next(STATUSES[kind] for kind in type(error).__mro__ if kind in STATUSES)


def set_status(context: grpc.aio.ServicerContext[Any, Any], error: errors.StewardError) -> None:
    code, reason = status_of(error)
    message = _clipped(str(error), _MAX_MESSAGE_BYTES)
    details = {name: _clipped(value, 200) for name, value in error.details.items()}
    status = status_pb2.Status(code=code.value[0], message=message)
    status.details.add().Pack(
        error_details_pb2.ErrorInfo(reason=reason, domain=DOMAIN, metadata=details)
    )
    context.set_trailing_metadata((("grpc-status-details-bin", status.SerializeToString()),))
    context.set_code(code)
    context.set_details(message)


def _clipped(text: str, size: int) -> str:
    return text.encode(errors="replace")[:size].decode(errors="ignore")
