"""Text as vectors: the encoder's interface, and the threads that keep it off the event loop."""

import asyncio
import os
from collections.abc import Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Annotated, Literal, Protocol

import numpy as np
from numpy.typing import NDArray

from memory.config_file import AnyCase, Section

Vector = NDArray[np.float32]

# In the model's tokens. Time grows with the window, and a turn is on the caller's clock.
TURN_WINDOW = 128
PASSAGE_WINDOW = 256


class EncoderSettings(Section):
    backend: Annotated[Literal["onnx", "sentence-transformers"], AnyCase] = "onnx"
    # A name on the Hugging Face hub, or a folder. Unset means all-MiniLM-L6-v2.
    model: str | None = None


class Encoder(Protocol):
    @property
    def identity(self) -> str:
        """Names the vector space. It is stored with everything that depends on it."""

    @property
    def dimensions(self) -> int: ...

    def encode(self, text: str, window: int = TURN_WINDOW) -> Vector:
        """A unit vector that depends on this text alone. Longer text gives its head and tail."""


class EncoderPool:
    """Callers who wait get every core. Bulk work has one thread, so they never queue behind it."""

    def __init__(self, encoder: Encoder) -> None:
        self.encoder = encoder
        self._threads = os.cpu_count() or 1
        self._prompt = ThreadPoolExecutor(self._threads, "encoder")
        self._unfinished: set[Future[Vector]] = set()
        self._bulk = ThreadPoolExecutor(1, "bulk-encoder")

    def encode(self, text: str) -> asyncio.Future[Vector]:
        """Starts at once, so that the caller can do other work before it awaits the vector."""
        self._unfinished.add(job := self._prompt.submit(self.encoder.encode, text))
        job.add_done_callback(self._unfinished.discard)
        return asyncio.wrap_future(job)

    def idle(self) -> bool:
        """Whether another caller's text would start at once."""
        return len(self._unfinished) < self._threads

    async def encode_many(self, texts: Sequence[str]) -> list[Vector]:
        # One job per text: bulk callers take turns, and a cancelled one stops at once.
        run = asyncio.get_running_loop().run_in_executor
        return [await run(self._bulk, self.encoder.encode, text) for text in texts]

    def close(self) -> None:
        self._prompt.shutdown(cancel_futures=True)
        self._bulk.shutdown(cancel_futures=True)
