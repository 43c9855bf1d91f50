"""One message in, a decision per sentence out. Nothing is written here."""

import re
from pathlib import Path

from memory.backends.llm import Llm
from memory.encoding import EncoderPool
from memory.query import head_and_tail
from memory.redaction import redact
from steward.admission.decisions import Decision, Kind, Known, Nearest, Reason, Relation
from steward.admission.updates import relate

__all__ = ["Decision", "Judge", "Kind", "Known", "Nearest", "Reason", "Relation", "relate"]


class Judge:
    def __init__(self, encoders: EncoderPool, data_dir: Path, llm: Llm | None) -> None:
        self._encoders = encoders

    async def judge(self, text: str, known: Nearest) -> list[Decision]:
        sentences = re.split(r"(?<=[.?!])\s+|\n+", redact(head_and_tail(text, 8000)).strip())
        return [await self._decide(sentence, known) for sentence in sentences[:32]]

    async def _decide(self, sentence: str, known: Nearest) -> Decision:
        if sentence.endswith("?"):
            return Decision(sentence, Reason.QUESTION)
        if len(sentence.split()) < 3:
            return Decision(sentence, Reason.FILLER)
        [vector] = await self._encoders.encode_many([sentence])
        found = {k.id: relate(k.text, sentence, k.vector, vector) for k in known(vector, sentence)}
        same = next((key for key, r in found.items() if r is Relation.DUPLICATE), None)
        replaced = tuple(key for key, r in found.items() if r is Relation.SUPERSEDES)
        standing = "answer" in sentence.lower()
        kind = Kind.PREFERENCE if standing else Kind.FACT
        reason = Reason.DUPLICATE if same else Reason.ADMITTED
        return Decision(sentence, reason, sentence, kind, standing, vector, same, replaced)
