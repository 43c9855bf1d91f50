"""Slots typed by a Protobuf message: text in, checked JSON values out."""

import importlib
from collections.abc import Iterator
from typing import Any, cast

import orjson
from google.protobuf import json_format
from google.protobuf.descriptor import Descriptor, FieldDescriptor
from google.protobuf.descriptor_pb2 import FieldDescriptorProto, FileDescriptorSet
from google.protobuf.descriptor_pool import DescriptorPool
from google.protobuf.message import DecodeError, Message
from google.protobuf.message_factory import GetMessageClass

from memory.errors import InputTooLarge, InvalidInput, InvalidSlots

MAX_DESCRIPTOR_BYTES = 256 * 1024
MAX_SLOTS = 5_000
MAX_NAME_CHARACTERS = 128
MAX_NESTING = 32

_CHOICES_SHOWN = 20
_WELL_KNOWN_FILES = ("any", "duration", "empty", "field_mask", "struct", "timestamp", "wrappers")
# The types whose JSON form is a string, which callers send without quotes.
_TEXTUAL = {"string", "bytes", "enum"} | {
    f"google.protobuf.{name}"
    for name in ("Timestamp", "Duration", "FieldMask", "StringValue", "BytesValue")
}
_WIDER = {
    "int32": {"int64", "double"},
    "uint32": {"int64", "uint64", "double"},
    "float": {"double"},
}
_SAME_VALUES = {
    **{f"{coding}{bits}": f"int{bits}" for coding in ("sint", "sfixed") for bits in (32, 64)},
    **{f"fixed{bits}": f"uint{bits}" for bits in (32, 64)},
}


def slot_text(value: object) -> str:
    """A slot's value as the API gives it."""
    return value if isinstance(value, str) else slot_json(value).decode()


def slot_json(value: object) -> bytes:
    return orjson.dumps(value, option=orjson.OPT_SORT_KEYS)


class SlotType:
    """One field of the schema's message."""

    def __init__(self, field: FieldDescriptor, owner: type[Message], zero: object) -> None:
        self.name: str = field.name
        self.field = field
        self.is_list = _is_list(field)
        self.choices = field.enum_type.values_by_name if field.enum_type else {}
        self.kind = _kind(field)
        self._owner = owner
        self._zero = zero

    def __str__(self) -> str:
        kind = self.kind
        if enum := self.field.enum_type:
            shown = [enum.values[at].name for at in range(min(len(enum.values), _CHOICES_SHOWN))]
            kind = f"one of {', '.join(shown)}{', …' if len(shown) < len(enum.values) else ''}"
        return f"list of {kind}" if self.is_list else kind

    def parse(self, text: str) -> object:
        """The canonical JSON value that a caller's text stands for."""
        return self._checked(self._decoded(text, textual=not self.is_list))

    def parse_element(self, text: str) -> object:
        """Like `parse`, but of a list it takes one element."""
        value = self._decoded(text, textual=True)
        return self._checked([value])[0] if self.is_list else self._checked(value)

    def _decoded(self, text: str, *, textual: bool) -> object:
        if textual and self.kind in _TEXTUAL:
            return text
        try:
            return orjson.loads(text.lower() if self.kind == "bool" else text)
        except orjson.JSONDecodeError:
            raise self._refusal() from None

    def _checked(self, value: object) -> Any:
        if self.kind == "string" and isinstance(value, str) and not self.is_list:
            return value
        if not _well_shaped(self.field, value):
            raise self._refusal()
        message = self._owner()
        pool: Any = message.DESCRIPTOR.file.pool
        try:
            json_format.ParseDict({self.name: value}, message, False, pool, MAX_NESTING)
            written = json_format.MessageToDict(
                message, preserving_proto_field_name=True, descriptor_pool=pool
            )
        except (json_format.Error, ValueError, TypeError, OverflowError, RecursionError) as error:
            raise self._refusal(str(error) if self.field.message_type else "") from None
        return written.get(self.name, self._zero)

    def _refusal(self, cause: str = "") -> InvalidSlots:
        form = " (as JSON)" if self.is_list or self.kind in ("map", "message") else ""
        advice = f"The slot {self.name!r} takes {self}{form}, and the value given is not that."
        return InvalidSlots(f"{advice} {cause[:300]}".strip(), slot=self.name)


class SlotTypes:
    """The slots of one version of a schema."""

    def __init__(self, descriptor_set: bytes, message: str) -> None:
        described = _message_in(descriptor_set, message)
        _check_shape(described)
        owner = GetMessageClass(described)
        # Protobuf's JSON leaves out a value of 0, false or [], which a slot must keep.
        zeros = json_format.MessageToDict(
            owner(), always_print_fields_with_no_presence=True, preserving_proto_field_name=True
        )
        self.message: str = described.full_name
        self.by_name = {f.name: SlotType(f, owner, zeros.get(f.name)) for f in described.fields}

    def __getitem__(self, name: str) -> SlotType:
        if name not in self.by_name:
            raise InvalidSlots(
                f"{self.message} has no slot {name!r}. It has: {', '.join(self.by_name)}.",
                slot=name,
            )
        return self.by_name[name]


