"""Runs in the peers' environment. It answers each line of its input with a line of JSON."""

import json
import os
import sys
import time
from functools import partial
from tempfile import mkdtemp

import torch
from mem0 import Memory

MODEL = "sentence-transformers/all-MiniLM-L6-v2"

subjects = {}


def _mem0(store):
    folder = mkdtemp(dir=os.environ["MEM0_DIR"])
    return Memory.from_config(
        {
            "embedder": {"provider": "huggingface", "config": {"model": MODEL}},
            "vector_store": {
                "provider": store,
                "config": {"path": f"{folder}/store", "embedding_model_dims": 384},
            },
            # Never called: turns are stored as they are, with `infer=False`.
            "llm": {"provider": "openai", "config": {"api_key": "unused"}},
            "history_db_path": f"{folder}/history.db",
        }
    )


def _filled(store, texts, embed=None):
    memory = _mem0(store)
    if embed:
        memory.embedding_model.embed = embed
    messages = [{"role": "user", "content": text} for text in texts]
    added = memory.add(messages, user_id="ann", infer=False)["results"]
    return memory, {result["id"]: place for place, result in enumerate(added)}


def _search(memory, text):
    return memory.search(text, filters={"user_id": "ann"}, top_k=20)["results"]


def _int8_encoder(weights, tokenizer):
    """What mem0 does not offer: our build of the model, on the whole of its usual window."""
    import numpy as np
    import onnxruntime
    from tokenizers import Tokenizer

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    session, splitter = (
        onnxruntime.InferenceSession(weights, options),
        Tokenizer.from_file(tokenizer),
    )
    splitter.no_padding()

    def embed(text, *_):
        ids = np.array([splitter.encode(text).ids])
        feed = {"input_ids": ids, "attention_mask": ids * 0 + 1, "token_type_ids": ids * 0}
        pooled = session.run(None, feed)[0][0].mean(axis=0)
        return (pooled / np.linalg.norm(pooled)).tolist()

    return embed


def add_mem0(name, store, history, int8=None):
    memory, _ = _filled(store, history, int8 and _int8_encoder(*int8))
    subjects[name] = partial(_search, memory)


def add_semantic_router(name, utterances):
    from semantic_router import IndexedRouter, Route
    from semantic_router.encoders import HuggingFaceEncoder

    routes = [Route(name=mode, utterances=texts) for mode, texts in utterances.items()]
    subjects[name] = IndexedRouter(encoder=HuggingFaceEncoder(name=MODEL), routes=routes)


def milliseconds(name, texts, threads):
    torch.set_num_threads(threads)
    times = []
    for text in texts:
        start = time.perf_counter()
        subjects[name](text)
        times.append((time.perf_counter() - start) * 1000)
    return times


def mem0_recall(conversations):
    """For each conversation's each question, the places of the turns found."""
    found = []
    for turns, questions in conversations:
        memory, places = _filled("faiss", turns)
        found.append({q: [places[hit["id"]] for hit in _search(memory, q)] for q in questions})
    return found


if __name__ == "__main__":
    answers, sys.stdout = sys.stdout, sys.stderr
    # Several of these processes may be filling their stores at once.
    torch.set_num_threads(1)
    for name, arguments in map(json.loads, sys.stdin):
        print(json.dumps(globals()[name](**arguments)), file=answers, flush=True)
