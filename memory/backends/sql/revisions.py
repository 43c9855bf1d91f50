"""Each user's revision: the lock that orders their writes, and the counter caches follow."""

from collections.abc import Callable, Collection
from typing import Literal

from cachetools import LRUCache
from sqlalchemy import BigInteger, Column, Connection, String, Table, bindparam, select

from memory.backends.sql.database import Database, upsert
from memory.backends.sql.schema import metadata
from memory.errors import RevisionConflict
from memory.identity import Owner, Revision

Counter = Literal["turns", "facts", "graph", "epoch"]

_COUNTERS: tuple[Counter, ...] = ("turns", "facts", "graph", "epoch")

# Keyed by a digest, because the row must outlive the user: it holds their erase epoch.
revisions = Table(
    "revisions",
    metadata,
    Column("owner", String, primary_key=True),
    *(Column(name, BigInteger, nullable=False) for name in _COUNTERS),
)

_COLUMNS = [revisions.c[name] for name in _COUNTERS]
_SELECT = select(*_COLUMNS).where(revisions.c.owner == bindparam("owner"))


class Forgotten(RevisionConflict):
    """The user called `Forget` after this work began."""


def read_revision(connection: Connection, owner: Owner) -> Revision:
    return Revision(*connection.execute(_SELECT, {"owner": owner.key}).first() or ())


def advance(connection: Connection, owner: Owner, *counters: Counter) -> Revision:
    """Add one to each counter named, and hold the user's lock until the transaction ends."""
    statement = upsert(connection, revisions)
    statement = statement.on_conflict_do_update(
        index_elements=["owner"],
        set_={name: revisions.c[name] + statement.excluded[name] for name in _COUNTERS},
    )
    steps: dict[str, int] = {name: int(name in counters) for name in _COUNTERS}
    row = connection.execute(statement.returning(*_COLUMNS), {"owner": owner.key, **steps}).one()
    return Revision(*row)


class Revisions:
    def __init__(self, database: Database) -> None:
        self._database = database
        self._known: LRUCache[str, Revision] = LRUCache(100_000)

    async def current(self, owner: Owner) -> Revision:
        """Costs no query where this process is the only writer."""
        if known := self._known.get(owner.key):
            return known
        stored = await self.stored(owner)
        # A write that committed meanwhile has left the newer value.
        return stored if self._database.shared else self._known.setdefault(owner.key, stored)

    async def stored(self, owner: Owner) -> Revision:
        """Others can read a commit a moment before `current` knows of it. This never lags them."""
        return await self._database.peek(lambda connection: read_revision(connection, owner))

    async def write[T](
        self,
        owner: Owner,
        work: Callable[[Connection, Revision], T],
        *,
        counters: Collection[Counter] = (),
        epoch: int | None = None,
        patient: bool = False,
    ) -> T:
        """Run `work` alone among this user's writes, with the revision that it will commit as.

        `work` may call `advance` for counters that it only then knows it changes. If `epoch` is
        given and has passed, nothing is written and `Forgotten` is raised.
        """

        def locked(connection: Connection) -> tuple[T, Revision]:
            revision = advance(connection, owner, *counters)
            if epoch is not None and revision.epoch - ("epoch" in counters) != epoch:
                raise Forgotten("This user's memory was erased during the call. Send it again.")
            return work(connection, revision), read_revision(connection, owner)

        def remember(outcome: tuple[T, Revision]) -> None:
            if not self._database.shared:
                self._known[owner.key] = outcome[1]

        result, _ = await self._database.write(locked, committed=remember, patient=patient)
        return result
