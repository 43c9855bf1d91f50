import pytest
from grpc_health.v1 import health_pb2, health_pb2_grpc

from memory.errors import DataDirInUse
from tests.support.servers import serving, serving_process


async def test_health_and_a_clean_exit_on_sigterm(tmp_path):
    async with serving_process(tmp_path) as api:
        reply = await health_pb2_grpc.HealthStub(api.channel).Check(health_pb2.HealthCheckRequest())
        assert reply.status == reply.SERVING
    assert api.process.returncode == 0


async def test_a_second_server_on_one_folder_is_told_the_way_out(tmp_path):
    async with serving(tmp_path):
        with pytest.raises(DataDirInUse, match="--data-dir"):
            async with serving(tmp_path):
                pass
