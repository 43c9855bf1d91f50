import sqlite3
from contextlib import closing

import grpc
import pytest
from google.protobuf.descriptor import FieldDescriptor
from hypothesis import example, given, settings
from hypothesis import strategies as st
from sqlalchemy import event

from tests.support.api import error_info, refused
from tests.support.assembly import assemble, docs_of, texts
from tests.support.calls import replies, requests
from tests.support.knowledge import sync_docs
from tests.support.memory import fact_texts, record
from tests.support.servers import serving, serving_process

ODD = [
    "",
    " ",
    "\0",
    "<|endoftext|>",
    '"}]}',
    "*:{a}%s\\",
    "'; --",
    "\x1b[2J\u202e",
    "東京 😀",
    "İ²ß",
]
ODD += ["9" * 5_000, "a\n" * 200, "../x", "-h", "ferry v٣.٤", "on 31 February 0000"]
# These name places that the server would then read, so they get no random text.
PLACES = ("manifest", "ref", "location", "password_file")


@pytest.fixture(scope="module")
async def world(tmp_path_factory):
    async with serving(tmp_path_factory.mktemp("data")) as api:
        await sync_docs(api, docs_of("2.1"), "barge", "2.1", default=True)
        yield api, tmp_path_factory.mktemp("empty") / "knowledge.yaml"


def text_fields(message):
    """Each (message, field) that holds text, also inside the messages that are set."""
    for field in message.DESCRIPTOR.fields:
        value = getattr(message, field.name)
        if field.type == FieldDescriptor.TYPE_STRING and field.name not in PLACES:
            yield message, field.name
        elif field.message_type and field.message_type.GetOptions().map_entry:
            if field.message_type.fields_by_name["value"].type == FieldDescriptor.TYPE_STRING:
                yield message, field.name
        elif field.message_type and field in dict(message.ListFields()):
            for inner in value if field.is_repeated else [value]:
                yield from text_fields(inner)


def put(message, name, text):
    value = getattr(message, name)
    if isinstance(value, str):
        setattr(message, name, text)
    elif hasattr(value, "append"):
        value.append(text)
    else:
        value[text] = text


def with_examples(test):
    for text in ODD:
        test = example(text)(test)
    return test


@settings(max_examples=8)
@with_examples
@given(st.text(min_size=1))
async def test_odd_text_in_any_field_of_any_rpc_is_answered_or_clearly_refused(world, text):
    api, manifest = world
    for service, method, plain in requests(manifest):
        for place, _ in enumerate(text_fields(plain)):
            request = type(plain).FromString(plain.SerializeToString())
            message, name = list(text_fields(request))[place]
            put(message, name, text)
            try:
                await replies(api, service, method, request)
            except grpc.RpcError as error:
                reason = error_info(error).reason
                assert reason not in ("", "INTERNAL", "UNAVAILABLE"), (method, name, error)


async def test_a_full_disk_gives_a_clear_error_and_loses_nothing(tmp_path):
    """SQLite's page limit fails a write exactly as a full disk does."""

    def no_room(connection, *_):
        connection.execute("PRAGMA max_page_count = 1")

    async with serving(tmp_path) as api:
        await record(api, "I live in Oslo.")
        assert await fact_texts(api) == ["I live in Oslo."]
        engine = api.app.core.database.engine
        event.listen(engine, "checkout", no_room)
        with refused("STORAGE_FULL", "free some space"):
            await record(api, "I own a boat. " + "It is long. " * 20_000)
        assert "I live in Oslo." in texts(await assemble(api, "Where do I live?"))

        event.remove(engine, "checkout", no_room)
        engine.dispose()
        await record(api, "I have a cat named Miso.")
        assert len(await fact_texts(api)) == 2
    with closing(sqlite3.connect(tmp_path / "records.sqlite")) as records:
        assert records.execute("PRAGMA integrity_check").fetchall() == [("ok",)]


async def test_sigterm_drains_admission_traces_and_modes(tmp_path):
    async with serving_process(tmp_path) as api:
        for number in range(30):
            await record(api, f"Our service number {number} listens on port {8000 + number}.")
        last = await assemble(api, "Hi", session_id="s", mode_override="MODE_FORMAL_SPEC")
    assert api.process.returncode == 0
    with closing(sqlite3.connect(tmp_path / "records.sqlite")) as records:
        assert records.execute("SELECT count(*) FROM admission_queue").fetchone() == (0,)

    async with serving(tmp_path) as api:
        assert await api.Diagnostics.Explain(request_id=last.request_id)
        assert (await assemble(api, "Yes, do it", session_id="s")).verdict.mode == last.verdict.mode
