"""Turns and facts as API messages, and back, with the checks on what a caller sends."""

import re
from datetime import UTC, datetime

from google.protobuf.timestamp_pb2 import Timestamp

from memory.errors import InputTooLarge, InvalidInput
from memory.identity import checked_id, digest
from memory.personal.facts import Fact, Statement
from memory.personal.turns import Turn
from memory.query import checked_text
from memory_steward.v1 import admission_pb2, memory_pb2, turns_pb2
from steward.keeping.keeper import ImportedFact, fact_text
from steward.keeping.recorder import Submission

_KIND_PREFIX = "FACT_KIND_"
_MAX_STATEMENTS = 50_000
# Ids go into traces, which hold nobody's text.
_FACT_ID = re.compile(r"[\w-]{0,64}", re.ASCII)


def timestamp(moment: datetime) -> Timestamp:
    stamp = Timestamp()
    stamp.FromDatetime(moment)
    return stamp


def kind_value(kind: str) -> admission_pb2.FactKind.ValueType:
    return admission_pb2.FactKind.Value(_KIND_PREFIX + kind.upper())


def fact_message(fact: Fact, statements: int | None = 10) -> memory_pb2.Fact:
    return memory_pb2.Fact(
        text=fact.text,
        id=fact.id,
        kind=kind_value(fact.kind),
        standing=fact.standing,
        stated_at=timestamp(fact.stated_at),
        replaced_by=fact.replaced_by,
        statements=[
            memory_pb2.FactStatement(
                text=said.text,
                said_at=timestamp(said.said_at),
                session_id=said.session_id,
                turn_id=said.turn_id,
                author=said.author,
            )
            for said in fact.statements[:statements]
        ],
    )


def turn_message(turn: Turn, judged: bool) -> memory_pb2.PastTurn:
    return memory_pb2.PastTurn(
        session_id=turn.session_id,
        turn_id=turn.turn_id,
        input=turn.input,
        output=turn.output,
        occurred_at=timestamp(turn.occurred_at),
        judged=judged,
    )


def submission(
    message: turns_pb2.RecordTurnRequest | memory_pb2.PastTurn, now: datetime
) -> Submission:
    answered = checked_text("output", message.output, required=False)
    answered = "" if answered.isspace() else answered
    said = checked_text("input", message.input, required=not answered)
    dated = message.HasField("occurred_at")
    turn = Turn(
        checked_id("session_id", message.session_id),
        checked_id("turn_id", message.turn_id),
        "" if said.isspace() else said,
        answered,
        _moment("occurred_at", message.occurred_at) if dated else now,
    )
    return Submission(turn, dated, isinstance(message, memory_pb2.PastTurn) and message.judged)


def imported_fact(message: memory_pb2.Fact, author: str, now: datetime) -> ImportedFact:
    """`author` is empty outside a space. A fact needs nothing but its text."""
    if len(message.statements) > _MAX_STATEMENTS:
        raise InputTooLarge(f"A fact has at most {_MAX_STATEMENTS:,} statements.")
    if message.kind not in admission_pb2.FactKind.values():
        raise InvalidInput("kind is not a FactKind.", field="kind")
    stated_at = _moment("stated_at", message.stated_at) if message.HasField("stated_at") else now
    statements = tuple(
        Statement(
            # Whoever edits an export changes `text`, and expects that to count.
            fact_text((message.text if place == 0 else "") or said.text),
            min(_moment("said_at", said.said_at) if said.HasField("said_at") else stated_at, now),
            checked_id("session_id", said.session_id, required=False),
            checked_id("turn_id", said.turn_id, required=False),
            author and checked_id("author", said.author or author),
        )
        for place, said in enumerate(message.statements or [memory_pb2.FactStatement()])
    )
    id = message.id or digest(statements[0].text)[:20]
    if not (_FACT_ID.fullmatch(id) and _FACT_ID.fullmatch(message.replaced_by)):
        raise InvalidInput("A fact's id has at most 64 ASCII letters, digits, - and _.", field="id")
    if message.replaced_by == id:
        raise InvalidInput("replaced_by names the fact itself.", field="replaced_by")
    kind = admission_pb2.FactKind.Name(message.kind or admission_pb2.FACT_KIND_FACT)
    kind = kind.removeprefix(_KIND_PREFIX).lower()
    return ImportedFact(id, kind, message.standing, statements, message.replaced_by)


def _moment(name: str, stamp: Timestamp) -> datetime:
    try:
        return stamp.ToDatetime(UTC)
    except (ValueError, OverflowError) as error:
        raise InvalidInput(
            f"{name} is not a time in the years 1 to 9999: count in seconds.", field=name
        ) from error
