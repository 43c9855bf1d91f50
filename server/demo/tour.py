"""Plays the conversation against a real server, over gRPC."""

import asyncio
import textwrap
import time
from pathlib import Path

from memory.config_file import validated
from memory_steward.client import Client
from memory_steward.v1.knowledge_pb2 import SyncRequest
from memory_steward.v1.knowledge_pb2_grpc import KnowledgeStub
from memory_steward.v1.memory_pb2 import ListFactsRequest
from memory_steward.v1.memory_pb2_grpc import MemoryStub
from memory_steward.v1.router_pb2 import AssembleRequest
from memory_steward.v1.trace_pb2 import (
    STRATEGY_AUTO,
    STRATEGY_SCATTER_GATHER,
    STRATEGY_SERIAL,
    STRATEGY_SPECULATIVE,
)
from memory_steward.v1.turns_pb2 import RecordTurnRequest
from memory_steward.v1.verdict_pb2 import MODE_ENGINEERING
from server.app import running
from server.cli import drawing
from server.settings import Settings
from server.simulation import simulated_llm, simulated_source

SAMPLES = Path(__file__).parent / "samples"

_STEWARD_SECONDS = 0.4
_SOURCE_SECONDS = 0.3
_QUESTION = "Why does Ferry move a failed job to the dead-letter queue?"
_TURNS = (
    ("monday", "We run our Ferry workers on Kubernetes. I prefer short answers."),
    ("tuesday", "Good morning! How's it going?"),
    ("tuesday", "How do I retry a failed job in Ferry 1.4?"),
    ("wednesday", "Where do we run our workers again?"),
    ("thursday", "Write a Ferry job that retries five times when it fails."),
)


class _DemoSettings(Settings):
    """Deaf to the environment, which may name the user's real stores."""

    @classmethod
    def settings_customise_sources(  # type: ignore[override]
        cls, *_: object, init_settings: object, **__: object
    ) -> tuple[object]:
        return (init_settings,)


async def play(data_dir: Path) -> None:
    base = {"data_dir": data_dir, "listen": "127.0.0.1:0", "policy_file": SAMPLES / "policy.yaml"}
    async with running(validated(_DemoSettings, base, "the demo")) as app:
        await asyncio.to_thread(_converse, app.address)

    reading = {"mode": "engineering", "intent": "lookup", "confidence": 0.9}
    incident = ["A burst of timeouts filled the dead-letter queue in March."]
    async with (
        simulated_llm(lambda _: reading, _STEWARD_SECONDS) as llm,
        simulated_source(lambda _: incident, _SOURCE_SECONDS) as source,
    ):
        slow = {
            "steward": {"backend": "llm", "llm": {"base_url": llm.url, "model": "simulated"}},
            "sources": [{"name": "wiki", "address": source.address, "safe_to_call_early": True}],
        }
        async with running(validated(_DemoSettings, base | slow, "the demo")) as app:
            await asyncio.to_thread(_race, app.address)


def _client(address: str) -> Client:
    return Client(address, api_key="", tls=False)


def _heading(text: str) -> None:
    print(f"\n{text}\n{'=' * len(text)}")


def _show(text: str) -> None:
    print(textwrap.indent(text, "    "))


def _converse(address: str) -> None:
    with _client(address) as client:
        print("Loading the docs of Ferry 2.1 and 1.4, a made-up job queue.")
        manifest = SyncRequest(manifest=str(SAMPLES / "knowledge.yaml"))
        list(KnowledgeStub(client.channel).Sync(manifest))

        _heading("1. Each turn gets a verdict, and only the memory that is eligible and relevant")
        for session, text in _TURNS:
            reply = client.router.Assemble(
                AssembleRequest(user_id="demo", session_id=session, input=text)
            )
            print(f"\n[{session}] {text}")
            _show(drawing.verdict(reply.verdict))
            for entry in reply.envelope.retrieval_context.relevance_filtered_facts:
                _show(f"+ {textwrap.shorten(entry.text, 48, placeholder='…')}  ({entry.source})")
            _show(f"{reply.token_count} tokens in {reply.trace.total_ms:.1f} ms")
            client.sessions.RecordTurn(
                RecordTurnRequest(user_id="demo", session_id=session, input=text)
            )
            while (
                MemoryStub(client.channel).ListFacts(ListFactsRequest(user_id="demo")).pending_turns
            ):
                time.sleep(0.01)

        _heading("2. The last turn's envelope")
        print(reply.envelope_json)


def _race(address: str) -> None:
    _heading("3. Three strategies against a slow Steward and a slow source")
    print(
        f"Both delays are simulated: the LLM Steward takes {_STEWARD_SECONDS * 1000:.0f} ms and "
        f"the source {_SOURCE_SECONDS * 1000:.0f} ms.\n\n> {_QUESTION}"
    )
    runs = (
        ("serial", STRATEGY_SERIAL, "a", _QUESTION),
        ("speculative", STRATEGY_SPECULATIVE, "b", _QUESTION),
        ("scatter-gather", STRATEGY_SCATTER_GATHER, "c", _QUESTION),
        ("asked again in lower case: a cache hit", STRATEGY_AUTO, "c", _QUESTION.lower()),
    )
    with _client(address) as client:
        replies = []
        for _, strategy, user, text in runs:
            # Speculation needs a conversation that already has a mode.
            opening = AssembleRequest(
                user_id=user, session_id="s", input="Hello!", mode_override=MODE_ENGINEERING
            )
            client.router.Assemble(opening)
            asked = AssembleRequest(user_id=user, session_id="s", input=text, strategy=strategy)
            replies.append(client.router.Assemble(asked))
    longest = max(reply.trace.total_ms for reply in replies)
    for (title, *_), reply in zip(runs, replies, strict=True):
        print(f"\n{title}: {reply.trace.total_ms:.0f} ms")
        _show(drawing.verdict(reply.verdict))
        _show(drawing.timeline(reply.trace, longest, shortest_ms=20))
    same = len({reply.envelope_json for reply in replies[:3]}) == 1
    print(f"\nThe three strategies gave {'the same' if same else 'DIFFERENT'} envelope bytes.")
