"""Reading and changing dialogue state, the same way on every store."""

import asyncio
import random
from collections.abc import Awaitable, Callable, Collection
from contextlib import suppress
from dataclasses import replace
from functools import partial
from weakref import WeakValueDictionary

import orjson

from memory.dialogue.record import MODE, REVISION, TURN, Change, Record, RecordStore, key_of
from memory.dialogue.schemas import Schemas
from memory.dialogue.settings import SessionSettings
from memory.dialogue.state import DialogueState, Exchange
from memory.dialogue.update import Update, migration_change
from memory.erasure import Erasure
from memory.errors import InvalidInput, RevisionConflict, Unavailable
from memory.identity import Conversation
from memory.redaction import redact

CUT_MARK = " […]"

_ATTEMPTS = 40
_ERASED_AT_ONCE = 8
# A credential that straddles a cut must still be seen whole.
_REDACTION_MARGIN = 8_192

Edit = Callable[[Record], Awaitable[Change]]


class Dialogues:
    def __init__(self, store: RecordStore, schemas: Schemas, settings: SessionSettings) -> None:
        self._store = store
        self._schemas = schemas
        self._settings = settings
        self._locks: WeakValueDictionary[str, asyncio.Lock] = WeakValueDictionary()

    async def read(self, conversation: Conversation) -> DialogueState:
        """An unknown conversation has the empty state."""
        record = await self._store.load(key_of(conversation))
        return await self._migrated(conversation.owner.tenant, record.state)

    async def update(self, conversation: Conversation, update: Update) -> DialogueState:
        """All or nothing, and durable on return."""
        tenant, update = conversation.owner.tenant, update.sanitised()

        async def edit(record: Record) -> Change:
            state = await self._migrated(tenant, record.state)
            if update.expected_revision not in (None, state.revision):
                raise RevisionConflict(
                    f"The conversation is at revision {state.revision}, not "
                    f"{update.expected_revision}. Read it again.",
                    revision=state.revision,
                )
            domain = state.domain if update.domain is None else update.domain
            schema = None
            if domain and domain == state.domain:
                schema = await self._schemas.version(tenant, domain, state.schema_version)
            elif domain:
                schema = await self._schemas.latest(tenant, domain)
            if migration := migration_change(record, state):
                record = record.changed(migration, record.sequence)
            if not (change := _effective(record, update.change(record, schema))):
                return {}
            return {**migration, **change, REVISION: orjson.dumps(state.revision + 1)}

        record = await self._change(key_of(conversation), edit)
        return await self._migrated(tenant, record.state)

    async def set_mode_state(
        self, conversation: Conversation, mode_state: str, *, follows: str = ""
    ) -> None:
        """Seen by the next read. Call it after `read`: the value read then costs nothing to set.

        If the state that it `follows` from has been erased meanwhile, nothing is set. It waits for
        the records only on PostgreSQL without Redis, and there not for the disk.
        """
        key, mode = key_of(conversation), orjson.dumps(mode_state)

        async def edit(record: Record) -> Change:
            return {} if follows and MODE not in record.fields else {MODE: mode}

        if (seen := self._store.last_seen(key)) and not _effective(seen, await edit(seen)):
            return
        if not self._store.defer_mode(key, mode):
            await self._change(key, edit)

    async def add_turn(self, conversation: Conversation, exchange: Exchange) -> None:
        """Durable on return. A known turn id is replaced where it stands."""
        texts = self._shortened(exchange.input), self._shortened(exchange.output)

        async def edit(record: Record) -> Change:
            positions = {turn_id: turn[0] for turn_id, turn in record.group(TURN).items()}
            place = positions.setdefault(exchange.turn_id, max(positions.values(), default=0) + 1)
            newest_first = sorted(positions, key=positions.__getitem__, reverse=True)
            too_old = {TURN + old: None for old in newest_first[self._settings.recent_turns :]}
            return {TURN + exchange.turn_id: orjson.dumps((place, *texts)), **too_old}

        await self._change(key_of(conversation), edit)

    async def forget(self, erasure: Erasure) -> None:
        owner = erasure.owner
        # The fields to remove from each conversation. None means all.
        doomed: dict[str, Collection[str] | None] = {}
        for session_id, turn_id in erasure.turns:
            if session_id:
                key = key_of(Conversation(owner, session_id))
                doomed[key] = [*(doomed.get(key) or ()), TURN + turn_id]
        doomed |= {key_of(Conversation(owner, session)): None for session in erasure.session_ids}
        if erasure.everything:
            doomed |= dict.fromkeys(await self._store.keys(owner.key))

        async def edit(key: str, record: Record) -> Change:
            return dict.fromkeys(doomed[key] or record.fields)

        keys = list(doomed)
        for start in range(0, len(keys), _ERASED_AT_ONCE):
            batch = keys[start : start + _ERASED_AT_ONCE]
            await asyncio.gather(*(self._change(key, partial(edit, key)) for key in batch))
            await self._store.settle(batch)

    async def _migrated(self, tenant: str, state: DialogueState) -> DialogueState:
        """The state under its domain's latest schema. Only the next update stores it so."""
        if not state.domain:
            return state
        schema = await self._schemas.latest(tenant, state.domain, state.schema_version)
        if schema.version == state.schema_version:
            return state
        slots = await self._schemas.migrated(tenant, state.slots, state.schema_version, schema)
        return replace(state, slots=slots, schema_version=schema.version)

    async def _change(self, key: str, edit: Edit) -> Record:
        """Write what `edit` makes of the record, provided that nobody changed it meanwhile.

        The first try is on the record as last seen, which as a rule saves the read. The lock
        leaves only other replicas to race with.
        """
        async with self._locks.setdefault(key, asyncio.Lock()):
            if guess := self._store.last_seen(key):
                # A refusal, like "nothing to do", counts only if it comes from the true record.
                with suppress(InvalidInput, RevisionConflict):
                    change = _effective(guess, await edit(guess))
                    if change and (after := await self._store.swap(key, guess, change)):
                        return after
            for attempt in range(_ATTEMPTS):
                record = await self._store.load(key)
                if not (change := _effective(record, await edit(record))):
                    return record
                if after := await self._store.swap(key, record, change):
                    return after
                await asyncio.sleep(random.uniform(0, 0.002 * attempt))
        raise Unavailable("Too many replicas are changing this conversation at once. Try again.")

    def _shortened(self, text: str) -> str:
        limit = self._settings.turn_characters
        kept = redact(text[: limit + _REDACTION_MARGIN])
        whole = len(kept) <= limit and len(text) <= limit + _REDACTION_MARGIN
        return kept if whole else kept[:limit] + CUT_MARK


def _effective(record: Record, change: Change) -> Change:
    return {name: value for name, value in change.items() if record.fields.get(name) != value}
