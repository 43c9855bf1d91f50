"""What every area needs: the data folder, the encoder, the records and the background."""

from collections.abc import Callable
from contextlib import AsyncExitStack
from dataclasses import dataclass, field
from pathlib import Path

from filelock import FileLock, Timeout

from memory.backends.encoder import load_encoder
from memory.backends.llm import Llm
from memory.backends.sql.database import Database, sqlite_url
from memory.backends.sql.leases import Leases
from memory.backends.sql.migrations import migrate
from memory.backends.sql.properties import establish
from memory.backends.sql.revisions import Revisions
from memory.background import Background
from memory.clock import Clock
from memory.encoding import Encoder, EncoderPool
from memory.erasure import Holder
from memory.errors import DataDirInUse, EncoderMismatch, NotPossible
from server.settings import Settings

RECORDS_FILE = "records.sqlite"
LOCK_FILE = "lock"
ENCODER_PROPERTY = "encoder"


@dataclass(frozen=True)
class Core:
    """Areas add their own clean-up to `stack`, and themselves to `servicers` and `holders`.

    At shutdown, calls end first, then `background`, then `stack` unwinds.
    """

    settings: Settings
    clock: Clock
    stack: AsyncExitStack
    encoders: EncoderPool
    database: Database
    revisions: Revisions
    leases: Leases
    llm: Llm | None
    background: Background = field(default_factory=Background)
    servicers: list[object] = field(default_factory=list)
    holders: list[Holder] = field(default_factory=list)
    # For the metrics, by name: how much work waits, and how often something has happened.
    queues: dict[str, Callable[[], float]] = field(default_factory=dict)
    events: dict[str, Callable[[], float]] = field(default_factory=dict)


def lock_data_dir(folder: Path, stack: AsyncExitStack) -> None:
    try:
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        stack.enter_context(FileLock(folder / LOCK_FILE, timeout=0))
    except Timeout as error:
        raise DataDirInUse(
            f"Another Memory Steward is using {folder}. Stop it, or give this one its own "
            "--data-dir."
        ) from error
    except OSError as error:
        raise NotPossible(
            f"Cannot use {folder} as the data folder: {error.strerror}. Choose another --data-dir."
        ) from error


def records_at(settings: Settings) -> str:
    url = settings.database_url
    return url.get_secret_value() if url else sqlite_url(settings.data_dir / RECORDS_FILE)


async def open_records(settings: Settings, stack: AsyncExitStack) -> Database:
    """Takes no lock on the data folder, so commands can use it beside a running server."""
    if not settings.database_url:
        settings.data_dir.mkdir(mode=0o700, parents=True, exist_ok=True)
    database = Database(records_at(settings))
    stack.callback(database.close)
    await migrate(database)
    return database


async def open_core(settings: Settings, clock: Clock, stack: AsyncExitStack) -> Core:
    lock_data_dir(settings.data_dir, stack)
    database = await open_records(settings, stack)

    encoders = EncoderPool(load_encoder(settings.encoder))
    stack.callback(encoders.close)

    llm = Llm(settings.steward.llm) if settings.steward.llm else None
    if llm:
        stack.push_async_callback(llm.close)

    leases = Leases(database, clock)
    return Core(settings, clock, stack, encoders, database, Revisions(database), leases, llm)


async def check_encoder(core: Core) -> None:
    encoder = core.encoders.encoder
    refuse_other_encoder(
        await establish(core.database, ENCODER_PROPERTY, encoder.identity), encoder
    )


def refuse_other_encoder(stored: str, encoder: Encoder) -> None:
    if stored != (configured := encoder.identity):
        raise EncoderMismatch(
            f"The stored vectors were made by {stored}, but the encoder is now {configured}. "
            "Change the setting back, or run `memory-steward reindex` with the new settings."
        )
