"""Facts with their history. Every change moves the owner's `facts` revision."""

from collections.abc import Mapping
from datetime import datetime
from typing import Any

import orjson
from sqlalchemy import Column, LargeBinary, Row, select

from memory.backends.sql.database import upsert
from memory.backends.sql.indexed import IndexedRows, feature_values, indexed_table
from memory.backends.sql.revisions import advance, read_revision
from memory.backends.sql.schema import Instant
from memory.personal.corpus import Changes
from memory.personal.facts import Fact, Statement
from memory.personal.features import Features

facts = indexed_table(
    "facts",
    Column("first_said_at", Instant, nullable=False, index=True),
    Column("body", LargeBinary, nullable=False),
)


class FactRows(IndexedRows):
    table = facts

    def since(self, revision: int) -> Changes[Fact]:
        changed = select(facts).where(self._mine, facts.c.revision > revision)
        found = {row.serial: _fact(row) for row in self._connection.execute(changed)}
        rows = [(serial, found[serial], found[serial].features) for serial in sorted(found)]
        return Changes(read_revision(self._connection, self._owner).facts, self.count(), rows)

    def all(self) -> dict[str, Fact]:
        return {fact.id: fact for _, fact, _ in self.since(0).rows}

    def save(self, changed: Mapping[str, Fact | None]) -> None:
        """None deletes a fact."""
        if not changed:
            return
        revision = advance(self._connection, self._owner, "facts").facts
        self._delete([id for id, fact in changed.items() if fact is None])
        if rows := [_values(fact) | {"revision": revision} for fact in changed.values() if fact]:
            statement = upsert(self._connection, facts).values(owner=self._owner.key)
            statement = statement.on_conflict_do_update(
                index_elements=["owner", "id"],
                set_={name: statement.excluded[name] for name in rows[0]},
            )
            self._connection.execute(statement, rows)


def _values(fact: Fact) -> dict[str, object]:
    statements = [(s.text, s.said_at, s.session_id, s.turn_id, s.author) for s in fact.statements]
    return {
        "id": fact.id,
        "first_said_at": min(statement.said_at for statement in fact.statements),
        "body": orjson.dumps((fact.kind, fact.standing, fact.replaced_by, statements)),
        **feature_values(fact.features),
    }


def _fact(row: Row[*tuple[Any, ...]]) -> Fact:
    kind, standing, replaced_by, said = orjson.loads(row.body)
    statements = (Statement(text, datetime.fromisoformat(at), *rest) for text, at, *rest in said)
    features = Features(row.vector, row.terms, row.signature)
    return Fact(row.id, kind, standing, tuple(statements), features, replaced_by)
