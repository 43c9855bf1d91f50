import pytest

from tests.support.servers import serving
from tests.support.stores import postgres, postgres_server, redis, redis_server  # noqa: F401

LAYOUTS = {
    "embedded": {},
    "postgres": {"database_url": "postgres"},
    "redis and sqlite": {"redis_url": "redis"},
    "redis and postgres": {"redis_url": "redis", "database_url": "postgres"},
}


@pytest.fixture(params=LAYOUTS)
def stores(request):
    """The settings of each layout in turn, which puts them all under one contract."""
    layout = LAYOUTS[request.param]
    return {setting: request.getfixturevalue(store).url for setting, store in layout.items()}


@pytest.fixture
async def each_api(tmp_path, clock, stores):
    async with serving(tmp_path, clock, **stores) as api:
        yield api
