"""One user with a history, a product's docs, and turns that the server has never seen."""

import json
import random
from dataclasses import dataclass
from itertools import count
from pathlib import Path

from benchmarks import locomo
from benchmarks.harness import BadReply, rows
from tests.support.knowledge import sync_docs
from tests.support.memory import facts
from tests.support.servers import ROOT

USER = "ann"
SESSIONS = 10
TURNS = 600


def examples():
    """The Steward's own model-labelled turns, in a fixed order."""
    files = sorted((ROOT / "steward/examples/turns").glob("*.jsonl"))
    found = [row for file in files for row in rows(file)]
    random.Random(1).shuffle(found)
    return found


@dataclass(frozen=True)
class Workload:
    docs: Path
    history: list[str]
    turns: list[str]

    def many(self, number):
        """More turns of the same mix. A number at the end keeps each one new."""
        return [f"{self.turns[n % len(self.turns)]} {next(_serial)}" for n in range(number)]

    async def load(self, api):
        await sync_docs(api, self.docs, "httpx", default=True)
        for number, text in enumerate(self.history):
            await api.Sessions.RecordTurn(
                user_id=USER, session_id=f"s{number % SESSIONS}", input=text, turn_id=str(number)
            )
        for number in range(SESSIONS):
            await api.Sessions.UpdateSession(
                user_id=USER,
                session_id=f"s{number}",
                slots={f"slot_{slot}": "a short value" for slot in range(5)},
                add_constraints=["Use only the standard library."],
            )
        await api.Steward.Admit(user_id=USER, input="I prefer short answers.")
        await facts(api, USER)


_serial = count()


def workload(data: Path | None) -> Workload:
    own = examples()
    told = [row["text"] for row in own if row["intent"] == "inform"][:100]
    if data is None:
        texts = [row["text"] for row in own if row["text"] not in told]
        return Workload(ROOT / "docs", texts[:400] + told, texts[400 : 400 + TURNS])

    conversation = locomo.load(data)[0]
    chance = random.Random(1)
    turns = [row["text"] for row in rows(data / "steward/turns.jsonl")]
    turns += [row["question"] for row in rows(data / "docs/httpx/questions.jsonl")]
    turns += [question.text for question in conversation.questions[:130]]
    requests = json.loads((data / "clinc150/train.json").read_bytes())
    turns += [text for text, _ in chance.sample(requests, TURNS - len(turns))]
    chance.shuffle(turns)
    history = [turn.input for turn in conversation.turns[:400]]
    return Workload(data / "docs/httpx/0.28.1", history + told, turns)


def assembling(api, **fields):
    """One turn of one of the conversations. A degraded reply counts as an error."""

    async def call(text):
        number = next(_serial)
        reply = await api.Router.Assemble(
            user_id=USER,
            session_id=f"s{number % SESSIONS}",
            turn_id=f"t{number}",
            input=text,
            **fields,
        )
        if reply.degraded:
            raise BadReply
        return reply

    return call
