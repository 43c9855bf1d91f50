import asyncio
from contextlib import AsyncExitStack

import grpc
import pytest
import trustme
from grpc_reflection.v1alpha.proto_reflection_descriptor_database import (
    ProtoReflectionDescriptorDatabase,
)

from memory.backends.sql.keys import KeyRows
from memory.errors import InvalidFile, NotPossible
from server.rpc import services
from server.security.keys import Keyring, Role
from server.settings import Settings
from server.wiring.core import open_records
from tests.support.api import Api, error_info, refused
from tests.support.assembly import assemble
from tests.support.calls import replies, requests, schema
from tests.support.knowledge import entry, sync_docs, write_manifest, write_pages
from tests.support.memory import facts, files_with, record
from tests.support.servers import cli, eventually, serving

SECRET = "Zanzibar"


async def new_key(folder, tenant, role=Role.ADMIN):
    async with AsyncExitStack() as stack:
        keyring = Keyring(KeyRows(await open_records(Settings(data_dir=folder), stack)))
        return (await keyring.create(tenant, role))[0]


def reflected(address):
    with grpc.insecure_channel(address) as channel:
        names = ProtoReflectionDescriptorDatabase(channel).get_services()
    ours = [services()[name.rpartition(".")[2]] for name in names if not name.startswith("grpc.")]
    return {(service.name, method.name) for service in ours for method in service.methods}


async def furnish(api):
    for version in ("1.0", "2.0"):
        await sync_docs(
            api, {"a.md": f"# Retries\n\nFerry {version} retries in {SECRET}."}, "ferry", version
        )
    await record(api, f"I live in {SECRET}.", "t1")
    await api.Steward.Admit(user_id="ann", input=f"Our office is in {SECRET}.", space="team")
    await api.Sessions.UpdateSession(user_id="ann", session_id="s1", slots={"city": SECRET})
    await api.Sessions.RegisterSchema(domain="trip", descriptor_set=schema(SECRET))
    await api.ContextGraph.PutNodes(user_id="ann", nodes=[{"name": "Dana", "description": SECRET}])
    trigger = {"name": "close", "kind": "TRIGGER_KIND_WORKFLOW", "schedule": "0 9 * * 1"}
    await api.Triggers.PutTrigger(user_id="ann", trigger=trigger | {"entities": [SECRET]})
    [fact] = await facts(api)
    return fact.id, (await assemble(api, "Where do I live?")).request_id


async def test_every_rpc_found_by_reflection_refuses_a_missing_or_unknown_key(tmp_path):
    await new_key(tmp_path, "acme")
    async with (
        serving(tmp_path, security={"require_keys": True}) as keyless,
        Api(keyless.address, "msk_guess") as guessing,
    ):
        calls = requests(tmp_path / "knowledge.yaml")
        served = await asyncio.to_thread(reflected, keyless.address)
        assert served == {(service, method) for service, method, _ in calls}
        for call in calls:
            for caller in (keyless, guessing):
                with refused("UNAUTHENTICATED", "key"):
                    await replies(caller, *call)


async def test_no_rpc_lets_one_tenant_read_or_change_anothers_data(tmp_path, clock):
    data = tmp_path / "data"
    keys = [await new_key(data, tenant) for tenant in ("default", "default:ann")]
    manifest = write_manifest(tmp_path, entry(write_pages(tmp_path, {"a.md": SECRET}), "x"))
    async with (
        serving(data, clock, telemetry={"store_text": True}) as local,
        Api(local.address, keys[0]) as owner,
        Api(local.address, keys[1]) as other,
    ):
        calls = requests(manifest, *await furnish(local))
        reads = [call for call in calls if call[1].startswith(("List", "Get", "Exp", "Search"))]
        before = [await replies(owner, *call) for call in reads]
        assert str(before).count(SECRET) > 8
        for call in calls:
            try:
                seen = await replies(other, *call)
            except grpc.RpcError as error:
                assert error_info(error).reason in (
                    "NOT_FOUND",
                    "UNKNOWN_PRODUCT",
                    "SOURCE_REFUSED",
                )
                seen = error.details()
            assert SECRET.lower() not in str(seen).lower(), call
        assert [await replies(owner, *call) for call in reads] == before


@pytest.mark.parametrize("listen", ["0.0.0.0:0", "[::]:0"])
async def test_beyond_loopback_it_refuses_to_start_without_keys(tmp_path, listen):
    with pytest.raises(NotPossible, match="keys create"):
        async with serving(tmp_path, listen=listen):
            pass


