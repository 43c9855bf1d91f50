"""The calls that change long-term memory."""

import uuid

from memory.backends.sql.personal import PersonalRecords
from memory.clock import Clock
from memory.errors import InputTooLarge, InvalidInput
from memory.identity import checked_id
from memory.personal.facts import keeper_of
from memory.query import checked_text
from memory_steward.v1 import admission_pb2, memory_pb2, turns_pb2
from server.rpc import Call, Role, rpc
from server.servicers.memory_messages import fact_message, imported_fact, kind_value, submission
from steward.keeping.eraser import Eraser
from steward.keeping.keeper import Keeper, Outcome
from steward.keeping.recorder import Recorded, Recorder

MAX_IMPORT_RECORDS = 500


class KeepingServicer:
    def __init__(
        self,
        records: PersonalRecords,
        recorder: Recorder,
        keeper: Keeper,
        eraser: Eraser,
        clock: Clock,
    ) -> None:
        self._records = records
        self._recorder = recorder
        self._keeper = keeper
        self._eraser = eraser
        self._clock = clock

    @rpc("Sessions", Role.SERVE)
    async def RecordTurn(
        self, request: turns_pb2.RecordTurnRequest, call: Call
    ) -> turns_pb2.RecordTurnResponse:
        owner = call.owner(request.user_id)
        request.turn_id = request.turn_id or uuid.uuid4().hex
        turn = submission(request, self._clock())
        epoch = (await self._records.revision(owner)).epoch
        [outcome] = await self._recorder.record(owner, [turn], epoch, live=True)
        return turns_pb2.RecordTurnResponse(
            turn_id=request.turn_id,
            outcome=turns_pb2.TurnOutcome.Value(f"TURN_OUTCOME_{outcome.name}"),
        )

    @rpc("Steward", Role.SERVE)
    async def Admit(
        self, request: admission_pb2.AdmitRequest, call: Call
    ) -> admission_pb2.AdmitResponse:
        user, text = call.owner(request.user_id), checked_text("input", request.input)
        outcomes = await self._keeper.admit(user, request.space, text)
        return admission_pb2.AdmitResponse(decisions=map(_decision, outcomes))

    @rpc("Memory", Role.SERVE)
    async def CorrectFact(
        self, request: memory_pb2.CorrectFactRequest, call: Call
    ) -> memory_pb2.CorrectFactResponse:
        fact = await self._keeper.correct(
            call.owner(request.user_id),
            request.space,
            checked_id("fact_id", request.fact_id),
            request.text,
            request.standing if request.HasField("standing") else None,
        )
        return memory_pb2.CorrectFactResponse(fact=fact_message(fact))

    @rpc("Memory", Role.SERVE)
    async def Forget(
        self, request: memory_pb2.ForgetRequest, call: Call
    ) -> memory_pb2.ForgetResponse:
        owner = call.owner(request.user_id)
        if sum(map(bool, (request.fact_id, request.session_id, request.everything))) != 1:
            raise InvalidInput("Set exactly one of fact_id, session_id and everything.")
        if request.space and not request.fact_id:
            raise InvalidInput("space goes only with fact_id: leave it out.", field="space")
        if request.fact_id:
            fact_id = checked_id("fact_id", request.fact_id)
            erased = await self._eraser.forget_fact(keeper_of(owner, request.space), fact_id)
        elif request.session_id:
            session_id = checked_id("session_id", request.session_id)
            erased = await self._eraser.forget_session(owner, session_id)
        else:
            erased = await self._eraser.forget_user(owner)
        return memory_pb2.ForgetResponse(facts=erased.facts, turns=erased.turns)

    @rpc("Memory", Role.SERVE)
    async def Import(
        self, request: memory_pb2.ImportRequest, call: Call
    ) -> memory_pb2.ImportResponse:
        user, now = call.owner(request.user_id), self._clock()
        if len(request.records) > MAX_IMPORT_RECORDS:
            raise InputTooLarge(f"Send at most {MAX_IMPORT_RECORDS} records in one call.")
        turns, facts = [], []
        for number, record in enumerate(request.records, 1):
            try:
                if record.HasField("fact"):
                    facts.append(imported_fact(record.fact, request.space and user.user, now))
                elif request.space:
                    raise InvalidInput("A space holds only facts.")
                else:
                    turns.append(submission(record.turn, now))
            except InvalidInput as error:
                raise type(error)(f"Record {number}: {error}", record=number) from error

        epoch = (await self._records.revision(user)).epoch
        # Facts first: admission of the turns then finds them, and does not add them again.
        new_facts = await self._keeper.restore(user, request.space, facts, epoch) if facts else 0
        outcomes = await self._recorder.record(user, turns, epoch, live=False) if turns else []
        new_turns = len(turns) - outcomes.count(Recorded.UNCHANGED)
        unchanged = len(request.records) - new_turns - new_facts
        return memory_pb2.ImportResponse(turns=new_turns, facts=new_facts, unchanged=unchanged)


def _decision(outcome: Outcome) -> admission_pb2.AdmissionDecision:
    decision, fact = outcome.decision, outcome.fact
    if fact is None:
        return admission_pb2.AdmissionDecision(sentence=decision.sentence, reason=decision.reason)
    return admission_pb2.AdmissionDecision(
        sentence=decision.sentence,
        admitted=True,
        reason=decision.reason,
        fact=decision.fact,
        fact_id=fact.id,
        kind=kind_value(fact.kind),
        standing=fact.standing,
        replaced_fact_ids=outcome.replaced,
    )