def holds_every_value(new: FieldDescriptor, old: FieldDescriptor) -> bool:
    """Whether each value, or list element, of `old` is also one of `new`."""
    pairs, seen = [(new, old)], set()
    while pairs:
        new, old = pairs.pop()
        if _kind(new) != _kind(old) and _kind(new) not in _WIDER.get(_kind(old), ()):
            return False
        if old.enum_type and new.enum_type:
            if not set(old.enum_type.values_by_name) <= set(new.enum_type.values_by_name):
                return False
        elif old.message_type and new.message_type and (new, old) not in seen:
            seen.add((new, old))
            for inner in old.message_type.fields:
                heir = new.message_type.fields_by_name.get(inner.name)
                if not heir or _is_list(heir) != _is_list(inner):
                    return False
                if _oneof(heir) not in ("", _oneof(inner)):
                    return False
                pairs.append((heir, inner))
    return True


def _kind(field: FieldDescriptor) -> str:
    if message := field.message_type:
        if message.GetOptions().map_entry:
            return "map"
        return message.full_name if message.file.package == "google.protobuf" else "message"
    name = FieldDescriptorProto.Type.Name(cast(Any, field.type)).removeprefix("TYPE_").lower()
    return _SAME_VALUES.get(name, name)


def _is_list(field: FieldDescriptor) -> bool:
    # `label` and `is_repeated` each exist in only some of the protobuf releases that we allow.
    repeated = not field.has_presence and field.default_value == []
    return repeated and _kind(field) != "map"


def _oneof(field: FieldDescriptor) -> str:
    """The name of the oneof in which it has rivals. An `optional` field is alone in its own."""
    group = field.containing_oneof
    return group.name if group and len(group.fields) > 1 else ""


def _well_shaped(field: FieldDescriptor, value: object, depth: int = 0) -> bool:
    """Rules out what Protobuf's parser lets by, such as `true` for a number or 9 for an enum."""
    values = [value]
    if field.message_type and _kind(field) == "map" and isinstance(value, dict):
        field, values = field.message_type.fields_by_name["value"], list(value.values())
    elif _is_list(field) and isinstance(value, list):
        values = value
    return depth < MAX_NESTING and all(_well_shaped_element(field, one, depth) for one in values)


def _well_shaped_element(field: FieldDescriptor, value: object, depth: int) -> bool:
    kind = _kind(field)
    if field.enum_type:
        return isinstance(value, str) and value in field.enum_type.values_by_name
    if field.message_type and kind == "message":
        if not isinstance(value, dict):
            return False
        message = field.message_type
        for name, content in value.items():
            inner = message.fields_by_name.get(name) or message.fields_by_camelcase_name.get(name)
            if inner and content is not None and not _well_shaped(inner, content, depth + 1):
                return False
    if kind in ("float", "double"):
        return type(value) in (int, float)
    return value is not None


def _message_in(descriptor_set: bytes, name: str) -> Descriptor:
    if len(descriptor_set) > MAX_DESCRIPTOR_BYTES:
        raise InputTooLarge(f"descriptor_set is larger than {MAX_DESCRIPTOR_BYTES:,} bytes.")
    pool = DescriptorPool()
    try:
        files = FileDescriptorSet.FromString(descriptor_set).file
        for serialized in _well_known_files({file.name for file in files}):
            pool.AddSerializedFile(serialized)
        for file in files:
            pool.Add(file)
        messages = pool.FindFileByName(files[-1].name).message_types_by_name.values()
    except (DecodeError, TypeError, LookupError, UnicodeError) as error:
        raise InvalidInput(
            f"descriptor_set is not a FileDescriptorSet with imports first ({error}). Make one "
            "with `protoc --include_imports -o`."
        ) from error
    if len(named := [m for m in messages if name in ("", m.name, m.full_name)]) == 1:
        return named[0]
    try:
        return pool.FindMessageTypeByName(name)
    except KeyError:
        if not (names := ", ".join(message.full_name for message in messages)):
            raise InvalidInput("The file defines no message. Define one for the slots.") from None
        raise InvalidInput(f"Name the message that holds the slots: {names}.") from None


def _well_known_files(given: set[str]) -> Iterator[bytes]:
    for name in _WELL_KNOWN_FILES:
        if f"google/protobuf/{name}.proto" not in given:
            yield importlib.import_module(f"google.protobuf.{name}_pb2").DESCRIPTOR.serialized_pb


def _check_shape(message: Descriptor) -> None:
    if message.file.package == "google.protobuf" or not message.fields:
        raise InvalidInput(f"{message.full_name} must be a message of your own, with fields.")
    if len(message.fields) > MAX_SLOTS:
        raise InputTooLarge(f"{message.full_name} has more than {MAX_SLOTS:,} fields.")
    for field in message.fields:
        if len(field.name) > MAX_NAME_CHARACTERS:
            raise InputTooLarge(f"A field's name is longer than {MAX_NAME_CHARACTERS} characters.")
        if _oneof(field):
            raise InvalidInput(
                f"The field {field.name!r} is in a oneof, but slots are set independently. Move "
                "the oneof into a message of its own."
            )
