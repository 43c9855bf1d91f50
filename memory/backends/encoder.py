"""The encoders: int8 MiniLM on ONNX Runtime, or any sentence-transformers model."""

import threading
from functools import cache, cached_property
from hashlib import sha256
from pathlib import Path
from typing import Any

import numpy as np

from memory.backends.hub import model_file
from memory.encoding import TURN_WINDOW, Encoder, EncoderSettings, Vector
from memory.errors import NotPossible, Unavailable
from memory.query import head_and_tail

# Both builds of MiniLM give the same space (cosine above 0.98), so they share stored vectors.
MINILM = "all-MiniLM-L6-v2"
_ONNX_MINILM = f"Xenova/{MINILM}"
_ONNX_MINILM_DIGEST = "afdb6f1a0e45b715"
_TORCH_MINILM = f"sentence-transformers/{MINILM}"
# Enough characters to fill the window, so that a long paste is not tokenised whole.
_CHARACTERS_PER_TOKEN = 8


class OnnxEncoder:
    """One text per run: the int8 model's vector would depend on its neighbours in a batch."""

    def __init__(self, model: str) -> None:
        from tokenizers import Tokenizer

        weights = model_file(model, "onnx/model_quantized.onnx")
        fingerprint = sha256(weights.read_bytes()).hexdigest()[:16]
        self.identity = MINILM if fingerprint == _ONNX_MINILM_DIGEST else f"onnx-{fingerprint}"

        self._tokenizer = Tokenizer.from_file(str(model_file(model, "tokenizer.json")))
        self._tokenizer.no_padding()
        self._tokenizer.no_truncation()

        self._weights = weights
        self._one_core = _session(weights, threads=1)
        self.dimensions = len(self.encode("warm up"))

    def encode(self, text: str, window: int = TURN_WINDOW, *, spare_core: bool = False) -> Vector:
        ids = self._tokenizer.encode(head_and_tail(text, window * _CHARACTERS_PER_TOKEN)).ids
        if len(ids) > window:
            ids = ids[: window // 2] + ids[-window // 2 :]
        inputs = np.array([[ids], [[1] * len(ids)], [[0] * len(ids)]], np.int64)
        feed = {"input_ids": inputs[0], "attention_mask": inputs[1], "token_type_ids": inputs[2]}
        session = self._two_cores if spare_core else self._one_core
        pooled = session.run(None, feed)[0][0].sum(axis=0)
        vector: Vector = pooled / np.sqrt(pooled @ pooled)
        return vector

    @cached_property
    def _two_cores(self) -> Any:
        return _session(self._weights, threads=2)


def _session(weights: Path, threads: int) -> Any:
    import onnxruntime

    onnxruntime.disable_telemetry_events()
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = threads
    # A second thread would otherwise spin on after each run, on the event loop's core.
    options.add_session_config_entry("session.force_spinning_stop", "1")
    return onnxruntime.InferenceSession(weights, options, ["CPUExecutionProvider"])


class SentenceTransformersEncoder:
    def __init__(self, model: str) -> None:
        try:
            from sentence_transformers import SentenceTransformer
        except ImportError as error:
            raise NotPossible(
                "encoder.backend is sentence-transformers, which is not installed. In the "
                'checkout, run: pip install ".[sentence-transformers]"'
            ) from error
        try:
            self._model = SentenceTransformer(model)
        except (OSError, ValueError) as error:
            raise Unavailable(f"Cannot load the model {model!r}: {error}") from error
        # The tokenizer changes its own truncation settings on each call.
        self._lock = threading.Lock()
        self.identity = MINILM if model in (MINILM, _TORCH_MINILM) else model
        self.dimensions = len(self.encode("warm up"))

    def encode(self, text: str, window: int = TURN_WINDOW, *, spare_core: bool = False) -> Vector:
        # The library keeps only the head, so the cut is made here, at four characters a token.
        excerpt = head_and_tail(text, window * 4)
        with self._lock:
            vector = self._model.encode(excerpt, normalize_embeddings=True, show_progress_bar=False)
        return np.asarray(vector, np.float32)


@cache
def load_encoder(settings: EncoderSettings) -> Encoder:
    if settings.backend == "onnx":
        return OnnxEncoder(settings.model or _ONNX_MINILM)
    return SentenceTransformersEncoder(settings.model or _TORCH_MINILM)
