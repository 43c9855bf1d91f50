"""One message in, a decision per sentence out. Nothing is written here."""

import asyncio
import logging
import re
from dataclasses import replace
from itertools import chain, zip_longest
from pathlib import Path

from memory.backends.llm import Llm
from memory.encoding import EncoderPool, Vector
from memory.errors import Unavailable
from steward.admission.candidates import Candidate, candidates_in, leans_on_another, only_thing_in
from steward.admission.clauses import Statement
from steward.admission.decisions import Decision, Kind, Known, Nearest, Reason, Relation
from steward.admission.guards import may_replace
from steward.admission.llm_judge import Proposal, propose
from steward.admission.local import HEAD_NAME, KEEP_ABOVE, LocalModel
from steward.admission.screening import barred_statement, is_insisted_on, may_be_standing
from steward.admission.updates import UPDATES_HEAD, UpdateModel, compared
from steward.heads import load_head

logger = logging.getLogger(__name__)

# Each clause is another chance of a mistake, so one taken out of its sentence needs more.
_KEEP_A_CLAUSE_ABOVE = 0.7
_HOPELESS = 0.1
_NEVER_IN_DOUBT = (Reason.HYPOTHETICAL, Reason.QUOTED, Reason.SECRET, Reason.RULE_CHANGE)
_SHOWN_TO_THE_LLM = 20
_READ_ON_THE_LOOP = 1_000
_COMPARED_IN_A_MESSAGE = 4


class Judge:
    def __init__(self, encoders: EncoderPool, data_dir: Path, llm: Llm | None) -> None:
        self._encoders = encoders
        self._model = LocalModel(load_head(HEAD_NAME, data_dir, encoders.encoder))
        self.updates = UpdateModel(load_head(UPDATES_HEAD, data_dir, encoders.encoder))
        self._llm = llm

    async def judge(self, text: str, known: Nearest) -> list[Decision]:
        """`text` need not be redacted. An LLM that fails is replaced by the local model."""
        if len(text) > _READ_ON_THE_LOOP:
            candidates = await asyncio.to_thread(candidates_in, text)
        else:
            candidates = candidates_in(text)
        decisions = None
        if self._llm and any(candidate.statements for candidate in candidates):
            try:
                decisions = await self._by_llm(self._llm, candidates, known)
            except Unavailable as error:
                logger.warning("Admission falls back to the local model: %s", error)
        decisions = decisions or await self._locally(candidates, known)
        return await _reconciled(decisions, known, self.updates)

    async def _vector(self, text: str) -> Vector:
        [vector] = await self._encoders.encode_many([text])
        return vector

    async def _locally(self, candidates: list[Candidate], known: Nearest) -> list[Decision]:
        decisions: list[Decision] = []
        context = ""
        for candidate in candidates:
            readable = candidate.reason is not Reason.UNKNOWN_LANGUAGE
            outcomes = [
                await self._decide(statement, context, known)
                for statement in (candidate.statements if readable else ())
            ] or [Decision(candidate.sentence, candidate.reason)]
            kept = [decision for decision in outcomes if decision.admitted]
            if not kept and candidate.reason is not Reason.FILLER:
                outcomes = [Decision(candidate.sentence, candidate.reason)]
            decisions += kept or outcomes[:1]
            if candidate.barred or outcomes[0].reason in (Reason.SECRET, Reason.QUOTED):
                context = ""
            elif not leans_on_another(candidate.sentence):
                context = _context(candidate.sentence, kept)
        return decisions

    async def _decide(self, statement: Statement, context: str, known: Nearest) -> Decision:
        """Keeps the whole statement if it can, less any worthless clause at either end."""

        async def weigh(first: int, last: int) -> tuple[Decision, float | None]:
            text = statement.between(first, last)
            return await self._weigh(statement.sentence, text, context, known)

        last = len(statement.clauses) - 1
        whole, worth = await weigh(0, last)
        unmeant = whole.reason is Reason.JOKE or (worth is None and whole.reason in _NEVER_IN_DOUBT)
        # No part of a supposition, a quotation or a joke is meant.
        if not last or unmeant:
            return whole
        clauses = [await weigh(number, number) for number in range(last + 1)]
        needed = _HOPELESS if whole.admitted else _KEEP_A_CLAUSE_ABOVE
        good = [number for number, (_, own) in enumerate(clauses) if (own or 0) > needed]
        if not good or (whole.admitted and (good[0], good[-1]) == (0, last)):
            return whole
        if whole.vector is not None and self._changes(whole.fact, whole.vector, known):
            return whole
        part, _ = await weigh(good[0], good[-1])
        return next((d for d in (part, whole, clauses[good[0]][0]) if d.admitted), whole)

    async def _weigh(
        self, sentence: str, text: str, context: str, known: Nearest
    ) -> tuple[Decision, float | None]:
        """The decision, and how likely it is worth keeping, unless a rule has decided."""
        if reason := barred_statement(text):
            return Decision(sentence, reason), None
        if leans_on_another(text):
            context = _context(sentence[: sentence.find(text)], []) or context
            if not context:
                return Decision(sentence, Reason.NOT_A_FACT), None
            # The sentence before must not lend its worth to "It's great!".
            alone = self._model.opinion(text, await self._vector(text))
            if alone.worth_keeping < _HOPELESS:
                return Decision(sentence, alone.objection), alone.worth_keeping
            text = f"{context} {text}"
        vector = await self._vector(text)
        opinion = self._model.opinion(text, vector)
        worth = opinion.worth_keeping
        # The user's "remember that" settles a doubt, and so does changing a known fact.
        doubtful = worth > _HOPELESS and opinion.objection not in _NEVER_IN_DOUBT
        if worth > KEEP_ABOVE or (
            doubtful and (is_insisted_on(sentence) or self._changes(text, vector, known))
        ):
            return _admitted(sentence, text, opinion.kind, opinion.standing, vector), worth
        return Decision(sentence, opinion.objection), worth

    def _changes(self, text: str, vector: Vector, known: Nearest) -> bool:
        relations = (self.updates.relate(fact, text, vector) for fact in known(vector, text))
        return Relation.SUPERSEDES in relations

    async def _by_llm(
        self, llm: Llm, candidates: list[Candidate], known: Nearest
    ) -> list[Decision]:
        stated = [candidate.sentence for candidate in candidates if candidate.statements]
        nearest = [known(await self._vector(sentence), sentence) for sentence in stated]
        in_turn = {fact.id: fact for fact in chain(*zip_longest(*nearest)) if fact}
        shown = list(in_turn.values())[:_SHOWN_TO_THE_LLM]
        proposals = await propose(llm, [c.sentence for c in candidates if not c.barred], shown)
        decisions: list[Decision] = []
        context = ""
        for candidate in candidates:
            kept = [
                await self._accept(candidate.sentence, text, context, proposal, shown)
                for statement in candidate.statements
                for text, proposal in _own_words(statement, proposals)
                if context or not leans_on_another(text)
            ]
            unsure = candidate.reason in (Reason.FILLER, Reason.UNKNOWN_LANGUAGE)
            reason = Reason.NOT_A_FACT if unsure and candidate.statements else candidate.reason
            decisions += kept or [Decision(candidate.sentence, reason)]
            context = "" if candidate.barred else _context(candidate.sentence, kept)
        return decisions

    async def _accept(
        self, sentence: str, text: str, context: str, proposal: Proposal, shown: list[Known]
    ) -> Decision:
        text = f"{context} {text}" if leans_on_another(text) else text
        vector = await self._vector(text)
        replaced = tuple(
            fact.id
            for number, fact in enumerate(shown, 1)
            if number in proposal.replaces and may_replace(compared(fact, text, vector))
        )
        decision = _admitted(sentence, text, proposal.kind, proposal.standing, vector)
        return replace(decision, supersedes=replaced)


