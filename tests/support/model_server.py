"""A simulated model behind OpenAI's chat API, on loopback. It keeps what it is sent."""

import json
import threading
from collections import deque
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

ANSWER = "Noted, thank you."
# Put this in `answers` for a call of a tool instead of text.
TOOL_CALL = {
    "id": "call_1",
    "type": "function",
    "function": {"name": "look_up", "arguments": '{"what": "weather"}'},
}


def _reply(answer):
    message = {"content": answer} if isinstance(answer, str) else {"tool_calls": [answer]}
    choice = {"message": {"role": "assistant", "content": None, **message}}
    return json.dumps(_body("chat.completion", choice, _reason(answer)))


def _events(answer):
    if isinstance(answer, str):
        deltas = [{"content": answer[start : start + 5]} for start in range(0, len(answer), 5)]
    else:
        deltas = [{"tool_calls": [{"index": 0, **answer}]}]
    steps = [(delta, None) for delta in ({"role": "assistant"}, *deltas)] + [({}, _reason(answer))]
    for delta, reason in steps:
        yield f"data: {json.dumps(_body('chat.completion.chunk', {'delta': delta}, reason))}\n\n"
    yield "data: [DONE]\n\n"


def _reason(answer):
    return "stop" if isinstance(answer, str) else "tool_calls"


def _body(kind, choice, reason):
    choices = [{"index": 0, "finish_reason": reason, **choice}]
    return {"id": "chatcmpl-1", "object": kind, "created": 0, "model": "local", "choices": choices}


class _Handler(BaseHTTPRequestHandler):
    disable_nagle_algorithm = True

    def do_POST(self):
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        self.server.requests.append(request)
        answer = self.server.answers.popleft() if self.server.answers else ANSWER
        if isinstance(answer, int):
            self.send_error(answer)
            return
        streamed = request.get("stream")
        self.send_response(200)
        self.send_header("Content-Type", "text/event-stream" if streamed else "application/json")
        self.end_headers()
        with suppress(ConnectionError):
            for piece in _events(answer) if streamed else [_reply(answer)]:
                self.wfile.write(piece.encode())

    def log_message(self, *_):
        pass


@contextmanager
def simulated_model():
    """Yields a server with its `url`, its `requests`, and `answers` (or HTTP statuses) to queue."""
    with ThreadingHTTPServer(("127.0.0.1", 0), _Handler) as server:
        server.url = f"http://127.0.0.1:{server.server_port}/v1"
        server.requests, server.answers = [], deque()
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        try:
            yield server
        finally:
            server.shutdown()
