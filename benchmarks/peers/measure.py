"""Runs in the peers' environment. It replaces a file of jobs with their results."""

import json
import multiprocessing
import os
import statistics
import sys
import time
from pathlib import Path
from tempfile import mkdtemp

import torch
from mem0 import Memory

MODEL = "sentence-transformers/all-MiniLM-L6-v2"
CORES = os.cpu_count()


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


def _filled(store, texts):
    memory = _mem0(store)
    messages = [{"role": "user", "content": text} for text in texts]
    added = memory.add(messages, user_id="ann", infer=False)["results"]
    return memory, {result["id"]: place for place, result in enumerate(added)}


def _search(memory, text):
    return memory.search(text, filters={"user_id": "ann"}, top_k=20)["results"]


def _milliseconds(call, texts):
    times = []
    for text in texts:
        start = time.perf_counter()
        call(text)
        times.append((time.perf_counter() - start) * 1000)
    return times


def _at_its_best(call, texts):
    """With one thread or with all, whichever is quicker on a sample."""

    def median_with(threads):
        torch.set_num_threads(threads)
        return statistics.median(_milliseconds(call, texts[:40]))

    torch.set_num_threads(min((1, CORES), key=median_with))
    return _milliseconds(call, texts)


def _per_second_on_every_core(call, texts):
    workers = [
        multiprocessing.get_context("fork").Process(target=_milliseconds, args=(call, texts))
        for _ in range(CORES)
    ]
    start = time.perf_counter()
    for worker in workers:
        worker.start()
    for worker in workers:
        worker.join()
        assert worker.exitcode == 0
    return CORES * len(texts) / (time.perf_counter() - start)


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


def mem0_speed(history, turns, int8):
    # Forking is safe only while PyTorch has started no threads.
    torch.set_num_threads(1)
    faiss, _ = _filled("faiss", history)
    forked = _per_second_on_every_core(lambda text: _search(faiss, text), turns[:300])
    on_faiss = _at_its_best(lambda text: _search(faiss, text), turns)
    default, _ = _filled("qdrant", history)
    on_default = _milliseconds(lambda text: _search(default, text), turns[:150])
    faiss.embedding_model.embed = _int8_encoder(*int8)
    return {
        "faiss": on_faiss,
        "default": on_default,
        "int8": _milliseconds(lambda text: _search(faiss, text), turns),
        "per_second": max(forked, 1000 / statistics.mean(on_faiss)),
    }


def mem0_recall(conversations):
    """For each conversation's each question, the places of the turns found."""
    found = []
    for turns, questions in conversations:
        memory, places = _filled("faiss", turns)
        found.append({q: [places[hit["id"]] for hit in _search(memory, q)] for q in questions})
    return found


def semantic_router(utterances, turns):
    from semantic_router import IndexedRouter, Route
    from semantic_router.encoders import HuggingFaceEncoder

    routes = [Route(name=mode, utterances=texts) for mode, texts in utterances.items()]
    router = IndexedRouter(encoder=HuggingFaceEncoder(name=MODEL), routes=routes)
    return _at_its_best(router, turns)


if __name__ == "__main__":
    file = Path(sys.argv[1])
    jobs = json.loads(file.read_bytes())
    file.write_text(json.dumps({name: globals()[name](**given) for name, given in jobs.items()}))
