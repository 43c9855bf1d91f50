"""A conversation as it is stored: a flat hash of JSON values, and what can keep one."""

import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Protocol

import orjson
from cachetools import LRUCache

from memory.dialogue.state import DialogueState, Exchange
from memory.hot import trimmed
from memory.identity import Conversation, digest

REVISION = "revision"
MODE = "mode"
SUMMARY = "summary"
CONSTRAINTS = "constraints"
SCHEMA = "schema"
SLOT = "slot:"
TURN = "turn:"

# The fields to write. None removes one.
Change = Mapping[str, bytes | None]


def key_of(conversation: Conversation) -> str:
    return f"{conversation.owner.key}:{digest(conversation.session_id)}"


def owner_key_of(key: str) -> str:
    return key.partition(":")[0]


@dataclass(frozen=True)
class Record:
    """`sequence` rises with every change and is never reused.

    An erased conversation stays, as a record with no fields. Its sequence is what stops an older
    copy, such as a snapshot in flight, from bringing the conversation back.
    """

    sequence: int = 0
    fields: Mapping[str, bytes] = field(default_factory=dict)

    def value(self, name: str, default: Any) -> Any:
        return orjson.loads(self.fields[name]) if name in self.fields else default

    def group(self, prefix: str) -> dict[str, Any]:
        """The slots or the turns, sorted by name."""
        names = sorted(name for name in self.fields if name.startswith(prefix))
        return {name[len(prefix) :]: orjson.loads(self.fields[name]) for name in names}

    @cached_property
    def size(self) -> int:
        return sum(map(len, self.fields)) + sum(map(len, self.fields.values()))

    @cached_property
    def slots(self) -> Mapping[str, object]:
        return self.group(SLOT)

    @cached_property
    def turns(self) -> tuple[Exchange, ...]:
        # A turn is stored as [position, input, output].
        turns = sorted(self.group(TURN).items(), key=lambda turn: turn[1][0])
        return tuple(Exchange(turn_id, *turn[1:]) for turn_id, turn in turns)

    @cached_property
    def state(self) -> DialogueState:
        return DialogueState(
            self.value(REVISION, 0),
            self.value(MODE, ""),
            self.value(SUMMARY, ""),
            tuple(self.value(CONSTRAINTS, ())),
            self.slots,
            self.turns,
            *self.value(SCHEMA, ()),
        )

    def next_sequence(self) -> int:
        """Counting by ones would give a number out twice after a store lost its last writes."""
        return max(self.sequence + 1, time.time_ns() // 1000)

    def changed(self, change: Change, sequence: int) -> Record:
        fields = dict(self.fields)
        size = self.size
        for name, value in change.items():
            if name in fields:
                size -= len(name) + len(fields[name])
            if value is None:
                fields.pop(name, None)
            else:
                fields[name] = trimmed(value)
                size += len(name) + len(value)
        after = Record(sequence, fields)
        # What is already decoded is handed on, so that a change costs by its own size.
        vars(after)["size"] = size
        if "slots" in vars(self):
            vars(after)["slots"] = self._slots_after(change)
        if "turns" in vars(self) and not any(name.startswith(TURN) for name in change):
            vars(after)["turns"] = self.turns
        return after

    def _slots_after(self, change: Change) -> Mapping[str, object]:
        changed = {name[len(SLOT) :]: change[name] for name in change if name.startswith(SLOT)}
        if not changed:
            return self.slots
        slots = dict(self.slots)
        for name, value in changed.items():
            if value is None:
                slots.pop(name, None)
            else:
                slots[name] = orjson.loads(value)
        in_order = all(name in self.slots for name in changed)
        return slots if in_order else dict(sorted(slots.items()))


def record_cache(max_bytes: int) -> LRUCache[str, Record]:
    """Counts what a record takes in Python, stored and decoded."""
    return LRUCache(max_bytes, lambda record: 800 + 2 * record.size + 300 * len(record.fields))


class RecordStore(Protocol):
    """Where conversations are kept. Every call may raise `Unavailable`."""

    async def load(self, key: str) -> Record:
        """The record as it is now."""

    def last_seen(self, key: str) -> Record | None:
        """A guess at the record that costs no round trip."""

    async def swap(self, key: str, before: Record, change: Change) -> Record | None:
        """Write the change durably, or return None if the record is no longer `before`."""

    def defer_mode(self, key: str, mode: bytes) -> bool:
        """Take the mode now and save it later, if no other process could miss it."""

    async def keys(self, owner_key: str) -> Sequence[str]:
        """Every conversation of one user."""

    async def settle(self, keys: Sequence[str]) -> None:
        """Leave no older copy of these conversations in the records."""
