"""`memory-steward memory`, and the files that it reads and writes."""

import io
import json

import pytest

from memory.errors import InvalidFile
from server.cli.memory_file import read_records
from tests.support.api import refused
from tests.support.memory import exported, fact_texts, facts, record, search
from tests.support.servers import cli

OLD = "The API rate limit is 100 requests a minute."
NEW = "The API rate limit is now 250 requests a minute."


async def run(api, action, *arguments, user="ann", **options):
    return await cli(
        "memory", action, "--user", user, "--address", api.address, *arguments, **options
    )


def turns_in(*rows):
    text = "\n".join(row if isinstance(row, str) else json.dumps(row) for row in rows)
    return [record.turn for _, record in read_records(io.StringIO(text), "chat.jsonl")]


async def test_a_fact_is_admitted_found_corrected_listed_and_forgotten(api):
    admitted = json.loads((await run(api, "admit", OLD, "--json")).stdout)
    assert OLD in (await run(api, "search", "rate limit")).stdout
    corrected = await run(api, "correct", admitted["fact_id"], "Unlimited.\x1b[2J")
    listed = (await run(api, "list", "--history")).stdout
    assert "replaced by" in listed and "Unlimited.\\u001b[2J" in listed
    forgotten = await run(api, "forget", "--fact", corrected.stdout.split()[0])
    assert forgotten.stdout == "Erased. Facts: 2, turns: 0.\n"


async def test_an_export_imports_to_the_same_memory_and_only_once(either, clock, tmp_path):
    await record(either, OLD, output="Line\u2028break \0 \x9b 😀")
    clock.advance(days=1, microseconds=7)
    await record(either, NEW, session_id="s2")
    await record(either, "Why? " * 2_000)
    await facts(either)
    file = tmp_path / "ann.jsonl"
    await run(either, "export", "--output", file)
    assert file.stat().st_mode & 0o077 == 0
    first, again = [(await run(either, "import", file, user="copy")).stdout for _ in range(2)]
    assert first == "Imported. Turns: 3, facts: 2, already there: 0.\n"
    assert again == "Imported. Turns: 0, facts: 0, already there: 5.\n"
    assert await exported(either, "copy") == await exported(either)
    assert await search(either, "rate limit", "copy") == await search(either, "rate limit")


async def test_chat_history_is_imported_and_admitted_with_its_dates(api):
    messages = [{"role": "user", "content": OLD}, {"role": "assistant", "content": "Noted."}]
    line = json.dumps({"occurred_at": "2026-05-03", "messages": messages})
    await run(api, "import", "-", stdin=f"\ufeff{line}\r\n\r\n")
    [fact] = await facts(api)
    assert (fact.text, fact.stated_at.ToJsonString()) == (OLD, "2026-05-03T00:00:00Z")


async def test_a_record_that_the_server_refuses_is_named_by_its_line(api):
    done = await run(api, "import", "-", stdin='{"input": "Hello"}\n\n{"fact": {"text": " "}}\n')
    assert done.returncode == 1 and "line 3: text is empty" in done.stderr
    assert await exported(api) == []


async def test_an_imported_fact_that_is_already_known_is_not_doubled(api):
    await api.Steward.Admit(user_id="ann", input=NEW)
    chain = [{"id": "a", "text": OLD, "replaced_by": "b"}, {"id": "b", "text": NEW}]
    await api.Memory.Import(user_id="ann", records=[{"fact": fact} for fact in chain])
    [fact] = await facts(api)
    await api.Memory.Forget(user_id="ann", fact_id=fact.id)
    assert await fact_texts(api, include_history=True) == []


async def test_an_imported_space_still_forgets_its_authors(api):
    await api.Steward.Admit(user_id="bob", input=OLD, space="ops")
    await api.Memory.Import(user_id="ann", space="copy", records=await exported(api, space="ops"))
    assert await fact_texts(api, space="copy") == [OLD]
    await api.Memory.Forget(user_id="bob", everything=True)
    assert await fact_texts(api, space="copy") == []
    with refused("INVALID_INPUT", "only facts"):
        await api.Memory.Import(user_id="ann", space="ops", records=[{"turn": {"input": "Hi"}}])


def test_a_conversation_becomes_turns_of_what_user_and_assistant_said():
    messages = [
        {"role": "system", "content": "Be kind."},
        {"Role": "User", "content": [{"type": "text", "text": "Hi \ud83d"}, {"type": "image_url"}]},
        {"role": "assistant", "content": None, "tool_calls": []},
        {"role": "tool", "content": "42"},
        {"role": "assistant", "content": "One."},
        {"role": "assistant", "content": "Two."},
        {"role": "user", "content": "ok"},
        {"role": "user", "content": "ok"},
    ]
    turns = turns_in({"messages": messages})
    assert [(t.input, t.output) for t in turns] == [
        ("Hi \ufffd", "One.\n\nTwo."),
        *[("ok", "")] * 2,
    ]
    assert len({turn.turn_id for turn in turns}) == 3
    assert turns == turns_in({"messages": messages})


@pytest.mark.parametrize(
    "moment", ["2026-05-03T14:00:00Z", "2026-05-03 16:00+02:00", 1777816800, 1777816800000]
)
def test_times_are_read_in_their_usual_forms(moment):
    [turn] = turns_in({"input": "Hi", "occurred_at": moment})
    assert turn.occurred_at.ToJsonString() == "2026-05-03T14:00:00Z"


@pytest.mark.parametrize(
    ("row", "cause"),
    [
        ({"input": "Hi", "occurred_at": "01/02/2026"}, "01/02/2026"),
        ({"input": "Hi", "ouput": "Hello"}, "'ouput' is not a field"),
        ({"messages": [{"role": "narrator", "content": "Hi"}]}, "narrator"),
        ({"turn": {"inptu": "Hi"}}, "inptu"),
        ({"input": ["Hi"]}, "not text"),
        ({}, "neither input nor output"),
        ("[1]", "not a JSON object"),
        pytest.param("[" * 100_000, "too deep", id="deep"),
    ],
)
def test_a_bad_line_is_named_with_its_cause(row, cause):
    with pytest.raises(InvalidFile, match=f"chat.jsonl, line 2: .*{cause}"):
        turns_in({"input": "Fine"}, row)
