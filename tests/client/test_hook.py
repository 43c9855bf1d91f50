"""`memory-steward-hook`, as the whole process that a coding agent runs."""

import asyncio
import json
import os
import subprocess
import sys

import pytest

from server.simulation import simulated_source
from tests.support.servers import eventually, serving

HOOK = (sys.executable, "-m", "memory_steward.hook")
INLINE = ("--inline", "--timeout", "60")
QUESTION = "Which database did we choose for our billing service?"


def event(prompt=QUESTION, **more):
    return json.dumps({"session_id": "s", "prompt": prompt, **more}).encode()


async def hook(address, *flags, stdin=None, **environment):
    done = await asyncio.to_thread(
        subprocess.run,
        [*HOOK, "--address", address, *flags],
        input=event() if stdin is None else stdin,
        env=os.environ | {"MEMORY_STEWARD_USER": "ann", **environment},
        capture_output=True,
        timeout=120,
    )
    assert done.returncode == 0
    return done


def context(done):
    output = json.loads(done.stdout)["hookSpecificOutput"]
    assert output["hookEventName"] == "UserPromptSubmit"
    return output["additionalContext"]


async def test_inline_context_is_the_users_own(steward):
    await steward.Steward.Admit(user_id="ann", input="Our billing service runs on PostgreSQL 16.")
    assert "PostgreSQL 16" in context(await hook(steward.address, *INLINE))
    assert (await hook(steward.address, *INLINE, "--user", "bob")).stdout == b""


async def test_context_stays_under_10000_characters_in_whole_items(steward):
    constraints = [f"Rule {number}: keep" + " " * 2000 + "it." for number in range(8)]
    await steward.Sessions.UpdateSession(user_id="cy", session_id="s", add_constraints=constraints)
    text = context(await hook(steward.address, *INLINE, "--user", "cy"))
    kept = [json.loads(line)["constraint"] for line in text.splitlines()[1:]]
    assert len(text) < 10_000
    assert kept == constraints[:4]


async def test_a_bom_and_half_an_emoji_are_read(steward):
    await steward.Steward.Admit(user_id="di", input="Our billing service runs on MySQL 8.")
    stdin = b"\xef\xbb\xbf" + event(QUESTION + " \ud83d") + b"\r\n"
    assert "MySQL" in context(await hook(steward.address, *INLINE, "--user", "di", stdin=stdin))


@pytest.mark.parametrize("flags", [(), ("--inline",)], ids=["prefetch", "inline"])
@pytest.mark.parametrize("frozen", [False, True], ids=["down", "frozen"])
async def test_it_says_nothing_to_the_model_without_a_server(closed_port, frozen, flags):
    if frozen:
        closed_port.listen()
    done = await hook(closed_port.address, *flags)
    assert done.stdout == b""
    assert (b"memory-steward-hook:" in done.stderr) == bool(flags)


@pytest.mark.parametrize(
    "flags", [["--adress", "x"], ["--user"], ["--timeout", "soon"], ["--timeout", "nan"], ["extra"]]
)
async def test_a_mistyped_flag_is_named_and_erases_no_prompt(closed_port, flags):
    done = await hook(closed_port.address, *flags)
    assert done.stdout == b""
    assert flags[0].encode() in done.stderr.splitlines()[-1]


@pytest.mark.parametrize(
    "stdin",
    [b"", b"{", b"[]", b"{}", b"\xff\xfe\xfd", event(None), b"[" * 100_000, event("x" * 9_000_000)],
    ids=range(8),
)
async def test_a_bad_event_is_reported_in_one_line(closed_port, stdin):
    done = await hook(closed_port.address, "--timeout", "60", stdin=stdin)
    assert (done.stdout, len(done.stderr.splitlines())) == (b"", 1)


def test_it_gives_up_on_input_that_never_ends(closed_port):
    command = [*HOOK, "--address", closed_port.address, "--timeout", "0.1"]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        assert process.wait(60) == 0
        assert b"gave up" in process.stderr.read()


async def test_the_agent_never_waits_for_grpc_to_load_for_a_prefetch(closed_port):
    done = await hook(closed_port.address, "--timeout", "60", PYTHONPROFILEIMPORTTIME="1")
    assert b"argparse" in done.stderr
    assert b"grpc" not in done.stderr


async def test_a_prefetch_goes_on_after_the_hook_has_exited(tmp_path):
    async with simulated_source(lambda _: ["We chose PostgreSQL."]) as source:
        sources = [{"name": "wiki", "address": source.address, "safe_to_call_early": True}]
        async with serving(tmp_path, sources=sources) as api:

            async def asked():
                return source.requests

            assert (await hook(api.address, "--timeout", "60")).stdout == b""
            (request,) = await eventually(asked)
            reply = await api.Router.Assemble(user_id="ann", session_id="s", input=QUESTION)
    assert (request.user_id, request.query) == ("ann", QUESTION)
    assert "We chose PostgreSQL." in reply.envelope_json
    assert len(source.requests) == 1
