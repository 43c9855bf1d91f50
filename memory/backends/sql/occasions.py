"""Occasions: which are current, whether each has fired, and how much of its context was used."""

from collections.abc import Callable, Collection, Sequence
from datetime import datetime, timedelta

import orjson
from sqlalchemy import (
    Boolean,
    Column,
    ColumnElement,
    Connection,
    Integer,
    Row,
    String,
    Table,
    delete,
    func,
    select,
    update,
)

from memory.backends.sql.database import Database, upsert
from memory.backends.sql.revisions import Revisions, advance, revisions
from memory.backends.sql.schema import Instant, UserText, metadata
from memory.graph.occasions import Occasion, Participant, TriggerKind
from memory.graph.triggers import Firing, Usage
from memory.identity import Owner, Revision

# Of one user's messages and events, for each trigger.
MAX_EVENTS = 100
# Replicas' clocks differ, and one that is behind must not fire an ended occasion again.
_KEPT_AFTER_END = timedelta(minutes=10)

occasions = Table(
    "occasions",
    metadata,
    Column("owner", String, primary_key=True),
    Column("id", String, primary_key=True),
    Column("tenant", String, nullable=False),
    Column("user_id", String, nullable=False),
    Column("kind", String, nullable=False),
    Column("trigger_name", String, nullable=False),
    Column("activates_at", Instant, nullable=False, index=True),
    Column("starts_at", Instant, nullable=False),
    Column("ends_at", Instant, nullable=False),
    Column("body", UserText, nullable=False),
    # Null until it fires. Then the ids of the nodes that were loaded and are not yet used.
    Column("unused", String),
    Column("skipped", Boolean, nullable=False, default=False),
)

_COUNTS = ("fired", "skipped", "loaded", "used", "idle")

trigger_usage = Table(
    "trigger_usage",
    metadata,
    Column("owner", String, primary_key=True),
    Column("kind", String, primary_key=True),
    Column("trigger_name", String, primary_key=True),
    *(Column(name, Integer, nullable=False) for name in _COUNTS),
)


def _columns(occasion: Occasion) -> dict[str, object]:
    people = [(person.name, person.address) for person in occasion.people]
    return {
        "kind": occasion.kind.value,
        "trigger_name": occasion.trigger,
        "activates_at": occasion.activates_at,
        "starts_at": occasion.starts_at,
        "ends_at": occasion.ends_at,
        "body": orjson.dumps((occasion.title, occasion.agenda, people, occasion.entities)).decode(),
    }


def _occasion(row: Row[*tuple[object, ...]]) -> Occasion:
    title, agenda, people, entities = orjson.loads(row.body)
    times = (row.activates_at, row.starts_at, row.ends_at)
    named = (tuple(Participant(*person) for person in people), tuple(entities))
    return Occasion(row.id, TriggerKind(row.kind), row.trigger_name, *times, title, agenda, *named)


def read_occasions(
    connection: Connection, owner: Owner, *conditions: ColumnElement[bool], limit: int | None = None
) -> list[Occasion]:
    """Earliest first."""
    query = select(occasions).where(occasions.c.owner == owner.key, *conditions).limit(limit)
    return list(map(_occasion, connection.execute(query.order_by("activates_at", "id"))))


def store_occasions(
    connection: Connection, owner: Owner, trigger: str, given: Sequence[Occasion], *, whole: bool
) -> None:
    """If `given` is the `whole` of the trigger's occasions, they replace those that it had.

    Otherwise they are messages or events, and one that is still current stays as it is.
    """
    mine = (occasions.c.owner == owner.key, occasions.c.trigger_name == trigger)
    before = {occasion.id: occasion for occasion in read_occasions(connection, owner, mine[1])}
    after = {occasion.id: occasion for occasion in given}
    if whole:
        gone = before.keys() - after.keys()
    else:
        ended = {id for id in after.keys() & before if before[id].ends_at <= after[id].starts_at}
        merged = after | {id: occasion for id, occasion in before.items() if id not in ended}
        newest = sorted(merged.values(), key=lambda o: (o.starts_at, o.id not in before))
        after = {occasion.id: occasion for occasion in newest[-MAX_EVENTS:]}
        gone = before.keys() - after.keys() | ended
    if gone:
        connection.execute(delete(occasions).where(*mine, occasions.c.id.in_(gone)))
    identity = {"owner": owner.key, "tenant": owner.tenant, "user_id": owner.user}
    changed = [o for o in after.values() if o != before.get(o.id)]
    if changed:
        statement = upsert(connection, occasions)
        statement = statement.on_conflict_do_update(
            index_elements=["owner", "id"],
            set_={name: statement.excluded[name] for name in _columns(changed[0])},
        )
        connection.execute(statement, [{"id": o.id, **identity, **_columns(o)} for o in changed])
    if gone or changed:
        advance(connection, owner, "graph")


