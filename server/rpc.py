"""What stands between the wire and a servicer: who calls, their turn, what an error becomes."""

import asyncio
import importlib
import inspect
import logging
import pkgutil
import time
from collections.abc import AsyncIterator, Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import grpc
from google.protobuf.descriptor import MethodDescriptor, ServiceDescriptor
from google.protobuf.message import DecodeError, Message
from google.protobuf.message_factory import GetMessageClass

from memory.errors import InvalidInput, StewardError
from memory.identity import Owner
from memory_steward import v1
from server.security.guard import Guard
from server.security.keys import Role as Role
from server.security.turnstile import Turnstile
from server.statuses import set_status, status_of

Context = grpc.aio.ServicerContext[Any, Any]

OK = "OK"

logger = logging.getLogger(__name__)


@dataclass(frozen=True, slots=True)
class Call:
    """What a servicer knows of its caller. One who is not `keyed` is on this machine."""

    context: Context
    tenant: str
    role: Role
    keyed: bool

    def owner(self, user_id: str) -> Owner:
        return Owner(self.tenant, user_id)


@dataclass(slots=True)
class Outcome:
    """How a call ended. `reason` is OK, CANCELLED or its error's."""

    method: str
    headers: Mapping[str, Any]
    reason: str = "CANCELLED"
    seconds: float = 0.0
    reply: Message | None = None


@dataclass(frozen=True)
class Reception:
    """What every call passes through."""

    guard: Guard
    turnstile: Turnstile
    observers: Sequence[Callable[[Outcome], None]]


def rpc[Method: Callable[..., Any]](service: str, role: Role) -> Callable[[Method], Method]:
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


def register(
    server: grpc.aio.Server, servicers: Iterable[object], reception: Reception
) -> list[str]:
    """Serve every marked method, and return the services' full names."""
    described = services()
    handlers: dict[str, dict[str, grpc.RpcMethodHandler[Any, Any]]] = {}
    for servicer in servicers:
        for name, method in inspect.getmembers(servicer, lambda member: hasattr(member, "rpc")):
            service = described[method.rpc[0]]
            endpoint = Endpoint(service.methods_by_name[name], method, reception)
            handlers.setdefault(service.full_name, {})[name] = endpoint.handler()
    server.add_generic_rpc_handlers(
        [grpc.method_handlers_generic_handler(*service) for service in handlers.items()]
    )
    return sorted(handlers)


class Endpoint:
    """One RPC. It takes bytes, so that nothing is parsed for a caller who is turned away."""

    def __init__(self, described: MethodDescriptor, method: Any, reception: Reception) -> None:
        self._described = described
        self._name = f"{described.containing_service.full_name}/{described.name}"
        self._request_type = GetMessageClass(described.input_type)
        self._method = method
        self._role: Role = method.rpc[1]
        self._reception = reception

    def handler(self) -> grpc.RpcMethodHandler[Any, Any]:
        sides = (self._described.client_streaming, self._described.server_streaming)
        kinds = "_".join("stream" if streams else "unary" for streams in sides)
        make = getattr(grpc, f"{kinds}_rpc_method_handler")
        handler: grpc.RpcMethodHandler[Any, Any] = make(
            self.many_replies if self._described.server_streaming else self.one_reply
        )
        return handler

    async def one_reply(self, sent: Any, context: Context) -> bytes:
        began, outcome = time.perf_counter(), self._outcome(context)
        turnstile = self._reception.turnstile
        try:
            call = await self._identify(context, outcome)
            # Streams and admin calls are few and long, and must get through to a busy server.
            if queues := self._role is Role.SERVE and not self._described.client_streaming:
                await turnstile.enter(call.tenant, len(sent), context.time_remaining())
            try:
                outcome.reply = reply = await self._method(self._request(sent), call)
            finally:
                if queues:
                    turnstile.leave(call.tenant)
            outcome.reason = OK
            return bytes(reply.SerializeToString())
        except Exception as error:
            outcome.reason = self._fail(context, error)
            return b""
        finally:
            self._report(outcome, began)

    async def many_replies(self, sent: Any, context: Context) -> AsyncIterator[bytes]:
        began, outcome = time.perf_counter(), self._outcome(context)
        try:
            call = await self._identify(context, outcome)
            async for reply in self._method(self._request(sent), call):
                yield reply.SerializeToString()
            outcome.reason = OK
        except Exception as error:
            outcome.reason = self._fail(context, error)
        finally:
            self._report(outcome, began)

    def _outcome(self, context: Context) -> Outcome:
        return Outcome(self._name, dict(context.invocation_metadata() or ()))

    async def _identify(self, context: Context, outcome: Outcome) -> Call:
        return Call(context, *await self._reception.guard.check(outcome.headers, self._role))

    def _request(self, sent: Any) -> Message | AsyncIterator[Message]:
        if self._described.client_streaming:
            return (self._parsed(part) async for part in sent)
        return self._parsed(sent)

    def _parsed(self, content: bytes) -> Message:
        try:
            return self._request_type.FromString(content)
        except DecodeError as error:
            raise InvalidInput(
                f"The request is not a valid {self._described.input_type.name}. Text must be "
                "UTF-8, with no half of an emoji."
            ) from error

    def _fail(self, context: Context, error: Exception) -> str:
        if not isinstance(error, StewardError):
            logger.error("%s failed", self._name, exc_info=error)
            error = StewardError("The server met an unexpected error. Its log has the cause.")
        set_status(context, error)
        return status_of(error)[1]

    def _report(self, outcome: Outcome, began: float) -> None:
        outcome.seconds = time.perf_counter() - began
        for observer in self._reception.observers:
            # After the reply has gone.
            asyncio.get_running_loop().call_soon(observer, outcome)
