"""A simulated Qdrant server: its REST API on a real socket, over `qdrant-client`'s local mode."""

import json
import re
import threading
import time
import warnings
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from pydantic_core import to_json
from qdrant_client import QdrantClient, models

DONE = {"operation_id": 0, "status": "completed"}


def _answer(local, route, name, body):
    match route:
        case "GET /collections":
            return local.get_collections()
        case "GET /aliases":
            return local.get_aliases()
        case "POST /collections/aliases":
            return local.update_collection_aliases(models.ChangeAliasesOperation(**body).actions)
        case "GET *":
            return local.get_collection(name)
        case "GET */exists":
            return {"exists": local.collection_exists(name)}
        case "PUT *":
            request = models.CreateCollection(**body)
            return local.create_collection(name, request.vectors, request.sparse_vectors)
        case "DELETE *":
            return local.delete_collection(name)
        case "PUT */index":
            return DONE
        case "PUT */points":
            return local.upsert(name, models.PointsList(**body).points)
        case "POST */points":
            return local.retrieve(name, body["ids"], body["with_payload"], body["with_vector"])
        case "POST */points/delete":
            return local.delete(name, models.FilterSelector(**body))
        case "POST */points/count":
            return local.count(name, models.CountRequest(**body).filter)
        case "POST */points/query":
            return local.query_batch_points(name, [models.QueryRequest(**body)])[0]
        case "POST */points/query/batch":
            return local.query_batch_points(name, models.QueryRequestBatch(**body).searches)
        case "POST */points/scroll":
            points, offset = local.scroll(
                name, limit=body["limit"], offset=body["offset"], with_vectors=body["with_vector"]
            )
            return {"points": points, "next_page_offset": offset}
    raise ValueError(f"No route {route}")


class _Handler(BaseHTTPRequestHandler):
    def respond(self):
        server, path = self.server, self.path.partition("?")[0]
        body = json.loads(self.rfile.read(int(self.headers.get("Content-Length", 0))) or "{}")
        named = re.match(r"/collections/(?!aliases$)([^/]+)(.*)", path)
        route = f"{self.command} {f'*{named[2]}' if named else path}"
        time.sleep(server.delay)
        with server.lock:
            server.routes.append(route)
            try:
                status, reply = (
                    200,
                    {"result": _answer(server.local, route, named and named[1], body)},
                )
            except ValueError as error:
                status, reply = 404, {"status": {"error": str(error)}}
        with suppress(ConnectionError):
            self.send_response(status)
            self.end_headers()
            self.wfile.write(to_json(reply))

    do_GET = do_PUT = do_POST = do_DELETE = respond

    def log_message(self, *_):
        pass


@contextmanager
def simulated_qdrant():
    """Yields a server with its `url`, the `routes` called so far, and a `delay` to set."""
    warnings.filterwarnings("ignore", "Local mode")
    with ThreadingHTTPServer(("127.0.0.1", 0), _Handler) as server:
        server.local, server.lock = QdrantClient(":memory:"), threading.Lock()
        server.url, server.routes, server.delay = f"http://127.0.0.1:{server.server_port}", [], 0
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        try:
            yield server
        finally:
            server.shutdown()
