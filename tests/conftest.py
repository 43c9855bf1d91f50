import os

import pytest
from hypothesis import HealthCheck, settings

from memory.backends.encoder import load_encoder
from memory.encoding import EncoderSettings
from tests.support.servers import ManualClock, serving

settings.register_profile(
    "seeded",
    derandomize=True,
    deadline=None,
    database=None,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")

# A developer's own settings must not point the tests at real stores.
for name in [name for name in os.environ if name.startswith("MEMORY_STEWARD_")]:
    del os.environ[name]


@pytest.fixture(scope="session")
def encoder():
    return load_encoder(EncoderSettings())


@pytest.fixture
def clock():
    return ManualClock()


@pytest.fixture
async def api(tmp_path, clock):
    """A fresh server with default settings."""
    async with serving(tmp_path / "data", clock) as api:
        yield api
