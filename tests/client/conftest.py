import shutil
import socket
from types import SimpleNamespace

import pytest

from tests.support.model_server import simulated_model
from tests.support.needs import needed
from tests.support.servers import serving


@pytest.fixture(scope="session")
def needs():
    """Skips a test whose program is not installed, except in CI, where it fails."""

    def check(program, advice):
        needed(shutil.which(program), f"{program}. {advice.rstrip('.')}")

    return check


@pytest.fixture(scope="module")
async def steward(tmp_path_factory):
    """One server for a module, whose tests each have users of their own."""
    async with serving(tmp_path_factory.mktemp("data")) as api:
        yield api


@pytest.fixture(scope="session")
def model_server():
    with simulated_model() as server:
        yield server


@pytest.fixture
def model(model_server):
    model_server.requests.clear()
    model_server.answers.clear()
    return model_server


@pytest.fixture
def closed_port():
    """Ours, so that nothing else answers. After `listen()` it accepts and says nothing."""
    with socket.socket() as held:
        held.bind(("127.0.0.1", 0))
        yield SimpleNamespace(address=f"127.0.0.1:{held.getsockname()[1]}", listen=held.listen)