async def test_a_key_is_made_used_listed_and_revoked_while_the_server_runs(api, tmp_path):
    folder = ("--data-dir", tmp_path / "data")
    key = (await cli("keys", "create", "--tenant", "acme", *folder)).stdout.strip()
    async with Api(api.address, key) as keyed:
        assert (await assemble(keyed, "Hello")).envelope_json
        with refused("PERMISSION_DENIED", "admin"):
            await keyed.Diagnostics.GetStats()
        assert not files_with(tmp_path, key)

        key_id, _, role, tenant = (await cli("keys", "list", *folder)).stdout.split()
        assert (role, tenant) == ("serve", "acme")
        assert (await cli("keys", "revoke", key_id, *folder)).returncode == 0

        async def turned_away():
            call = keyed.Router.Assemble(user_id="ann", input="Hello")
            return await call.code() is grpc.StatusCode.UNAUTHENTICATED

        await eventually(turned_away)


async def test_each_tenant_has_its_own_policy_and_rate_limit(tmp_path, clock):
    (policy := tmp_path / "policy.yaml").write_text("tenants: {acme: {rules: [Acme only.]}}")
    key = await new_key(tmp_path / "data", "acme")
    limits = {"tenant_calls_per_second": {"acme": 2}}
    async with (
        serving(tmp_path / "data", clock, policy_file=policy, security=limits) as api,
        Api(api.address, key) as acme,
    ):
        for _ in range(2):
            assert "Acme only." in (await assemble(acme, "Hello")).envelope_json
        with refused("RATE_LIMITED", "2 calls a second"):
            await assemble(acme, "Hello")
        assert "Acme" not in (await assemble(api, "Hello")).envelope_json
        clock.advance(seconds=1)
        assert (await assemble(acme, "Hello")).envelope_json


@pytest.fixture
def authority():
    return trustme.CA()


@pytest.fixture
def tls(tmp_path, authority):
    certificate = authority.issue_cert("127.0.0.1")
    certificate.cert_chain_pems[0].write_to_path(tmp_path / "cert.pem")
    certificate.private_key_pem.write_to_path(tmp_path / "key.pem")
    authority.cert_pem.write_to_path(tmp_path / "ca.pem")
    return {"cert_file": tmp_path / "cert.pem", "key_file": tmp_path / "key.pem"}


@pytest.mark.parametrize("mutual", [False, True])
async def test_tls_and_mutual_tls(tmp_path, authority, tls, mutual):
    async def answers(trust=None, signer=None):
        own = signer.issue_cert("gateway.test") if signer else None
        pems = (own.private_key_pem.bytes(), own.cert_chain_pems[0].bytes()) if own else ()
        credentials = trust and grpc.ssl_channel_credentials(trust.cert_pem.bytes(), *pems)
        async with Api(api.address, credentials=credentials) as caller:
            call = caller.Router.Assemble(user_id="ann", input="Hello")
            return await call.code() is grpc.StatusCode.OK

    tls |= {"client_ca_file": tmp_path / "ca.pem"} if mutual else {}
    async with serving(tmp_path / "data", security={"tls": tls}) as api:
        assert not await answers()
        assert await answers(authority, authority)
        assert await answers(authority) != mutual
        assert await answers(authority, trustme.CA()) != mutual


async def test_a_key_that_is_not_the_certificates_is_named(tmp_path, authority, tls):
    authority.issue_cert("other.test").private_key_pem.write_to_path(tls["key_file"])
    with pytest.raises(InvalidFile, match=r"security\.tls"):
        async with serving(tmp_path / "data", security={"tls": tls}):
            pass


async def test_a_flood_is_shed_starves_no_other_tenant_and_passes(tmp_path):
    key = await new_key(tmp_path, "quiet")
    async with (
        serving(tmp_path, security={"max_waiting": 8}) as noisy,
        Api(noisy.address, key) as quiet,
    ):
        await assemble(quiet, "Hello")
        text = "Why is this long question so slow to encode? " * 20
        flood = [noisy.Router.Assemble(user_id="ann", input=text) for _ in range(300)]
        for _ in range(5):
            assert (await assemble(quiet, "Hello")).envelope_json
        outcomes = await asyncio.gather(*flood, return_exceptions=True)
        errors = [outcome for outcome in outcomes if isinstance(outcome, grpc.RpcError)]
        assert 0 < len(errors) < len(outcomes)
        assert {(error.code(), error_info(error).reason) for error in errors} == {
            (grpc.StatusCode.RESOURCE_EXHAUSTED, "OVERLOADED")
        }
        assert (await assemble(noisy, "Hello")).envelope_json
