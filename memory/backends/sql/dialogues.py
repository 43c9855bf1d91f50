"""Dialogue state in the records: written field by field, or whole as a snapshot of Redis."""

from collections.abc import Callable, Mapping, Sequence

import orjson
from sqlalchemy import (
    BigInteger,
    Column,
    Connection,
    LargeBinary,
    String,
    Table,
    bindparam,
    delete,
    select,
    text,
)

from memory.backends.sql.database import Database, upsert
from memory.backends.sql.schema import metadata
from memory.dialogue.record import MODE, Change, Record, owner_key_of

# Rows of fields win over the snapshot, which the first direct write turns into rows.
dialogues = Table(
    "dialogues",
    metadata,
    Column("conversation", String, primary_key=True),
    Column("owner", String, nullable=False, index=True),
    Column("sequence", BigInteger, nullable=False),
    Column("snapshot", LargeBinary),
)

dialogue_fields = Table(
    "dialogue_fields",
    metadata,
    Column("conversation", String, primary_key=True),
    Column("name", String, primary_key=True),
    Column("value", LargeBinary, nullable=False),
)

_KEY = bindparam("conversation", type_=String)
_LOAD = (
    select(*dialogues.c["sequence", "snapshot"], *dialogue_fields.c["name", "value"])
    .outerjoin(dialogue_fields, dialogue_fields.c.conversation == dialogues.c.conversation)
    .where(dialogues.c.conversation == _KEY)
)
_CLEAR = delete(dialogue_fields).where(dialogue_fields.c.conversation == _KEY)
_REMOVE = _CLEAR.where(dialogue_fields.c.name == bindparam("name"))
# Both databases read these alike. As text they are not built and compiled again on every turn.
_SET = text(
    "INSERT INTO dialogue_fields VALUES (:conversation, :name, :value) "
    "ON CONFLICT (conversation, name) DO UPDATE SET value = excluded.value"
)
_ADVANCE = text(
    "INSERT INTO dialogues VALUES (:conversation, :owner, :next, NULL) "
    "ON CONFLICT (conversation) DO UPDATE SET sequence = excluded.sequence "
    "WHERE dialogues.sequence = :sequence RETURNING snapshot"
)


class DialogueRows:
    def __init__(self, database: Database) -> None:
        self._database = database

    async def load(self, key: str) -> Record:
        def work(connection: Connection) -> Record:
            rows = connection.execute(_LOAD, {"conversation": key}).all()
            if not rows:
                return Record()
            fields = {name: value for _, _, name, value in rows if name is not None}
            return Record(rows[0].sequence, _unpacked(rows[0].snapshot) | fields)

        return await self._database.peek(work)

    async def swap(
        self,
        key: str,
        before: int,
        after: int,
        change: Change,
        committed: Callable[[bool], None] | None = None,
    ) -> bool:
        """Write the change as sequence `after`, unless the conversation is past `before`."""

        def work(connection: Connection) -> bool:
            head = connection.execute(_ADVANCE, _head(key, before) | {"next": after}).first()
            if head is None:
                return False
            if head.snapshot is not None:
                mine = dialogues.c.conversation == key
                connection.execute(dialogues.update().where(mine).values(snapshot=None))
                kept = select(dialogue_fields.c.name).where(dialogue_fields.c.conversation == key)
                newer = set(connection.scalars(kept))
                fields = _unpacked(head.snapshot)
                _write(connection, {key: {name: fields[name] for name in fields.keys() - newer}})
            _write(connection, {key: change})
            return True

        return await self._database.write(
            work, committed=committed, durable=change.keys() != {MODE} or change[MODE] is None
        )

    async def save_modes(
        self, modes: Mapping[str, bytes], committed: Callable[[None], None]
    ) -> None:
        """For a server that is alone on its records: it leaves the sequences as they are."""

        def work(connection: Connection) -> None:
            heads = upsert(connection, dialogues).on_conflict_do_nothing()
            connection.execute(heads, [_head(key, 0) for key in modes])
            _write(connection, {key: {MODE: mode} for key, mode in modes.items()})

        await self._database.write(work, committed=committed)

    async def save_snapshots(self, records: Mapping[str, Record]) -> None:
        """Store each one, unless a newer one is there."""

        def work(connection: Connection) -> None:
            statement = upsert(connection, dialogues)
            statement = statement.on_conflict_do_update(
                index_elements=["conversation"],
                set_={name: statement.excluded[name] for name in ("sequence", "snapshot")},
                where=dialogues.c.sequence < statement.excluded.sequence,
            )
            # In the order of their keys, so that two writers cannot deadlock.
            heads = [
                _head(key, records[key].sequence) | {"snapshot": _packed(records[key].fields)}
                for key in sorted(records)
            ]
            connection.execute(statement, heads)
            packed = select(dialogues.c.conversation).where(
                dialogues.c.conversation.in_(records), dialogues.c.snapshot.is_not(None)
            )
            replaced = dialogue_fields.c.conversation.in_(packed)
            connection.execute(delete(dialogue_fields).where(replaced))

        await self._database.write(work)

    async def keys(self, owner_key: str) -> Sequence[str]:
        statement = select(dialogues.c.conversation).where(dialogues.c.owner == owner_key)
        return await self._database.peek(lambda connection: connection.scalars(statement).all())

    async def keys_after(self, key: str, limit: int) -> Sequence[str]:
        column = dialogues.c.conversation
        statement = select(column).where(column > key).order_by(column).limit(limit)
        return await self._database.peek(lambda connection: connection.scalars(statement).all())


def _head(key: str, sequence: int) -> dict[str, object]:
    return {"conversation": key, "owner": owner_key_of(key), "sequence": sequence}


def _write(connection: Connection, changes: Mapping[str, Change]) -> None:
    rows = [
        {"conversation": key, "name": name, "value": value}
        for key, change in changes.items()
        for name, value in change.items()
    ]
    if written := [row for row in rows if row["value"] is not None]:
        connection.execute(_SET, written)
    if removed := [row for row in rows if row["value"] is None]:
        connection.execute(_REMOVE, removed)


def _packed(fields: Mapping[str, bytes]) -> bytes:
    """Lines of JSON: the names, then each value. Nothing is decoded, so the GIL is soon free."""
    return b"\n".join((orjson.dumps(list(fields)), *fields.values()))


def _unpacked(snapshot: bytes | None) -> dict[str, bytes]:
    names, *values = (snapshot or b"[]").split(b"\n")
    return dict(zip(orjson.loads(names), values, strict=True))
