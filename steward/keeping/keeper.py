"""The changes to facts that a caller asks for and waits for: admission, correction and import."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from memory.backends.sql.personal import PersonalRecords
from memory.clock import Clock
from memory.encoding import EncoderPool
from memory.errors import InputTooLarge, NotFound, NotPossible
from memory.identity import Owner
from memory.personal.facts import Fact, Statement
from memory.personal.features import features_of
from memory.query import checked_text
from memory.redaction import redact
from steward.admission.decisions import Decision
from steward.admission.judge import Judge
from steward.keeping.drafts import Draft, Drafts
from steward.keeping.queue import AdmissionQueue

MAX_FACT_CHARACTERS = 2_000

# `admit` lets this many recorded turns go first. Behind a longer queue, dates keep the order.
_MAX_CATCH_UP = 32


@dataclass(frozen=True, slots=True)
class Outcome:
    decision: Decision
    fact: Fact | None = None
    replaced: Sequence[str] = ()


@dataclass(frozen=True, slots=True)
class ImportedFact:
    id: str
    kind: str
    standing: bool
    statements: tuple[Statement, ...]
    replaced_by: str


def fact_text(text: str) -> str:
    """A fact as a caller words it, ready to be stored."""
    if len(checked_text("text", text)) > MAX_FACT_CHARACTERS:
        raise InputTooLarge(
            f"A fact has at most {MAX_FACT_CHARACTERS:,} characters: shorten it.", field="text"
        )
    return redact(text)


def no_such_fact() -> NotFound:
    return NotFound(
        "There is no fact with that id. ListFacts gives the ids; for a team's fact, name its space."
    )


class Keeper:
    def __init__(
        self,
        records: PersonalRecords,
        drafts: Drafts,
        queue: AdmissionQueue,
        judge: Judge,
        encoders: EncoderPool,
        clock: Clock,
    ) -> None:
        self._records = records
        self._drafts = drafts
        self._queue = queue
        self._judge = judge
        self._encoders = encoders
        self._clock = clock

    async def admit(self, user: Owner, space: str, text: str) -> list[Outcome]:
        occasion = self._occasion(user, space)
        epoch = (await self._records.revision(user)).epoch
        if not space:
            await self._queue.catch_up(user, _MAX_CATCH_UP)

        async def edit(draft: Draft) -> list[Outcome]:
            return [
                Outcome(decision, *draft.admit(decision, occasion))
                if decision.admitted
                else Outcome(decision)
                for decision in await self._judge.judge(text, draft.nearest)
            ]

        return await self._drafts.change(user, space, epoch, edit)

    async def correct(
        self, user: Owner, space: str, fact_id: str, text: str, standing: bool | None
    ) -> Fact:
        statement = replace(self._occasion(user, space), text=fact_text(text).strip())
        epoch = (await self._records.revision(user)).epoch
        features = features_of(await self._encoders.encode(statement.text), statement.text)

        async def edit(draft: Draft) -> Fact:
            if not (old := draft.get(fact_id)):
                raise no_such_fact()
            if old.replaced_by:
                successor = draft.get(old.replaced_by)
                if successor and successor.text == statement.text and not successor.replaced_by:
                    return successor
                raise NotPossible(f"That fact is history: correct {old.replaced_by} instead.")
            stands = old.standing if standing is None else standing
            same = draft.twin(features.signature)
            if same and same.text == statement.text:
                new = draft.restate(draft.put(replace(same, standing=stands)), statement)
            else:
                new = draft.add(statement, old.kind, stands, features)
            if new.id != old.id:
                draft.retire(old, new.id)
            return new

        return await self._drafts.change(user, space, epoch, edit)

    async def restore(
        self, user: Owner, space: str, imported: Sequence[ImportedFact], epoch: int
    ) -> int:
        """Store facts as they were exported, and return how many changed anything."""
        texts = [fact.statements[0].text for fact in imported]
        vectors = await self._encoders.encode_many(texts)
        facts = [
            Fact(f.id, f.kind, f.standing, f.statements, features_of(vector, text), f.replaced_by)
            for f, text, vector in zip(imported, texts, vectors, strict=True)
        ]
        authors = {statement.author for fact in facts for statement in fact.statements} - {""}

        async def edit(draft: Draft) -> int:
            draft.coauthors = {Owner(user.tenant, author) for author in authors}
            return sum(_restore(draft, fact) for fact in facts if not draft.get(fact.id))

        return await self._drafts.change(user, space, epoch, edit)

    def _occasion(self, user: Owner, space: str) -> Statement:
        return Statement("", self._clock(), author=user.user if space else "")


def _restore(draft: Draft, fact: Fact) -> bool:
    twin = None if fact.replaced_by else draft.twin(fact.features.signature)
    if not twin or twin.text != fact.text:
        draft.put(fact)
        return True
    merged = twin
    for statement in fact.statements:
        merged = draft.restate(merged, statement)
    for earlier in draft:
        if earlier.replaced_by == fact.id:
            draft.retire(earlier, twin.id)
    return merged != twin
