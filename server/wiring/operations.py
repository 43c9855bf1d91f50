"""Telemetry and diagnostics."""

from typing import Any

from server.wiring.core import Core


async def open_telemetry(core: Core) -> Any:
    """Returns an object with `def record(call, owner, reply: AssembleResponse) -> None`."""
