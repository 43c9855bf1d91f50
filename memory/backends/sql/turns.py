"""Past turns, and the queue of those that admission has yet to see."""

from collections.abc import Iterator, Sequence
from datetime import datetime
from typing import Any

from sqlalchemy import (
    Boolean,
    Column,
    ColumnElement,
    Index,
    Row,
    String,
    Table,
    bindparam,
    delete,
    func,
    insert,
    select,
    update,
)

from memory.backends.sql.indexed import IndexedRows, batches, feature_values, indexed_table
from memory.backends.sql.revisions import read_revision
from memory.backends.sql.schema import Instant, Serial, UserText, metadata
from memory.personal.corpus import Changes
from memory.personal.features import Features
from memory.personal.turns import Origin, Turn

turns = indexed_table(
    "turns",
    Column("session_id", UserText, nullable=False),
    Column("turn_id", UserText, nullable=False),
    Column("occurred_at", Instant, nullable=False, index=True),
    # As an index holds them. Only a long turn has its whole text besides, last in the row so that
    # loading an index need not step over it.
    Column("input", UserText, nullable=False),
    Column("output", UserText, nullable=False),
    Column("cut", Boolean, nullable=False),
    Column("whole_input", UserText),
    Column("whole_output", UserText),
)
Index(None, turns.c.owner, turns.c.session_id, turns.c.serial)

# A row leaves in the transaction that stores its facts, so no crash loses or repeats one.
admission_queue = Table(
    "admission_queue",
    metadata,
    Column("ticket", Serial, primary_key=True),
    Column("owner", String, nullable=False),
    Column("turn", String, nullable=False),
    Column("set_aside", Boolean, nullable=False, default=False),
    Index(None, "owner", "turn"),
    Index(None, "set_aside", "owner", "ticket"),
    sqlite_autoincrement=True,
)

_TURN = turns.c["session_id", "turn_id", "input", "output", "occurred_at", "cut", "id"]
_WHOLE = select(turns.c.serial, *_TURN, turns.c.whole_input, turns.c.whole_output)
_OWNED = turns.c.owner == bindparam("key")
_GET = _WHOLE.where(_OWNED, turns.c.id == bindparam("turn"))
_SINCE = select(*turns.c["serial", "vector", "terms", "signature"], *_TURN).where(
    _OWNED, turns.c.revision > bindparam("since")
)
_INSERT = insert(turns)
_ENQUEUE = insert(admission_queue)
_queue = admission_queue.c


class TurnRows(IndexedRows):
    """Whoever changes turns moves the owner's `turns` revision, and passes it in."""

    table = turns

    def since(self, revision: int) -> Changes[Turn]:
        found = self._connection.execute(_SINCE, {"key": self._owner.key, "since": revision})
        rows = [(row[0], Turn(*row[4:]), Features(*row[1:4])) for row in found]
        rows.sort(key=lambda row: row[0])
        return Changes(read_revision(self._connection, self._owner).turns, self.count(), rows)

    def get(self, id: str) -> Turn | None:
        row = self._connection.execute(_GET, {"key": self._owner.key, "turn": id}).first()
        return _whole(row) if row else None

    def serials(self) -> list[int]:
        return sorted(self._connection.execute(select(turns.c.serial).where(self._mine)).scalars())

    def numbered(self, serials: Sequence[int]) -> list[Turn]:
        rows = self._connection.execute(_WHOLE.where(self._mine, turns.c.serial.in_(serials)))
        return [_whole(row) for row in sorted(rows, key=lambda row: row.serial)]

    def scan(self) -> Iterator[Turn]:
        for serials in batches(self.serials()):
            yield from self.numbered(serials)

    def is_last(self, turn: Turn) -> bool:
        session = select(turns.c.id).where(self._mine, turns.c.session_id == turn.session_id)
        last = self._connection.execute(session.order_by(turns.c.serial.desc()).limit(1))
        return last.scalar() == turn.id

    def in_session(self, session_id: str) -> dict[str, Origin]:
        return self._origins(turns.c.session_id == session_id)

    def before(self, moment: datetime) -> dict[str, Origin]:
        return self._origins(turns.c.occurred_at < moment)

    def add(self, turn: Turn, features: Features, revision: int) -> None:
        values = _values(turn, features, revision)
        self._connection.execute(_INSERT, {"owner": self._owner.key, **values})

    def replace(self, turn: Turn, features: Features, revision: int) -> None:
        statement = update(turns).where(self._mine, turns.c.id == turn.id)
        self._connection.execute(statement.values(_values(turn, features, revision)))

    def delete(self, ids: Sequence[str]) -> None:
        self._delete(ids)
        self.dequeue(ids)

    def clear(self) -> int:
        self._connection.execute(delete(admission_queue).where(self._queued))
        return super().clear()

    def enqueue(self, id: str) -> None:
        self._connection.execute(_ENQUEUE, {"owner": self._owner.key, "turn": id})

    def dequeue(self, ids: Sequence[str]) -> None:
        for batch in batches(ids):
            leaving = delete(admission_queue).where(self._queued, _queue.turn.in_(batch))
            self._connection.execute(leaving)

    def waiting(self, limit: int) -> list[tuple[int, str]]:
        """The first tickets, each with its turn's id."""
        first = select(_queue.ticket, _queue.turn).where(self._due).order_by(_queue.ticket)
        return [(ticket, id) for ticket, id in self._connection.execute(first.limit(limit))]

    def count_waiting(self) -> int:
        return self._connection.execute(select(func.count()).where(self._due)).scalar_one()

    def unjudged(self) -> set[str]:
        return set(self._connection.execute(select(_queue.turn).where(self._queued)).scalars())

    def redeem(self, tickets: Sequence[int]) -> bool:
        """False if one has gone: its turn was judged elsewhere, replaced or erased."""
        leaving = delete(admission_queue).where(_queue.ticket.in_(tickets))
        return self._connection.execute(leaving).rowcount == len(tickets)

    def set_aside(self, ticket: int) -> None:
        statement = update(admission_queue).where(_queue.ticket == ticket)
        self._connection.execute(statement.values(set_aside=True))

    @property
    def _queued(self) -> ColumnElement[bool]:
        return _queue.owner == self._owner.key

    @property
    def _due(self) -> ColumnElement[bool]:
        return self._queued & ~_queue.set_aside

    def _origins(self, condition: ColumnElement[bool]) -> dict[str, Origin]:
        found = select(*turns.c["id", "session_id", "turn_id"]).where(self._mine, condition)
        return {id: (session, turn) for id, session, turn in self._connection.execute(found)}


def _values(turn: Turn, features: Features, revision: int) -> dict[str, object]:
    held = turn.held()
    return {
        **{column.name: getattr(held, column.name) for column in _TURN},
        **feature_values(features),
        "revision": revision,
        "whole_input": turn.input if held.cut else None,
        "whole_output": turn.output if held.cut else None,
    }


def _whole(row: Row[*tuple[Any, ...]]) -> Turn:
    said, answered = (row.whole_input, row.whole_output) if row.cut else (row.input, row.output)
    return Turn(row.session_id, row.turn_id, said, answered, row.occurred_at, id=row.id)
