"""The `telemetry` settings."""

from memory.config_file import Section


class TelemetrySettings(Section):
    pass