def _count(connection: Connection, owner: Owner, occasion: Occasion, **steps: int) -> None:
    """Add to the trigger's counts. Without a step for `idle`, that one starts again."""
    statement = upsert(connection, trigger_usage).values(
        owner=owner.key,
        kind=occasion.kind.value,
        trigger_name=occasion.trigger,
        **dict.fromkeys(_COUNTS, 0) | steps,
    )
    totals = {name: trigger_usage.c[name] + step for name, step in steps.items()}
    connection.execute(
        statement.on_conflict_do_update(
            index_elements=["owner", "kind", "trigger_name"], set_={"idle": 0, **totals}
        )
    )


def _this(owner: Owner, occasion: Occasion) -> ColumnElement[bool]:
    return (occasions.c.owner == owner.key) & (occasions.c.id == occasion.id)


class OccasionRecords:
    def __init__(self, database: Database, revisions: Revisions) -> None:
        self._database = database
        self._revisions = revisions

    async def add_event(self, owner: Owner, epoch: int, event: Occasion) -> Occasion | None:
        """If an event of that id is still current, it stays, and is returned."""
        same = (_this(owner, event), occasions.c.ends_at > event.starts_at)

        def work(connection: Connection, _: Revision) -> Occasion | None:
            if earlier := read_occasions(connection, owner, *same):
                return earlier[0]
            store_occasions(connection, owner, "", [event], whole=False)
            return None

        return await self._revisions.write(owner, work, epoch=epoch)

    async def upcoming(self, owner: Owner, now: datetime, limit: int) -> list[Occasion]:
        ahead = occasions.c.activates_at > now
        return await self._database.peek(
            lambda connection: read_occasions(connection, owner, ahead, limit=limit)
        )

    async def busy_owners(self, now: datetime) -> dict[tuple[str, str], tuple[int, ...]]:
        """The (tenant, user) of all who have a current occasion, with numbers that change when
        one more becomes current or when what it selects may have changed."""
        columns = occasions.c
        grouped = (columns.tenant, columns.user_id)
        counters = (revisions.c.graph, revisions.c.facts, revisions.c.epoch)
        query = (
            select(*grouped, *counters, func.max(columns.activates_at, type_=Integer), func.count())
            .join_from(occasions, revisions, revisions.c.owner == columns.owner)
            .where(columns.activates_at <= now, columns.ends_at > now)
            .group_by(*grouped, *counters)
        )
        return await self._database.peek(
            lambda connection: {row[:2]: row[2:] for row in connection.execute(query).all()}
        )

    async def fire(
        self, owner: Owner, occasion: Occasion, nodes: Collection[str], skips: Callable[[int], bool]
    ) -> Firing | None:
        """`skips` is given the trigger's firings since its last use. None: the occasion is gone."""
        state = select(occasions.c.unused, occasions.c.skipped).where(_this(owner, occasion))
        idle = select(trigger_usage.c.idle).filter_by(
            owner=owner.key, kind=occasion.kind.value, trigger_name=occasion.trigger
        )

        def work(connection: Connection, _: Revision) -> Firing | None:
            if not (row := connection.execute(state).first()) or row.unused is not None:
                return Firing(False, row.skipped) if row else None
            skipped = skips(connection.execute(idle).scalar() or 0)
            fired = update(occasions).values(unused=" ".join(nodes), skipped=skipped)
            connection.execute(fired.where(_this(owner, occasion)))
            loaded = 0 if skipped else len(nodes)
            _count(
                connection, owner, occasion, fired=1, idle=1, skipped=int(skipped), loaded=loaded
            )
            return Firing(True, skipped)

        # Most calls are refreshes, which need no write.
        row = await self._database.peek(lambda connection: connection.execute(state).first())
        if row and row.unused is not None:
            return Firing(False, row.skipped)
        return await self._revisions.write(owner, work)

    async def count_use(self, owner: Owner, occasion: Occasion, nodes: Collection[str]) -> bool:
        """Each node counts once an occasion. False if the occasion has not fired."""
        state = select(occasions.c.unused, occasions.c.skipped).where(_this(owner, occasion))

        def work(connection: Connection, _: Revision) -> bool:
            if not (row := connection.execute(state).first()) or row.unused is None:
                return False
            unused = set(row.unused.split())
            if used := unused.intersection(nodes):
                rest = update(occasions).values(unused=" ".join(sorted(unused - used)))
                connection.execute(rest.where(_this(owner, occasion)))
                _count(connection, owner, occasion, used=0 if row.skipped else len(used))
            return True

        return await self._revisions.write(owner, work)

    async def usage(self, owner: Owner) -> list[Usage]:
        query = select(trigger_usage).filter_by(owner=owner.key)
        rows = await self._database.peek(lambda connection: connection.execute(query).all())
        return [Usage(TriggerKind(row.kind), *row[2:]) for row in sorted(rows)]

    async def sweep(self, now: datetime) -> None:
        # The first condition lets the index on it be used.
        ended = (occasions.c.activates_at < now, occasions.c.ends_at < now - _KEPT_AFTER_END)
        one = select(occasions.c.id).where(*ended).limit(1)
        if await self._database.peek(lambda connection: connection.execute(one).first()):
            await self._database.write(
                lambda connection: connection.execute(delete(occasions).where(*ended))
            )
