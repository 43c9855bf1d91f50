from contextlib import AsyncExitStack

import pytest

from server.simulation import simulated_source
from tests.support.anticipation import about, settings_of
from tests.support.servers import serving
from tests.support.stores import postgres, postgres_server, redis, redis_server  # noqa: F401

BRISK = {"poll_seconds": 0.02, "pace": 1_000}


@pytest.fixture
async def source():
    async with simulated_source(about) as source:
        yield source


@pytest.fixture
def server(tmp_path, clock, source):
    """Makes a server with a brisk worker and the simulated source, asked `by` query or entity."""

    def make(by="entity", folder="data", *, of_source=None, activation=None, **settings):
        sources = [settings_of(source, by, **of_source or {})]
        activation = BRISK | (activation or {})
        return serving(tmp_path / folder, clock, sources=sources, activation=activation, **settings)

    return make


@pytest.fixture
async def start(server):
    """Like `server`, for servers that run until the test ends."""
    async with AsyncExitStack() as stack:
        yield lambda *args, **settings: stack.enter_async_context(server(*args, **settings))
