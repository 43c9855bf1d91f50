"""Registered triggers, and when each is next read."""

from collections.abc import Mapping
from datetime import datetime

import orjson
from sqlalchemy import (
    Boolean,
    Column,
    ColumnElement,
    Connection,
    Row,
    String,
    Table,
    case,
    delete,
    literal,
    select,
    tuple_,
    update,
)

from memory.backends.sql.database import Database, upsert
from memory.backends.sql.occasions import store_occasions, trigger_usage
from memory.backends.sql.revisions import Revisions
from memory.backends.sql.schema import Instant, UserText, metadata
from memory.errors import InputTooLarge, NotFound
from memory.graph.occasions import TriggerKind
from memory.graph.triggers import Outlook, Trigger
from memory.identity import Owner, Revision

MAX_TRIGGERS = 100

triggers = Table(
    "triggers",
    metadata,
    Column("owner", String, primary_key=True),
    Column("name", String, primary_key=True),
    Column("tenant", String, nullable=False),
    Column("user_id", String, nullable=False),
    Column("kind", String, nullable=False),
    Column("definition", UserText, nullable=False),
    Column("keyed", Boolean, nullable=False),
    Column("mark", UserText, nullable=False),
    Column("read_at", Instant, nullable=False),
    Column("problems", UserText, nullable=False),
    Column("failure", UserText, nullable=False),
    Column("due_at", Instant, nullable=False, index=True),
)


def _trigger(row: Row[*tuple[object, ...]]) -> Trigger:
    defined = (row.name, TriggerKind(row.kind), row.definition, row.keyed)
    read = (row.mark, row.read_at, tuple(orjson.loads(row.problems)), row.failure)
    return Trigger(Owner(row.tenant, row.user_id), *defined, *read)


def _named(owner: Owner, name: str) -> ColumnElement[bool]:
    return (triggers.c.owner == owner.key) & (triggers.c.name == name)


def _as_it_was_read(trigger: Trigger) -> ColumnElement[bool]:
    """A trigger that was deleted, replaced or read again meanwhile takes no older result."""
    same = (triggers.c.definition == trigger.definition) & (triggers.c.mark == trigger.mark)
    return _named(trigger.owner, trigger.name) & same


def _reading(outlook: Outlook, now: datetime) -> dict[str, object]:
    problems = orjson.dumps(outlook.problems).decode()
    return {"mark": outlook.mark, "read_at": now, "problems": problems, "failure": ""}


def _store(connection: Connection, trigger: Trigger, outlook: Outlook, *, whole: bool) -> None:
    if outlook.occasions is not None:
        store_occasions(connection, trigger.owner, trigger.name, outlook.occasions, whole=whole)


class TriggerRecords:
    def __init__(self, database: Database, revisions: Revisions) -> None:
        self._database = database
        self._revisions = revisions

    async def put(
        self, trigger: Trigger, outlook: Outlook, *, epoch: int, now: datetime, due_at: datetime
    ) -> None:
        owner = trigger.owner
        values = {
            "kind": trigger.kind.value,
            "definition": trigger.definition,
            "keyed": trigger.keyed,
            "due_at": due_at,
            **_reading(outlook, now),
        }

        def work(connection: Connection, _: Revision) -> None:
            names = connection.scalars(select(triggers.c.name).filter_by(owner=owner.key))
            if len({*names, trigger.name}) > MAX_TRIGGERS:
                raise InputTooLarge(f"A user has at most {MAX_TRIGGERS} triggers. Delete one.")
            statement = upsert(connection, triggers).values(
                owner=owner.key,
                name=trigger.name,
                tenant=owner.tenant,
                user_id=owner.user,
                **values,
            )
            connection.execute(
                statement.on_conflict_do_update(index_elements=["owner", "name"], set_=values)
            )
            _store(connection, trigger, outlook, whole=True)

        await self._revisions.write(owner, work, epoch=epoch)

    async def update(self, trigger: Trigger, outlook: Outlook, now: datetime) -> None:
        statement = update(triggers).where(_as_it_was_read(trigger)).values(_reading(outlook, now))

        def work(connection: Connection, _: Revision) -> None:
            if connection.execute(statement).rowcount:
                _store(connection, trigger, outlook, whole=trigger.kind is not TriggerKind.MAIL)

        await self._revisions.write(trigger.owner, work)

    async def set_failure(self, trigger: Trigger, failure: str) -> None:
        statement = update(triggers).where(_as_it_was_read(trigger)).values(failure=failure)
        await self._database.write(lambda connection: connection.execute(statement))

    async def delete(self, owner: Owner, name: str) -> None:
        def work(connection: Connection, _: Revision) -> None:
            if not connection.execute(delete(triggers).where(_named(owner, name))).rowcount:
                raise NotFound(f"This user has no trigger named {name!r}.")
            connection.execute(delete(trigger_usage).filter_by(owner=owner.key, trigger_name=name))
            store_occasions(connection, owner, name, (), whole=True)

        await self._revisions.write(owner, work)

    async def of(self, owner: Owner) -> list[Trigger]:
        query = select(triggers).filter_by(owner=owner.key)
        rows = await self._database.peek(lambda connection: connection.execute(query).all())
        return sorted(map(_trigger, rows), key=lambda trigger: trigger.name)

    async def claim_due(
        self, now: datetime, next_due: Mapping[TriggerKind, datetime], limit: int
    ) -> list[Trigger]:
        """Each trigger that is due goes to one replica, and is due again at its kind's time."""
        due = triggers.c.due_at <= now
        keys = select(triggers.c.owner, triggers.c.name).where(due).order_by("due_at").limit(limit)
        chosen = await self._database.peek(lambda connection: connection.execute(keys).all())
        if not chosen:
            return []
        times = {kind.value: literal(at, Instant()) for kind, at in next_due.items()}
        claim = (
            update(triggers)
            .where(due, tuple_(triggers.c.owner, triggers.c.name).in_(list(map(tuple, chosen))))
            .values(due_at=case(times, value=triggers.c.kind))
            .returning(triggers)
        )
        return await self._database.write(
            lambda connection: list(map(_trigger, connection.execute(claim)))
        )
