"""Checks of the settings, the stores and the models. They change no data."""

import os
import shutil
from collections.abc import Awaitable, Callable, Iterator
from contextlib import AsyncExitStack, closing
from functools import partial

from memory.backends.encoder import load_encoder
from memory.backends.llm import Llm, LlmSettings
from memory.backends.sql.database import Database
from memory.backends.sql.keys import KeyRows
from memory.backends.sql.migrations import HEAD, check_version
from memory.backends.sql.properties import stored_property
from memory.backends.tokens import load_counter
from memory.errors import EncoderMismatch, NotPossible, StorageFull
from memory.policy import Policies
from router.settings import SourceSettings
from server.security.transport import server_credentials
from server.settings import Settings
from server.sources import GrpcSource
from server.wiring.core import ENCODER_PROPERTY, RECORDS_FILE, records_at, refuse_other_encoder
from server.wiring.operations import keys_required, refuse_without_keys
from server.wiring.vectors import vector_store
from steward.classification.llm_reader import LlmReader
from steward.classification.local import LocalModel
from steward.heads import models_folder

# A check says what it found, or raises a `StewardError`.
Check = Callable[[], Awaitable[str]]

_MIN_FREE_BYTES = 100_000_000
_PATIENCE_SECONDS = 3


def checks(settings: Settings) -> Iterator[tuple[str, Check]]:
    yield "policy", partial(_policy, settings)
    yield "data folder", partial(_data_folder, settings)
    yield "models", partial(_models, settings)
    yield "records", partial(_records, settings)
    yield "transport", partial(_transport, settings)
    if settings.redis_url:
        yield "Redis", partial(_redis, settings.redis_url.get_secret_value())
    if settings.qdrant_url:
        yield "Qdrant", partial(_qdrant, settings)
    if settings.steward.llm:
        yield "LLM", partial(_llm, settings.steward.llm)
    for source in settings.sources:
        yield f"source {source.name}", partial(_source, source)


async def _policy(settings: Settings) -> str:
    Policies(settings.policy_file)
    return str(settings.policy_file or "no file, so the defaults")


async def _data_folder(settings: Settings) -> str:
    folder = settings.data_dir.absolute()
    existing = next(path for path in (folder, *folder.parents) if path.exists())
    if not existing.is_dir() or not os.access(existing, os.W_OK):
        raise NotPossible(f"{existing} is not a folder that this user can write to.")
    if (free := shutil.disk_usage(existing).free) < _MIN_FREE_BYTES:
        raise StorageFull(f"The disk of {folder} has only {free / 1e6:.0f} MB free.")
    return f"{folder}, {free / 1e9:.1f} GB free"


async def _models(settings: Settings) -> str:
    encoder = load_encoder(settings.encoder)
    load_counter(settings.router.tokenizer)
    found = f"{encoder.identity}, {settings.router.tokenizer}"
    try:
        LocalModel(settings.data_dir, encoder)
    except EncoderMismatch:
        if models_folder(settings.data_dir).is_dir():
            raise
        return f"{found}; the first start will train the heads"
    return found


async def _records(settings: Settings) -> str:
    version, keys = None, []
    if settings.database_url or (settings.data_dir / RECORDS_FILE).exists():
        with closing(Database(records_at(settings))) as database:
            await database.verify()
            if version := await database.peek(check_version):
                keys = await KeyRows(database).read()
                if stored := await stored_property(database, ENCODER_PROPERTY):
                    refuse_other_encoder(stored, load_encoder(settings.encoder))
    refuse_without_keys(settings, keys)
    if version != HEAD:
        return "the next start will create or upgrade them"
    return f"schema {version}, {len(keys)} API keys"


async def _transport(settings: Settings) -> str:
    if tls := settings.security.tls:
        server_credentials(tls)
    protection = "no TLS" if not tls else "mutual TLS" if tls.client_ca_file else "TLS"
    keys = "keys required" if keys_required(settings) else "no key needed"
    return f"{settings.listen}, {protection}, {keys}"


async def _redis(url: str) -> str:
    from memory.backends.redis.connection import RedisConnection

    await (await RedisConnection.open(url, _PATIENCE_SECONDS)).close()
    return "answers"


async def _qdrant(settings: Settings) -> str:
    async with AsyncExitStack() as stack:
        return f"{len(await vector_store(settings, stack).collections())} collections"


async def _llm(settings: LlmSettings) -> str:
    llm = Llm(settings)
    try:
        await LlmReader(llm).read("Good morning!")
    finally:
        await llm.close()
    return f"{settings.model} answers in strict JSON"


async def _source(settings: SourceSettings) -> str:
    source = GrpcSource(settings)
    try:
        await source.connect(_PATIENCE_SECONDS)
    finally:
        await source.close()
    return f"{settings.address} takes connections"
