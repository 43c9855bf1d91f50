"""What stands between the wire and a servicer: who calls, and what an error becomes."""

import importlib
import inspect
import logging
import pkgutil
from collections.abc import AsyncIterator, Callable, Iterable
from dataclasses import dataclass
from enum import StrEnum
from typing import Any, TypeVar

import grpc
from google.protobuf.descriptor import MethodDescriptor, ServiceDescriptor
from google.protobuf.message_factory import GetMessageClass

from memory.errors import StewardError
from memory.identity import DEFAULT_TENANT, Owner
from memory_steward import v1
from server.statuses import set_status

Method = TypeVar("Method", bound=Callable[..., Any])
Context = grpc.aio.ServicerContext[Any, Any]

logger = logging.getLogger(__name__)


class Role(StrEnum):
    SERVE = "serve"
    ADMIN = "admin"


@dataclass(frozen=True, slots=True)
class Call:
    """What a servicer knows of its caller. One who is not `keyed` is on this machine."""

    tenant: str
    role: Role
    context: Context
    keyed: bool = False

    def owner(self, user_id: str) -> Owner:
        return Owner(self.tenant, user_id)


def rpc(service: str, role: Role) -> Callable[[Method], Method]:
    """Mark `async def Name(self, request, call)` as that service's call, for that role and up."""

    def mark(method: Method) -> Method:
        method.__dict__["rpc"] = (service, role)
        return method

    return mark


def services() -> dict[str, ServiceDescriptor]:
    """Every service in the protos, by its short name."""
    found: dict[str, ServiceDescriptor] = {}
    for module in pkgutil.iter_modules(v1.__path__, f"{v1.__name__}."):
        if module.name.endswith("_pb2"):
            found.update(importlib.import_module(module.name).DESCRIPTOR.services_by_name)
    return found


def register(server: grpc.aio.Server, servicers: Iterable[object]) -> list[str]:
    """Serve every marked method, and return the services' full names."""
    described = services()
    handlers: dict[str, dict[str, grpc.RpcMethodHandler[Any, Any]]] = {}
    for servicer in servicers:
        for name, method in inspect.getmembers(servicer, lambda member: hasattr(member, "rpc")):
            service = described[method.rpc[0]]
            handler = _handler(service.methods_by_name[name], method)
            handlers.setdefault(service.full_name, {})[name] = handler
    server.add_generic_rpc_handlers(
        [grpc.method_handlers_generic_handler(*service) for service in handlers.items()]
    )
    return sorted(handlers)


def _handler(described: MethodDescriptor, method: Any) -> "grpc.RpcMethodHandler[Any, Any]":
    reply_type = GetMessageClass(described.output_type)

    async def one_reply(request: object, context: Context) -> object:
        try:
            return await method(request, Call(DEFAULT_TENANT, Role.ADMIN, context))
        except Exception as error:
            _fail(context, described, error)
            return reply_type()

    async def many_replies(request: object, context: Context) -> AsyncIterator[object]:
        try:
            async for reply in method(request, Call(DEFAULT_TENANT, Role.ADMIN, context)):
                yield reply
        except Exception as error:
            _fail(context, described, error)

    kinds = (
        "stream" if streams else "unary"
        for streams in (described.client_streaming, described.server_streaming)
    )
    make = getattr(grpc, "{}_{}_rpc_method_handler".format(*kinds))
    handler: grpc.RpcMethodHandler[Any, Any] = make(
        many_replies if described.server_streaming else one_reply,
        GetMessageClass(described.input_type).FromString,
        reply_type.SerializeToString,
    )
    return handler


def _fail(context: Context, described: MethodDescriptor, error: Exception) -> None:
    if not isinstance(error, StewardError):
        logger.error("%s failed", described.full_name, exc_info=error)
        error = StewardError("The server met an unexpected error. Its log has the cause.")
    set_status(context, error)
