"""The `telemetry` settings."""

from typing import Annotated, Literal

from pydantic import Field

from memory.config_file import AnyCase, Section
from server.address import Address


class TelemetrySettings(Section):
    retention_days: float = Field(7, gt=0, le=36_500)
    max_traces: int = Field(100_000, ge=1)
    # Traces that wait to be written. Past this, new ones are dropped and counted.
    queue_size: int = Field(5_000, ge=1)
    # Keep the start of each input and of each item in its envelope, for `explain`.
    store_text: bool = False
    # Where Prometheus scrapes.
    metrics_listen: Address | None = None
    # An OpenTelemetry collector's gRPC endpoint, such as http://127.0.0.1:4317.
    otlp_endpoint: str | None = None
    log_format: Annotated[Literal["text", "json"], AnyCase] = "text"
    log_level: Annotated[Literal["debug", "info", "warning", "error"], AnyCase] = "info"
