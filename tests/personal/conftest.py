import pytest

from tests.support.servers import serving
from tests.support.stores import postgres, postgres_server  # noqa: F401


@pytest.fixture(params=["sqlite", "postgres"])
def store(request):
    """The settings that choose the records."""
    if request.param == "sqlite":
        return {}
    return {"database_url": request.getfixturevalue("postgres").url}


@pytest.fixture
async def either(tmp_path, clock, store):
    """A fresh server, on each kind of records."""
    async with serving(tmp_path / "data", clock, **store) as api:
        yield api
