"""Hot state and dialogue state: in process, on PostgreSQL, or on Redis."""

import secrets

from memory.backends.sql.dialogues import DialogueRows
from memory.backends.sql.hot import SqlHotStore
from memory.backends.sql.properties import establish
from memory.backends.sql.slot_schemas import SchemaRows
from memory.dialogue.dialogues import Dialogues
from memory.dialogue.embedded import EmbeddedStore
from memory.dialogue.record import RecordStore
from memory.dialogue.schemas import Schemas
from memory.dialogue.shared import SharedStore
from memory.hot import HotStore, LocalHotStore
from server.servicers.sessions import SessionsServicer
from server.wiring.core import Core
from server.wiring.replicas import at_exit, claim_records, claim_redis

_SWEEP_SECONDS = 60


async def open_dialogue(core: Core) -> tuple[HotStore, Dialogues]:
    at_exit(core, core.leases.release)
    if url := core.settings.redis_url:
        hot, store = await _on_redis(core, url.get_secret_value())
    else:
        hot, store = await _on_postgres(core) if core.database.shared else _embedded(core)
        # What Redis has from an earlier run will miss this run's changes and erasures.
        await _redis_namespace(core, replace=True)
    schemas = Schemas(SchemaRows(core.database))
    dialogues = Dialogues(store, schemas, core.settings.sessions)
    core.holders.extend((hot, dialogues))
    core.servicers.append(SessionsServicer(dialogues, schemas))
    return hot, dialogues


def _embedded(core: Core) -> tuple[HotStore, RecordStore]:
    settings = core.settings.sessions
    store = EmbeddedStore(DialogueRows(core.database), settings.cache_megabytes << 20)
    core.background.spawn("survey of conversations", store.survey())
    core.background.every("saving modes", settings.snapshot_seconds, store.save_modes)
    core.stack.push_async_callback(store.save_modes)
    return LocalHotStore(core.clock, settings.hot_megabytes << 20), store


async def _on_postgres(core: Core) -> tuple[HotStore, RecordStore]:
    await claim_records(core, None)
    hot = SqlHotStore(core.database, core.clock)

    async def sweep() -> None:
        if await core.leases.acquire("sweeping hot state", 2 * _SWEEP_SECONDS):
            await hot.sweep()

    core.background.every("sweeping hot state", _SWEEP_SECONDS, sweep)
    cache_bytes = core.settings.sessions.cache_megabytes << 20
    return hot, SharedStore(DialogueRows(core.database), cache_bytes)


async def _on_redis(core: Core, url: str) -> tuple[HotStore, RecordStore]:
    from memory.backends.redis.connection import RedisConnection
    from memory.backends.redis.dialogues import DialogueHashes
    from memory.backends.redis.hot import RedisHotStore
    from memory.dialogue.fronted import FrontedStore

    settings = core.settings.sessions
    redis = await RedisConnection.open(url, settings.redis_timeout_seconds)
    core.stack.push_async_callback(redis.close)
    namespace = await _redis_namespace(core)
    await (claim_records if core.database.shared else claim_redis)(core, redis, namespace)

    hashes = DialogueHashes(redis, namespace, settings.idle_seconds)
    rows = DialogueRows(core.database)
    store = FrontedStore(hashes, rows, core.leases, settings.cache_megabytes << 20)
    core.background.every("saving snapshots", settings.snapshot_seconds, store.save_snapshots)
    at_exit(core, store.flush)
    return RedisHotStore(redis, namespace, core.clock), store


async def _redis_namespace(core: Core, *, replace: bool = False) -> str:
    """The start of every Redis key. It ties what Redis holds to these records."""
    fresh = f"memory-steward:{secrets.token_hex(4)}"
    return await establish(core.database, "redis namespace", fresh, replace=replace)
