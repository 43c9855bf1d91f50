"""An outside source that does slow work: it reranks a user's past turns with a cross-encoder.

    pip install ".[sentence-transformers]"
    python examples/cross_encoder_source.py --listen 127.0.0.1:50061

Then start Memory Steward with these settings:

    sources:
      - {name: reranker, address: "127.0.0.1:50061", safe_to_call_early: true, deadline_seconds: 5}

It reads the turns from Memory Steward itself, and so serves the tenant of the key that it has.
"""

import argparse
from concurrent.futures import ThreadPoolExecutor

import grpc
from sentence_transformers import CrossEncoder

from memory_steward.client import Client
from memory_steward.v1 import context_source_pb2_grpc
from memory_steward.v1.context_source_pb2 import RetrieveResponse, SourceItem
from memory_steward.v1.memory_pb2 import SearchRequest
from memory_steward.v1.memory_pb2_grpc import MemoryStub

MODEL = "cross-encoder/ms-marco-MiniLM-L6-v2"
CANDIDATES = 100
# The model gives about -11 to text that has nothing to do with the query.
MIN_SCORE = -5.0


class Reranker(context_source_pb2_grpc.ContextSourceServicer):
    def __init__(self, memory):
        self._memory = memory
        self._model = CrossEncoder(MODEL, max_length=256)

    def Retrieve(self, request, context):
        search = SearchRequest(user_id=request.user_id, query=request.query, limit=CANDIDATES)
        hits = self._memory.Search(search, timeout=10).hits
        if not hits or not context.is_active():
            return RetrieveResponse()
        ranked = self._model.rank(request.query, [hit.text for hit in hits], top_k=request.limit)
        best = [hits[entry["corpus_id"]] for entry in ranked if entry["score"] > MIN_SCORE]
        return RetrieveResponse(
            items=[SourceItem(text=hit.text, source=hit.source) for hit in best]
        )


def main():
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("--listen", default="127.0.0.1:50061", metavar="HOST:PORT")
    parser.add_argument("--steward", metavar="HOST:PORT", help="Memory Steward's address")
    args = parser.parse_args()

    with Client(args.steward) as client:
        # One thread, as the model's tokenizer is not safe to share.
        server = grpc.server(ThreadPoolExecutor(1))
        reranker = Reranker(MemoryStub(client.channel))
        context_source_pb2_grpc.add_ContextSourceServicer_to_server(reranker, server)
        port = server.add_insecure_port(args.listen)
        server.start()
        print(f"The source is listening on {args.listen.rpartition(':')[0]}:{port}", flush=True)
        server.wait_for_termination()


if __name__ == "__main__":
    main()
