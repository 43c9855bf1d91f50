"""Logs, as text or one JSON object a line, written by a thread so that a full pipe stops nobody."""

import logging
import threading
from collections import deque
from collections.abc import Iterator
from contextlib import contextmanager

from pythonjsonlogger.json import JsonFormatter

from server.telemetry.settings import TelemetrySettings

_OURS = ("server", "steward", "router", "memory")
_MAX_WAITING = 10_000
_WRITE_SECONDS = 0.1


class _Backlog(logging.Handler):
    """Unlike `QueueHandler`, it wakes no thread: that would cost a turn a tenth of its time."""

    def __init__(self) -> None:
        super().__init__()
        self.records: deque[logging.LogRecord] = deque(maxlen=_MAX_WAITING)

    def emit(self, record: logging.LogRecord) -> None:
        self.records.append(record)


@contextmanager
def logging_by(settings: TelemetrySettings) -> Iterator[None]:
    fields = "%(asctime)s %(levelname)s %(name)s %(message)s"
    terminal, backlog, stopping = logging.StreamHandler(), _Backlog(), threading.Event()
    as_json = settings.log_format == "json"
    terminal.setFormatter(JsonFormatter(fields) if as_json else logging.Formatter(fields))

    def write() -> None:
        last = False
        while not last:
            last = stopping.wait(_WRITE_SECONDS)
            while backlog.records:
                terminal.emit(backlog.records.popleft())

    # Libraries stay at warnings: at lower levels they log URLs and payloads.
    logging.root.addHandler(backlog)
    for name in _OURS:
        logging.getLogger(name).setLevel(settings.log_level.upper())
    writer = threading.Thread(target=write, name="logs", daemon=True)
    writer.start()
    try:
        yield
    finally:
        stopping.set()
        writer.join(timeout=5)
