"""A thin client: the generated stubs on one channel."""

import os
from typing import Self

import grpc

DEFAULT_ADDRESS = "127.0.0.1:50051"


class Client:
    def __init__(self, address: str | None = None) -> None:
        self.address = address or os.environ.get("MEMORY_STEWARD_ADDRESS", DEFAULT_ADDRESS)
        self.channel = grpc.insecure_channel(
            self.address, [("grpc.max_receive_message_length", -1)]
        )

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.channel.close()
