"""What must hold while a store is away. Each gives the seconds of its slowest `Assemble`."""

import asyncio
import secrets
import time
from contextlib import asynccontextmanager, suppress

import grpc

from tests.support.api import refused
from tests.support.dialogue import slots, update
from tests.support.qdrant import simulated_qdrant
from tests.support.servers import eventually, serving

DEADLINE_SECONDS = 3
DOCS_QUESTION = "How do I configure how often acme retries a failed request?"


async def sync_docs(api, folder):
    (folder / "docs").mkdir(parents=True, exist_ok=True)
    page = "# Retries\n\nAcme retries a failed request three times. Set `max_retries` to change it."
    (folder / "docs/retries.md").write_text(page)
    manifest = folder / "knowledge.yaml"
    manifest.write_text("- {product: acme, version: '1', status: active, source_url: docs}")
    return [reply async for reply in api.Knowledge.Sync(manifest=str(manifest))]


async def outage_of_a_store(api, outage):
    """`outage` is a Redis's or a PostgreSQL's `stopped` or `frozen`."""

    def record():
        return api.Sessions.RecordTurn(user_id="ann", session_id="trip", turn_id="1", input="Hi.")

    await update(api, slots={"city": "Oslo"})
    question, not_in_redis = "Which city am I going to?", secrets.token_hex()
    with outage():
        slowest = await _degraded(api, question)
        with refused("UNAVAILABLE"):
            await update(api, not_in_redis, slots={"city": "Rome"})
        with refused("UNAVAILABLE"):
            await record()
        with refused("UNAVAILABLE"):
            await api.Memory.Forget(user_id="bob", everything=True)
    await _recovered(api, question, "Oslo")
    await record()
    await update(api, not_in_redis, slots={"city": "Rome"})
    assert await slots(api, not_in_redis) == {"city": "Rome"}
    return slowest


async def outage_of_the_vector_store(folder, failure):
    """The store is the simulated Qdrant server, behind a socket that refuses or never answers."""
    question = DOCS_QUESTION
    with simulated_qdrant() as qdrant:
        async with (
            _relay(qdrant.server_port) as relay,
            serving(folder / "data", qdrant_url=f"http://127.0.0.1:{relay.port}") as api,
        ):
            await sync_docs(api, folder)
            await _recovered(api, question, "max_retries")
            async with getattr(relay, failure)():
                slowest = await _degraded(api, question)
                if failure == "stopped":
                    with refused("UNAVAILABLE"):
                        await sync_docs(api, folder)
            await _recovered(api, question, "max_retries")
    return slowest


def _assemble(api, question):
    turn = {"user_id": "ann", "session_id": "trip", "mode_override": "MODE_ENGINEERING"}
    return api.Router.Assemble(input=question, **turn, timeout=DEADLINE_SECONDS)


async def _degraded(api, question):
    slowest = 0
    for _ in range(2):
        start = time.perf_counter()
        reply = await _assemble(api, question)
        slowest = max(slowest, time.perf_counter() - start)
        assert reply.degraded and reply.envelope.current_objective.instruction == question
    return slowest


async def _recovered(api, question, expected):
    async def whole():
        with suppress(grpc.RpcError):
            reply = await _assemble(api, question)
            return not reply.degraded and reply.envelope_json

    assert expected in await eventually(whole)


class _Relay:
    port = 0

    def __init__(self, target):
        self._target = target
        self._thawed = asyncio.Event()
        self._thawed.set()

    async def listen(self):
        self.server = await asyncio.start_server(self._converse, "127.0.0.1", self.port)
        self.port = self.server.sockets[0].getsockname()[1]

    @asynccontextmanager
    async def stopped(self):
        self.server.close()
        yield
        await self.listen()

    @asynccontextmanager
    async def frozen(self):
        self._thawed.clear()
        try:
            yield
        finally:
            self._thawed.set()

    async def _converse(self, reader, writer):
        await self._thawed.wait()
        from_store, to_store = await asyncio.open_connection("127.0.0.1", self._target)
        await asyncio.gather(_copy(reader, to_store), _copy(from_store, writer))


async def _copy(reader, writer):
    with suppress(ConnectionError):
        while data := await reader.read(65_536):
            writer.write(data)
    writer.close()


@asynccontextmanager
async def _relay(target):
    relay = _Relay(target)
    await relay.listen()
    try:
        yield relay
    finally:
        relay.server.close()
