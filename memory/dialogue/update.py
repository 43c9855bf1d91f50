"""A caller's update to a conversation: its limits, and the fields that it changes."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace

import orjson

from memory.dialogue.record import CONSTRAINTS, SCHEMA, SLOT, SUMMARY, Change, Record
from memory.dialogue.schemas import Schema
from memory.dialogue.slot_types import MAX_NAME_CHARACTERS, MAX_SLOTS, slot_json, slot_text
from memory.dialogue.state import DialogueState
from memory.errors import InputTooLarge, InvalidInput, InvalidSlots
from memory.identity import checked_id
from memory.redaction import MASK, redact

MAX_VALUE_CHARACTERS = 16_384
MAX_SLOT_BYTES = 1024 * 1024
MAX_CONSTRAINTS = 64
MAX_CONSTRAINT_CHARACTERS = 2_048


@dataclass(frozen=True, slots=True)
class Update:
    """What is None or not named stays as it is."""

    slots: Mapping[str, str] = field(default_factory=dict)
    remove_slots: Sequence[str] = ()
    summary: str | None = None
    add_constraints: Sequence[str] = ()
    remove_constraints: Sequence[str] = ()
    clear_constraints: bool = False
    domain: str | None = None
    expected_revision: int | None = None

    def sanitised(self) -> Update:
        """The same update with credentials masked, provided that it is within the limits."""
        self._check_slots()
        checked_id("domain", self.domain or "", required=False)
        _at_most(len(self.summary or ""), MAX_VALUE_CHARACTERS, "characters in the summary")
        return replace(
            self,
            slots={name: _masked_value(name, text) for name, text in self.slots.items()},
            summary=self.summary and redact(self.summary),
            add_constraints=_masked_constraints(self.add_constraints),
            remove_constraints=_masked_constraints(self.remove_constraints),
        )

    def change(self, record: Record, schema: Schema | None) -> Change:
        """`schema` is that of the conversation's domain after the update."""
        state, texts = record.state, self.slots
        change: dict[str, bytes | None] = {}
        if self.domain not in (None, state.domain):
            change[SCHEMA] = orjson.dumps((schema.domain, schema.version)) if schema else None
            kept = state.slots.keys() - set(self.remove_slots)
            texts = {name: slot_text(state.slots[name]) for name in kept} | dict(texts)
        change |= {SLOT + name: None for name in self.remove_slots}
        change |= {SLOT + name: _stored(name, texts[name], schema) for name in sorted(texts)}
        _check_room(record, change)
        if self.summary is not None:
            change[SUMMARY] = orjson.dumps(self.summary) if self.summary else None
        if self.add_constraints or self.remove_constraints or self.clear_constraints:
            constraints = self._constraints(() if self.clear_constraints else state.constraints)
            change[CONSTRAINTS] = orjson.dumps(constraints) if constraints else None
        return change

    def _constraints(self, present: Iterable[str]) -> list[str]:
        kept = (text for text in present if text not in self.remove_constraints)
        constraints = list(dict.fromkeys((*kept, *self.add_constraints)))
        _at_most(len(constraints), MAX_CONSTRAINTS, "constraints in a conversation")
        return constraints

    def _check_slots(self) -> None:
        _at_most(max(len(self.slots), len(self.remove_slots)), MAX_SLOTS, "slots in an update")
        _at_most(sum(map(len, self.slots.values())), MAX_SLOT_BYTES, "bytes of slots")
        for name in (*self.slots, *self.remove_slots):
            _at_most(len(name), MAX_NAME_CHARACTERS, "characters in a slot's name")
            if not name.strip() or "\0" in name:
                raise InvalidSlots("A slot's name is empty or contains a NUL character: rename it.")
        for name, text in self.slots.items():
            _at_most(len(text), MAX_VALUE_CHARACTERS, f"characters in the slot {name!r}")
        if both := self.slots.keys() & self.remove_slots:
            raise InvalidSlots(f"The slot {min(both)!r} is both set and removed: choose one.")


def migration_change(record: Record, migrated: DialogueState) -> Change:
    """What it takes to store a record in the form in which it is already read."""
    if migrated.schema_version == record.state.schema_version:
        return {}
    return {
        SCHEMA: orjson.dumps((migrated.domain, migrated.schema_version)),
        **{SLOT + name: None for name in record.slots},
        **{SLOT + name: slot_json(value) for name, value in migrated.slots.items()},
    }


def _at_most(count: int, limit: int, what: str) -> None:
    if count > limit:
        raise InputTooLarge(f"The limit is {limit:,} {what}, and this makes {count:,}.")


def _masked_constraints(texts: Sequence[str]) -> list[str]:
    _at_most(len(texts), MAX_CONSTRAINTS, "constraints in an update")
    for text in texts:
        _at_most(len(text), MAX_CONSTRAINT_CHARACTERS, "characters in a constraint")
        if not text.strip():
            raise InvalidInput("A constraint is empty: leave it out.")
    return [redact(text) for text in texts]


def _masked_value(name: str, text: str) -> str:
    # Often only the name shows that a value is a credential.
    label = f"{name}: "
    masked = redact(label + text)
    if masked.startswith(label):
        return masked.removeprefix(label)
    raise InvalidSlots("A slot's name looks like a credential, which is never stored. Rename it.")


def _stored(name: str, text: str, schema: Schema | None) -> bytes:
    if schema is None:
        return slot_json(text)
    slot = schema.types[name]
    try:
        return slot_json(slot.parse(text))
    except InvalidSlots:
        if MASK not in text:
            raise
        raise InvalidSlots(
            f"The slot {name!r} seems to hold a credential, which is never stored, and its type "
            f"({slot}) cannot hold the mask.",
            slot=name,
        ) from None


def _check_room(record: Record, change: Change) -> None:
    """Only a conversation near a limit is counted, so a write's cost does not grow with it."""
    added = sum(len(name) + len(value) for name, value in change.items() if value)
    if added and (
        len(record.fields) + len(change) > MAX_SLOTS or record.size + added > MAX_SLOT_BYTES
    ):
        after = {**record.fields, **change}.items()
        sizes = [len(name) + len(value) for name, value in after if value and name.startswith(SLOT)]
        _at_most(len(sizes), MAX_SLOTS, "slots in a conversation")
        _at_most(sum(sizes), MAX_SLOT_BYTES, "bytes of slots")
