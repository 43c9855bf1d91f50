"""The thin client and the commands' connection."""

import asyncio
import os
import subprocess
import sys
from contextlib import asynccontextmanager
from types import SimpleNamespace

import grpc
import pytest

from memory_steward.client import Client
from memory_steward.connection import Connection
from memory_steward.errors import failure
from memory_steward.v1 import sessions_pb2_grpc
from memory_steward.v1.router_pb2 import AssembleRequest
from memory_steward.v1.sessions_pb2 import UpdateSessionRequest
from memory_steward.v1.turns_pb2 import RecordTurnRequest, RecordTurnResponse
from server.cli.main import COMMANDS
from tests.support.lone_servicer import serving_only
from tests.support.servers import ROOT, cli, serving


class FailsOnce(sessions_pb2_grpc.SessionsServicer):
    """As when a connection breaks after the server has done the work."""

    def __init__(self):
        self.calls = []

    async def RecordTurn(self, request, context):
        self.calls.append(SimpleNamespace(request=request, seconds=context.time_remaining()))
        if len(self.calls) == 1:
            await context.abort(grpc.StatusCode.UNAVAILABLE, "Lost.")
        return RecordTurnResponse(turn_id=request.turn_id)

    UpdateSession = RecordTurn


@asynccontextmanager
async def failing_once(**options):
    servicer = FailsOnce()
    async with (
        serving_only(sessions_pb2_grpc.add_SessionsServicer_to_server, servicer) as address,
        Connection(address, **options).aio_channel() as channel,
    ):
        yield sessions_pb2_grpc.SessionsStub(channel), servicer.calls


async def test_a_retried_turn_keeps_one_id_and_the_next_gets_another():
    request = RecordTurnRequest(user_id="ann", input="hi")
    async with failing_once() as (sessions, calls):
        await sessions.RecordTurn(request)
        await sessions.RecordTurn(request)
    first, retry, second = (call.request.turn_id for call in calls)
    assert first == retry != second
    assert first and not request.turn_id


async def test_a_change_that_could_undo_a_later_one_is_not_retried():
    async with failing_once() as (sessions, calls):
        with pytest.raises(grpc.RpcError):
            await sessions.UpdateSession(UpdateSessionRequest())
    assert len(calls) == 1


async def test_every_call_has_a_deadline_and_may_set_its_own():
    async with failing_once(timeout=500) as (sessions, calls):
        await sessions.RecordTurn(RecordTurnRequest())
        await sessions.RecordTurn(RecordTurnRequest(), timeout=5_000)
    assert calls[1].seconds < 1_000 < calls[2].seconds


async def test_a_failure_gives_its_stable_reason_and_details(steward):
    with Client(steward.address) as client, pytest.raises(grpc.RpcError) as raised:
        await asyncio.to_thread(client.router.Assemble, AssembleRequest(input="hi"))
    failed = failure(raised.value)
    assert (failed.code, failed.reason) == (grpc.StatusCode.INVALID_ARGUMENT, "INVALID_INPUT")
    assert failed.details["field"] == "user_id"


def test_a_key_is_never_shown():
    assert "secret" not in repr(Connection(api_key="secret"))
    with pytest.raises(ValueError, match="copy it again") as raised:
        Connection(api_key="secret\nx: y")
    assert "secret" not in str(raised.value)


async def test_health_says_whether_a_server_is_there(steward, closed_port):
    assert (await cli("health", "--address", steward.address)).stdout == "serving\n"
    done = await cli("health", "--address", closed_port.address)
    assert done.returncode == 1
    assert f"no server is listening at {closed_port.address}" in done.stderr


def certificate(folder, name):
    """Self-signed, so it is its own authority."""
    cert, key = folder / f"{name}.pem", folder / f"{name}.key"
    request = "openssl req -x509 -nodes -newkey rsa:2048 -addext subjectAltName=IP:127.0.0.1"
    files = ["-subj", f"/CN={name}", "-out", cert, "-keyout", key]
    subprocess.run([*request.split(), *files], check=True, capture_output=True)
    return {"cert_file": cert, "key_file": key}


async def test_keys_and_mutual_tls_work_and_each_missing_piece_is_named(tmp_path):
    server, caller = certificate(tmp_path, "server"), certificate(tmp_path, "caller")
    key = (await cli("keys", "create", "--role", "admin", "--data-dir", tmp_path / "data")).stdout
    security = {"require_keys": True, "tls": {**server, "client_ca_file": caller["cert_file"]}}
    async with serving(tmp_path / "data", security=security) as api:
        trust = {"ca_file": server["cert_file"]}
        with Client(api.address, api_key=key.strip(), **trust, **caller) as client:
            request = AssembleRequest(user_id="ann", input="hi")
            assert (await asyncio.to_thread(client.router.Assemble, request)).token_count

        async def command(**settings):
            named = {f"MEMORY_STEWARD_{name.upper()}": str(settings[name]) for name in settings}
            return await cli(
                "knowledge", "status", "--address", api.address, env=os.environ | named
            )

        assert "--tls or --ca-file" in (await command()).stderr
        assert "--cert-file" in (await command(**trust)).stderr
        assert "MEMORY_STEWARD_API_KEY" in (await command(**trust, **caller)).stderr
        assert (await command(api_key=key, **trust, **caller)).returncode == 0


def loaded_by(code):
    listing = f"{code}\nimport sys; print(*{{name.split('.')[0] for name in sys.modules}})"
    return set(subprocess.check_output([sys.executable, "-c", listing], text=True).split())


def test_the_package_imports_only_grpcio_and_protobuf():
    modules = ", ".join(f"memory_steward.{name}" for name in ("client", "hook", "gateway.turns"))
    more = loaded_by(f"import {modules}") - loaded_by("import grpc, google.protobuf.empty_pb2")
    assert more - sys.stdlib_module_names == {"memory_steward"}


def test_commands_that_only_call_the_server_import_nothing_heavy():
    paths = [ROOT / f"server/cli/{name}.py" for name in COMMANDS]
    remote = [path.stem for path in paths if path.exists() and "connected(" in path.read_text()]
    assert "health" in remote
    loaded = loaded_by("\n".join(f"import server.cli.{name}" for name in remote))
    assert not loaded & {"numpy", "pydantic", "sqlalchemy", "httpx", "onnxruntime"}
