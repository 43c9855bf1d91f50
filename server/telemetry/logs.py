"""Logs, as text or one JSON object a line, written by a thread so that a full pipe stops nobody."""

import logging
import queue
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from logging.handlers import QueueHandler, QueueListener

from pythonjsonlogger.json import JsonFormatter

from server.telemetry.settings import TelemetrySettings

_OURS = ("server", "steward", "router", "memory")
_MAX_WAITING = 10_000


class _DroppingHandler(QueueHandler):
    def enqueue(self, record: logging.LogRecord) -> None:
        with suppress(queue.Full):
            super().enqueue(record)


@contextmanager
def logging_by(settings: TelemetrySettings) -> Iterator[None]:
    fields = "%(asctime)s %(levelname)s %(name)s %(message)s"
    terminal = logging.StreamHandler()
    as_json = settings.log_format == "json"
    terminal.setFormatter(JsonFormatter(fields) if as_json else logging.Formatter(fields))

    records: queue.Queue[logging.LogRecord] = queue.Queue(_MAX_WAITING)
    # Libraries stay at warnings: at lower levels they log URLs and payloads.
    logging.root.addHandler(_DroppingHandler(records))
    for name in _OURS:
        logging.getLogger(name).setLevel(settings.log_level.upper())
    listener = QueueListener(records, terminal)
    listener.start()
    try:
        yield
    finally:
        with suppress(queue.Full):
            listener.stop()
