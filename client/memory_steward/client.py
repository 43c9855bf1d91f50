"""A thin blocking client: the generated stubs on one channel."""

from typing import Any, Self

from memory_steward.connection import Connection
from memory_steward.options import DEFAULT_ADDRESS
from memory_steward.v1.memory_pb2_grpc import MemoryStub
from memory_steward.v1.router_pb2_grpc import RouterStub
from memory_steward.v1.sessions_pb2_grpc import SessionsStub
from memory_steward.v1.steward_pb2_grpc import StewardStub

__all__ = ["DEFAULT_ADDRESS", "Client"]


class Client:
    """Takes the fields of `Connection`. Keep one per process: threads may share it."""

    def __init__(self, address: str | None = None, **options: Any) -> None:
        self.channel = Connection.configured(address=address, **options).channel()
        self.router = RouterStub(self.channel)
        self.steward = StewardStub(self.channel)
        self.sessions = SessionsStub(self.channel)
        self.memory = MemoryStub(self.channel)

    def close(self) -> None:
        self.channel.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()
