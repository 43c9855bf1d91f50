"""Long-term memory's records: transactions on one owner's rows, and the surveys of all owners."""

from collections.abc import Callable, Collection, Sequence
from datetime import datetime
from typing import Any

from sqlalchemy import (
    Column,
    ColumnElement,
    Connection,
    Executable,
    LargeBinary,
    String,
    Table,
    delete,
    func,
    insert,
    select,
    update,
)

from memory.backends.sql.database import Database, upsert
from memory.backends.sql.facts import FactRows, facts
from memory.backends.sql.revisions import Counter, Forgotten, Revisions, advance, read_revision
from memory.backends.sql.schema import UserText, metadata
from memory.backends.sql.turns import TurnRows, admission_queue, turns
from memory.identity import Owner, Revision

# Other tables name an owner by digest. Background work needs the way back.
memory_owners = Table(
    "memory_owners",
    metadata,
    Column("owner", String, primary_key=True),
    Column("tenant", UserText, nullable=False),
    Column("name", UserText, nullable=False),
)

# The spaces in which a user has stated something, so that forgetting the user reaches them.
contributions = Table(
    "contributions",
    metadata,
    Column("author", String, primary_key=True),
    Column("space", UserText, primary_key=True),
)

# Erasures that have begun. `plan` is emptied once only the scrubbing of files is left.
erasures = Table(
    "erasures",
    metadata,
    Column("id", String, primary_key=True),
    Column("owner", String, nullable=False),
    Column("plan", LargeBinary, nullable=False),
)


class OwnRecords:
    """One owner's records, inside one transaction."""

    def __init__(self, connection: Connection, owner: Owner) -> None:
        self._connection = connection
        self._owner = owner
        self.turns = TurnRows(connection, owner)
        self.facts = FactRows(connection, owner)

    def revision(self) -> Revision:
        return read_revision(self._connection, self._owner)

    def advance(self, *counters: Counter) -> Revision:
        return advance(self._connection, self._owner, *counters)

    def register(self) -> None:
        owner = self._owner
        row = {"owner": owner.key, "tenant": owner.tenant, "name": owner.user}
        statement = upsert(self._connection, memory_owners).on_conflict_do_nothing()
        self._connection.execute(statement, row)

    def credit(self, author: Owner, epoch: int | None) -> None:
        """Note that a user writes in this space, unless they were forgotten since `epoch`."""
        if epoch not in (advance(self._connection, author).epoch, None):
            raise Forgotten("This user's memory was erased during the call. Send it again.")
        statement = upsert(self._connection, contributions).on_conflict_do_nothing()
        self._connection.execute(statement, {"author": author.key, "space": self._owner.user})

    def discredit(self, author: Owner) -> None:
        theirs = contributions.c.author == author.key, contributions.c.space == self._owner.user
        self._connection.execute(delete(contributions).where(*theirs))

    def spaces(self) -> list[str]:
        written = select(contributions.c.space).where(contributions.c.author == self._owner.key)
        return sorted(self._connection.execute(written).scalars())

    def unregister(self) -> None:
        """Unfinished erasures go too: that of the whole user covers them."""
        for table in (memory_owners, erasures):
            self._connection.execute(delete(table).where(table.c.owner == self._owner.key))

    def begin_erasure(self, id: str, plan: bytes) -> None:
        self._connection.execute(insert(erasures).values(id=id, owner=self._owner.key, plan=plan))


class PersonalRecords:
    def __init__(self, database: Database, revisions: Revisions) -> None:
        self.revision = revisions.current
        self._database = database
        self._revisions = revisions

    async def read[T](self, owner: Owner, work: Callable[[OwnRecords], T]) -> T:
        return await self._database.read(
            lambda connection: work(OwnRecords(connection, owner)), patient=True
        )

    async def write[T](
        self,
        owner: Owner,
        work: Callable[[OwnRecords, Revision], T],
        *,
        counters: Collection[Counter] = (),
        epoch: int | None = None,
        patient: bool = False,
    ) -> T:
        """As `Revisions.write`."""

        def bound(connection: Connection, revision: Revision) -> T:
            return work(OwnRecords(connection, owner), revision)

        return await self._revisions.write(
            owner, bound, counters=counters, epoch=epoch, patient=patient
        )

    async def owners(self) -> list[Owner]:
        return await self._owners()

    async def owners_waiting(self) -> list[Owner]:
        waiting = select(admission_queue.c.owner).where(~admission_queue.c.set_aside)
        return await self._owners(memory_owners.c.owner.in_(waiting))

    async def owners_with_memory_before(self, moment: datetime) -> list[Owner]:
        old_turns = select(turns.c.owner).where(turns.c.occurred_at < moment)
        old_facts = select(facts.c.owner).where(facts.c.first_said_at < moment)
        return await self._owners(memory_owners.c.owner.in_(old_turns.union(old_facts)))

    async def queue_depth(self) -> int:
        [(depth,)] = await self._rows(select(func.count()).where(~admission_queue.c.set_aside))
        return int(depth)

    async def requeue_set_aside(self) -> None:
        aside = admission_queue.c.set_aside
        await self._change(update(admission_queue).where(aside).values(set_aside=False))

    async def erasures(self) -> dict[str, bytes]:
        return dict(await self._rows(select(erasures.c.id, erasures.c.plan)))

    async def empty_erasure(self, id: str) -> None:
        await self._change(update(erasures).where(erasures.c.id == id).values(plan=b""))

    async def end_erasure(self, id: str) -> None:
        await self._change(delete(erasures).where(erasures.c.id == id))

    async def scrub(self) -> None:
        await self._database.scrub(rewrite=True)

    async def _owners(self, *conditions: ColumnElement[bool]) -> list[Owner]:
        names = select(memory_owners.c.tenant, memory_owners.c.name).where(*conditions)
        return [Owner(tenant, name) for tenant, name in await self._rows(names)]

    async def _rows(self, query: Executable) -> Sequence[Any]:
        return await self._database.peek(lambda connection: connection.execute(query).all())

    async def _change(self, statement: Executable) -> None:
        await self._database.write(lambda connection: connection.execute(statement))
