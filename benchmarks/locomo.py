"""Evidence recall on LoCoMo, beside BM25 alone.

One user per conversation. Each turn is recorded as the input `speaker: text`, with its `dia_id` as
`turn_id` and its session's date, and admission runs as usual. Category 5 and evidence ids that
match no turn are skipped. The score is the mean share of a question's evidence turns among the
first 20 hits of `Memory.Search`, or among the items of `Router.Assemble`'s envelope at the default
budget. It measures retrieval, and is not comparable with published answer scores.
"""

import json
from collections import Counter
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from benchmarks.harness import Figure, main
from benchmarks.peers import peers
from memory import fusion, lexical
from memory.personal.turns import Turn
from tests.support.memory import facts
from tests.support.servers import serving_process

HITS = 20
TARGET = 0.80


@dataclass(frozen=True)
class Question:
    text: str
    evidence: frozenset[str]


@dataclass(frozen=True)
class Conversation:
    user: str
    turns: list[Turn]
    questions: list[Question]


def load(data: Path) -> list[Conversation]:
    files = sorted((data / "locomo").glob("*.json"))
    return [_conversation(sample) for file in files for sample in json.loads(file.read_bytes())]


def _conversation(sample) -> Conversation:
    turns = []
    for name, said in sample["conversation"].items():
        if isinstance(said, list):
            stamp = sample["conversation"][f"{name}_date_time"]
            when = datetime.strptime(stamp, "%I:%M %p on %d %B, %Y").replace(tzinfo=UTC)
            turns += [
                Turn(name, t["dia_id"], f"{t['speaker']}: {t['text']}", "", when) for t in said
            ]
    ids = frozenset(turn.turn_id for turn in turns)
    questions = [
        Question(row["question"], ids & set(row["evidence"]))
        for row in sample["qa"]
        if row["category"] != 5 and ids & set(row["evidence"])
    ]
    return Conversation(sample["sample_id"], turns, questions)


async def evidence_recall(conversations, retrieve) -> float:
    """`await retrieve(conversation, question_text)` gives the turn ids that a system found."""
    shares = [
        len(question.evidence & set(await retrieve(conversation, question.text)))
        / len(question.evidence)
        for conversation in conversations
        for question in conversation.questions
    ]
    return float(np.mean(shares))


async def store(api, conversations) -> None:
    for conversation in conversations:
        for turn in conversation.turns:
            await api.Sessions.RecordTurn(
                user_id=conversation.user,
                session_id=turn.session_id,
                turn_id=turn.turn_id,
                input=turn.input,
                occurred_at=turn.occurred_at,
            )
    for conversation in conversations:
        await facts(api, conversation.user)


def by_search(api):
    async def retrieve(conversation, question):
        reply = await api.Memory.Search(user_id=conversation.user, query=question, limit=HITS)
        return [hit.turn_id for hit in reply.hits]

    return retrieve


def by_assemble(api, gated):
    """A fact drawn from a turn counts only if it is the whole turn.

    `gated` collects the questions for which the verdict admits no past turns.
    """

    async def retrieve(conversation, question):
        reply = await api.Router.Assemble(user_id=conversation.user, input=question)
        if not reply.verdict.eligibility.past_turns:
            gated.add(question)
        texts = {entry.text for entry in reply.envelope.retrieval_context.relevance_filtered_facts}
        return [turn.turn_id for turn in conversation.turns if turn.input in texts]

    return retrieve


def by_bm25(conversations):
    """The product's own terms and BM25, with nothing else."""
    counted = {c.user: [Counter(lexical.terms(t.input)) for t in c.turns] for c in conversations}
    sizes = {user: np.float32([c.total() for c in counts]) for user, counts in counted.items()}

    async def retrieve(conversation, question):
        lengths = sizes[conversation.user]
        scores = np.zeros_like(lengths)
        for term in dict.fromkeys(lexical.terms(question)):
            counts = np.float32([terms.get(term, 0) for terms in counted[conversation.user]])
            rarity = fusion.rarity(len(counts), np.count_nonzero(counts))
            scores += rarity * fusion.saturation(counts, lengths, lengths.mean())
        return [conversation.turns[row].turn_id for row in fusion.best(scores, HITS)]

    return retrieve


async def by_mem0(conversations):
    jobs = [([t.input for t in c.turns], [q.text for q in c.questions]) for c in conversations]
    async with peers() as ask:
        results = await ask("mem0_recall", conversations=jobs)
    found = {c.user: places for c, places in zip(conversations, results, strict=True)}

    async def retrieve(conversation, question):
        return [conversation.turns[place].turn_id for place in found[conversation.user][question]]

    return retrieve


async def measure(data):
    if data is None:
        return []
    conversations, gated = load(data), set()
    with TemporaryDirectory() as folder:
        async with serving_process(folder) as api:
            await store(api, conversations)
            searched = await evidence_recall(conversations, by_search(api))
            assembled = await evidence_recall(conversations, by_assemble(api, gated))
            admitted = [
                replace(c, questions=[q for q in c.questions if q.text not in gated])
                for c in conversations
            ]
            ungated = await evidence_recall(admitted, by_assemble(api, gated))
    counts = [sum(len(c.questions) for c in each) for each in (admitted, conversations)]
    bm25 = await evidence_recall(conversations, by_bm25(conversations))
    mem0 = await evidence_recall(conversations, await by_mem0(conversations))
    name = f"LoCoMo evidence recall@{HITS}"
    return [
        Figure(f"{name}, Memory.Search", f"{searched:.3f}", f"≥ {TARGET:.2f}", searched >= TARGET),
        Figure(f"{name}, BM25 alone", f"{bm25:.3f}"),
        Figure(f"{name}, mem0 on FAISS, with raw turns", f"{mem0:.3f}"),
        Figure("LoCoMo evidence recall inside Assemble's default budget", f"{assembled:.3f}"),
        Figure(
            "The same, for the questions whose verdict admits past turns",
            "{:.3f} ({} of {} questions)".format(ungated, *counts),
        ),
    ]


if __name__ == "__main__":
    main(measure)