def _admitted(sentence: str, fact: str, kind: Kind, standing: bool, vector: Vector) -> Decision:
    return Decision(
        sentence, Reason.ADMITTED, fact, kind, standing and may_be_standing(fact), vector
    )


def _context(sentence: str, kept: list[Decision]) -> str:
    """What goes before a following "It runs on…", so that it can be understood."""
    if kept and not kept[-1].standing:
        return f"{kept[-1].fact.rstrip('.!')}."
    thing = only_thing_in(sentence)
    return f"{thing}:" if thing else ""


def _own_words(statement: Statement, proposals: list[Proposal]) -> list[tuple[str, Proposal]]:
    """The proposals that quote this statement, widened to whole clauses, so no "not" is cut off."""
    found: dict[str, Proposal] = {}
    for proposal in proposals:
        quoted = " ".join(proposal.text.split()).rstrip(".!。")
        if len(quoted) < 3 or len(quoted) > len(statement.sentence):
            continue
        at = re.search(re.escape(quoted), statement.sentence, re.IGNORECASE)
        touched = [
            number
            for number, (start, end) in enumerate(statement.clauses)
            if at and start < at.end() and at.start() < end
        ]
        if touched and not barred_statement(text := statement.between(touched[0], touched[-1])):
            found.setdefault(text, proposal)
    return list(found.items())


async def _reconciled(
    decisions: list[Decision], known: Nearest, updates: UpdateModel
) -> list[Decision]:
    """Compares each fact with those before it in the message, then with those already known."""
    earlier: list[tuple[int, Known]] = []
    for number, decision in enumerate(decisions):
        if (vector := decision.vector) is None:
            continue
        earlier.sort(key=lambda pair: -float(pair[1].vector @ vector))
        for place, fact in earlier[:_COMPARED_IN_A_MESSAGE]:
            relation = updates.relate(fact, decision.fact, vector)
            if relation is Relation.DUPLICATE:
                decisions[number] = Decision(decision.sentence, Reason.DUPLICATE)
            elif relation is Relation.SUPERSEDES:
                decisions[place] = Decision(decisions[place].sentence, Reason.CORRECTED)
        if decisions[number].admitted:
            decisions[number] = _compared(decision, vector, known, updates)
            earlier.append((number, Known("", decision.fact, vector)))
        earlier = [(place, fact) for place, fact in earlier if decisions[place].admitted]
        await asyncio.sleep(0)
    return decisions


def _compared(decision: Decision, vector: Vector, known: Nearest, updates: UpdateModel) -> Decision:
    relations = {
        fact.id: updates.relate(fact, decision.fact, vector)
        for fact in known(vector, decision.fact)
    }
    same = next((id for id, found in relations.items() if found is Relation.DUPLICATE), None)
    replaced = [id for id, found in relations.items() if found is Relation.SUPERSEDES]
    return replace(
        decision,
        reason=Reason.DUPLICATE if same else Reason.ADMITTED,
        duplicate_of=same,
        supersedes=tuple(
            id for id in dict.fromkeys([*replaced, *decision.supersedes]) if id != same
        ),
    )
