"""The JSON Lines that `memory import` reads: an export, or chat history."""

import json
from collections import Counter
from collections.abc import Iterator
from datetime import UTC, datetime
from functools import partial
from typing import Any, TextIO

from google.protobuf.json_format import MessageToDict, ParseDict, ParseError
from google.protobuf.timestamp_pb2 import Timestamp

from memory.dates import read_moment
from memory.errors import InputTooLarge, InvalidFile, InvalidInput
from memory.identity import checked_id, digest
from memory_steward.text import well_formed
from memory_steward.v1.memory_pb2 import MemoryRecord, PastTurn

MAX_LINE_CHARACTERS = 16_000_000
MAX_RECORDS = 1_000_000

_MAX_TEXT_BYTES = 1024 * 1024
_DEFAULT_SESSION = "imported"
_TURN_FIELDS = ("session_id", "turn_id", "input", "output", "occurred_at")
_OTHER_ROLES = ("system", "developer", "tool", "function")
# No chat is older, so a smaller number, such as 20260503, is not a count of seconds.
_EARLIEST_SECONDS = 10**8
# In seconds this would be the year 5138.
_SURELY_MILLISECONDS = 10**11


def as_line(record: MemoryRecord) -> str:
    return json.dumps(MessageToDict(record, preserving_proto_field_name=True), ensure_ascii=False)


def read_records(file: TextIO, name: str) -> list[tuple[int, MemoryRecord]]:
    """Each record with its line. The whole file is checked before any of it is sent."""
    records: list[tuple[int, MemoryRecord]] = []
    repeats: Counter[str] = Counter()
    lines = iter(partial(file.readline, MAX_LINE_CHARACTERS + 1), "")
    try:
        for number, line in enumerate(lines, 1):
            try:
                for record in _records(line):
                    if record.HasField("turn"):
                        _complete(record.turn, repeats)
                    records.append((number, record))
                if len(records) > MAX_RECORDS:
                    raise InputTooLarge(f"a file has at most {MAX_RECORDS:,} records: split it.")
            except (InvalidInput, ParseError) as error:
                cause = str(error).partition("\n")[0]
                raise InvalidFile(
                    f"{name}, line {number}: {cause} Nothing was imported."
                ) from error
    except UnicodeDecodeError as error:
        raise InvalidFile(f"{name} is not UTF-8: save it as UTF-8.") from error
    return records


def _records(line: str) -> Iterator[MemoryRecord]:
    if len(line) > MAX_LINE_CHARACTERS:
        raise InputTooLarge(f"it is longer than {MAX_LINE_CHARACTERS:,} characters.")
    if line.isspace():
        return
    try:
        row = _fields(json.loads(line), "it")
    except (ValueError, RecursionError) as error:
        cause = getattr(error, "msg", "too deep or too long a value")
        raise InvalidInput(f"it is not one JSON object on one line ({cause}).") from error
    if "turn" in row or "fact" in row:
        yield ParseDict({name: _dated(fields) for name, fields in row.items()}, MemoryRecord())
    elif "messages" in row:
        yield from (MemoryRecord(turn=turn) for turn in _conversation(row))
    elif unknown := sorted(row.keys() - set(_TURN_FIELDS)):
        raise InvalidInput(
            f"{unknown[0][:40]!r} is not a field. A line has `messages`, `turn`, `fact`, or these: "
            f"{', '.join(_TURN_FIELDS)}."
        )
    else:
        texts: dict[str, Any] = {name: _text(row.get(name), name) for name in _TURN_FIELDS[:-1]}
        yield MemoryRecord(turn=PastTurn(**texts, occurred_at=_moment(row.get("occurred_at"))))


def _dated(fields: Any) -> Any:
    """Protobuf's JSON takes one spelling of a time. Those that people type become that one."""
    if isinstance(fields, dict):
        for name in ("occurred_at", "stated_at"):
            if moment := _moment(fields.get(name)):
                fields[name] = moment.ToJsonString()
    return fields


def _conversation(row: dict[str, Any]) -> list[PastTurn]:
    """A user's message and the assistant's messages after it are one turn."""
    if not isinstance(row["messages"], list):
        raise InvalidInput("`messages` is not a list.")
    turns: list[PastTurn] = []
    for message in (_fields(each, "a message") for each in row["messages"]):
        role = _text(message.get("role"), "role").strip().lower()
        if role not in ("user", "assistant", *_OTHER_ROLES):
            raise InvalidInput(f"the role {role[:40]!r} is not user, assistant, system or tool.")
        if role in _OTHER_ROLES or not (text := _content(message.get("content"))).strip():
            continue
        if role == "user" or not turns:
            moment = message.get("occurred_at") or row.get("occurred_at")
            turns.append(PastTurn(occurred_at=_moment(moment)))
        if role == "user":
            turns[-1].input = text
        else:
            turns[-1].output += f"\n\n{text}" if turns[-1].output else text
    texts = (text for turn in turns for text in (turn.input, turn.output))
    session_id = _text(row.get("session_id"), "session_id") or digest(*texts)[:16]
    for turn in turns:
        turn.session_id = session_id
    return turns


def _complete(turn: PastTurn, repeats: Counter[str]) -> None:
    """Ids that the file leaves out follow from the text, so importing it again adds nothing."""
    turn.session_id = checked_id("session_id", turn.session_id or _DEFAULT_SESSION)
    if not (turn.input.strip() or turn.output.strip()):
        raise InvalidInput("the turn has neither input nor output.")
    if max(len(turn.input.encode()), len(turn.output.encode())) > _MAX_TEXT_BYTES:
        raise InputTooLarge("a message is larger than 1 MB.")
    if not turn.turn_id:
        content = digest(turn.session_id, turn.input, turn.output, str(turn.occurred_at.seconds))
        repeats[content] += 1
        turn.turn_id = f"{content[:16]}-{repeats[content]}"
    checked_id("turn_id", turn.turn_id)


def _fields(value: object, name: str) -> dict[str, Any]:
    if not isinstance(value, dict):
        raise InvalidInput(f"{name} is not a JSON object.")
    return {key.strip().lower(): each for key, each in value.items()}


def _content(content: object) -> str:
    if not isinstance(content, list):
        return _text(content, "content")
    parts = (part.get("text") if isinstance(part, dict) else part for part in content)
    return "\n".join(_text(part, "content") for part in parts if part)


def _text(value: object, name: str) -> str:
    if value is None or type(value) in (str, int):
        return well_formed("" if value is None else str(value))
    raise InvalidInput(f"`{name}` is not text.")


def _moment(value: object) -> Timestamp | None:
    if value is None or value == "":
        return None
    stamp = Timestamp()
    try:
        if isinstance(value, int | float) and value >= _EARLIEST_SECONDS:
            seconds = value / 1000 if value > _SURELY_MILLISECONDS else value
            stamp.FromDatetime(datetime.fromtimestamp(seconds, UTC))
        else:
            # A time with no zone is taken as UTC.
            stamp.FromDatetime(read_moment(str(value)))
        return stamp
    except (ValueError, OverflowError, OSError) as error:
        raise InvalidInput(f"the time {error}, or in seconds since 1970.") from error
