"""Text as vectors: the encoder's interface, and the threads that keep it off the event loop."""

import asyncio
import os
import time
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
# For this long after two texts have overlapped, no core counts as spare.
_CROWDED_SECONDS = 0.1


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

    def encode(self, text: str, window: int = TURN_WINDOW, *, spare_core: bool = False) -> Vector:
        """A unit vector that depends on this text alone. Longer text gives its head and tail.

        With a `spare_core` the same vector comes sooner, for more processor time in all.
        """


class EncoderPool:
    """Callers who wait get every core. Bulk work has one thread, so they never queue behind it."""

    def __init__(self, encoder: Encoder) -> None:
        self.encoder = encoder
        self._threads = os.process_cpu_count() or 1
        self._prompt = ThreadPoolExecutor(self._threads, "encoder")
        self._unfinished: set[Future[Vector]] = set()
        self._bulk = ThreadPoolExecutor(1, "bulk-encoder")
        self._crowded_until = 0.0
        # Loads what a spare core needs while the rest of the server starts.
        self._bulk.submit(encoder.encode, "warm up", spare_core=self._threads > 1)

    def encode(self, text: str) -> asyncio.Future[Vector]:
        """Starts at once, so that the caller can do other work before it awaits the vector."""
        if self._unfinished:
            self._note_crowding()
        spare = self._threads > 1 and time.monotonic() > self._crowded_until
        job = self._prompt.submit(self.encoder.encode, text, spare_core=spare)
        self._unfinished.add(job)
        job.add_done_callback(self._unfinished.discard)
        return asyncio.wrap_future(job)

    def idle(self) -> bool:
        """Whether another caller's text would start at once."""
        return len(self._unfinished) < self._threads

    async def encode_many(self, texts: Sequence[str]) -> list[Vector]:
        # One job per text: bulk callers take turns, and a cancelled one stops at once.
        run = asyncio.get_running_loop().run_in_executor
        vectors = []
        for text in texts:
            self._note_crowding()
            vectors.append(await run(self._bulk, self.encoder.encode, text))
        return vectors

    def close(self) -> None:
        self._prompt.shutdown(cancel_futures=True)
        self._bulk.shutdown(cancel_futures=True)

    def _note_crowding(self) -> None:
        self._crowded_until = time.monotonic() + _CROWDED_SECONDS
