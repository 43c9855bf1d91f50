"""A small graph, calendars and sources for the tests and the benchmark of loading ahead."""

import asyncio
import socket
import subprocess
import sys
from contextlib import asynccontextmanager
from datetime import timedelta
from types import SimpleNamespace

from memory_steward.v1.anticipation_pb2 import FRESHNESS_FRESH
from tests.support.servers import ROOT, eventually

RECALL = "What did we decide about the database migration last week?"
BEFORE_THE_CALL = "What should I know before this call?"
ENGINEERING = "MODE_ENGINEERING"

GRAPH = b"""
people:
  - name: Dana Whitfield
    description: Chief financial officer
    aliases: [the CFO]
    addresses: [dana@example.com]
    authority: 0.9
    relationship_value: 0.8
    beliefs:
      - Wants the numbers before the story.
    relations:
      - {relation: sponsors, target: Cheyenne variance}
    activity:
      - {at: 2027-03-08, text: Asked for the fee breakdown.}
  - name: Will Okafor
    addresses: [will@example.com]
    beliefs: [Owns the ledger export.]
entities:
  - name: Cheyenne variance
    aliases: [Cheyenne]
    description: A gap of 47,000 dollars in third-quarter fees
  - name: Fee allocation
    beliefs: [Runs before reconciliation.]
"""


def about(subject):
    return [f"The source's notes on {subject}"]


def settings_of(source, by="query", **fields):
    usual = {"name": "slow", "safe_to_call_early": True, "deadline_seconds": 30}
    return {"address": source.address, "by": by, **usual, **fields}


def meeting(start, title="Cheyenne review", people=("dana@example.com",), uid="one", more=()):
    """An hour's event. `people` are addresses, or (name, address) pairs."""
    invited = [("", person) if isinstance(person, str) else person for person in people]
    return [
        "BEGIN:VEVENT",
        f"UID:{uid}",
        f"DTSTART:{start:%Y%m%dT%H%M%SZ}",
        f"DTEND:{start + timedelta(hours=1):%Y%m%dT%H%M%SZ}",
        f"SUMMARY:{title}",
        *(f"ATTENDEE{name and f';CN={name}'}:mailto:{address}" for name, address in invited),
        *more,
        "END:VEVENT",
    ]


def calendar(*events):
    lines = ["BEGIN:VCALENDAR", "VERSION:2.0", *(line for event in events for line in event)]
    return "\r\n".join([*lines, "END:VCALENDAR", ""])


async def put_trigger(api, kind, name="work", user_id="ann", **fields):
    trigger = {"name": name, "kind": f"TRIGGER_KIND_{kind.upper()}", **fields}
    return await api.Triggers.PutTrigger(user_id=user_id, trigger=trigger)


async def put_calendar(api, path, *events, **fields):
    path.write_text(calendar(*events))
    return await put_trigger(api, "calendar", location=str(path), **fields)


async def assemble(api, text, user_id="ann", **fields):
    """In a mode whose gates are open, so that no test depends on the classifier's mode."""
    return await api.Router.Assemble(
        user_id=user_id, input=text, **{"mode_override": ENGINEERING, **fields}
    )


def context(reply):
    return [entry.text for entry in reply.envelope.retrieval_context.relevance_filtered_facts]


def results(activation):
    return [
        result
        for active in activation.working_set
        for subject in active.subjects
        for result in subject.results
    ]


async def activation_when(api, ready, user_id="ann"):
    async def check():
        activation = await api.Triggers.GetActivation(user_id=user_id)
        return ready(activation) and activation

    return await eventually(check)


async def loaded(api, user_id="ann"):
    """The user's activation, once every result of the working set is fresh."""

    def fresh(activation):
        return {result.freshness for result in results(activation)} == {FRESHNESS_FRESH}

    return await activation_when(api, fresh, user_id)


@asynccontextmanager
async def reranked(data_dir, serve):
    """Yields an `Api` from `serve`, with the example source running beside it."""
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        address = f"127.0.0.1:{probe.getsockname()[1]}"
    source = settings_of(SimpleNamespace(address=address), name="reranker")
    async with serve(data_dir, sources=[source]) as api:
        command = [sys.executable, ROOT / "examples/cross_encoder_source.py", "--listen", address]
        with subprocess.Popen([*command, "--steward", api.address], stdout=subprocess.PIPE) as run:
            try:
                assert b"listening" in await asyncio.to_thread(run.stdout.readline)
                yield api
            finally:
                run.terminate()
