import pytest

from tests.support.replicas import two_replicas
from tests.support.stores import postgres, postgres_server, redis, redis_server  # noqa: F401


@pytest.fixture(params=["with redis", "without redis"])
def stores(request):
    stores = {"database_url": request.getfixturevalue("postgres").url}
    if request.param == "with redis":
        stores["redis_url"] = request.getfixturevalue("redis").url
    return stores


@pytest.fixture
async def replicas(tmp_path, clock, stores):
    async with two_replicas(tmp_path, clock, **stores) as replicas:
        yield replicas
