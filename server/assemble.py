"""One turn, from the request to the prompt."""

import asyncio
import logging
from collections.abc import Coroutine
from dataclasses import dataclass
from functools import partial
from typing import Any

from memory.backends.sql.revisions import Revisions
from memory.clock import Clock
from memory.deadline import Deadline, within
from memory.dialogue.dialogues import Dialogues
from memory.dialogue.state import DialogueState
from memory.encoding import EncoderPool
from memory.errors import StewardError
from memory.identity import Conversation, Owner
from memory.query import Inquiry, query_of
from memory.verdict import Mode, Verdict, VerdictSource
from router.budget import Fitted
from router.candidates import Dialogue
from router.router import Router, Turn
from router.strategy import Strategy
from router.timeline import Timeline
from steward.steward import Case, Deliberation, Steward

logger = logging.getLogger(__name__)

# Of the caller's remaining time, so that the steps after a slow one still have some.
_SHARE_FOR_STORE = 0.3
_SHARE_FOR_VERDICT = 0.6
_SESSION = "dialogue state"


@dataclass(frozen=True, slots=True)
class Request:
    """The fields mean what they do in `AssembleRequest`. An anonymous one has no owner."""

    tenant: str
    owner: Owner | None
    input: str
    session_id: str
    override: Mode | None
    product: str
    turn_id: str = ""
    token_budget: int | None = None
    strategy: Strategy | None = None
    spaces: tuple[str, ...] = ()
    history_turns: int = 0

    @property
    def conversation(self) -> Conversation | None:
        return Conversation(self.owner, self.session_id) if self.owner and self.session_id else None


@dataclass(frozen=True, slots=True)
class Assembly:
    turn: Turn
    verdict: Verdict
    prompt: Fitted
    policy_version: str
    reused: list[str]


@dataclass(frozen=True)
class Assembler:
    steward: Steward
    router: Router
    encoders: EncoderPool
    dialogues: Dialogues
    revisions: Revisions
    clock: Clock
    store_seconds: float

    async def assemble(self, request: Request, deadline: Deadline) -> Assembly:
        turn = await self._prepare(request, deadline, personal=True)
        deliberation = self._consider(request, turn)
        verdict, found = await self.router.retrieve(
            turn,
            request.strategy,
            deliberation.forecast,
            lambda: _verdict(deliberation, turn),
            settled=deliberation.settled,
        )
        policy = deliberation.policy
        prompt = self.router.envelope(turn, policy, verdict, found, request.token_budget)
        await self._keep_mode(request, turn, deliberation)
        reused = [f"{name}: {result.reuse}" for name, result in found.items() if result.reuse]
        return Assembly(turn, verdict, prompt, policy.version, reused)

    async def classify(self, request: Request, deadline: Deadline) -> tuple[Verdict, list[str]]:
        """The verdict, and what it had to do without."""
        turn = await self._prepare(request, deadline, personal=False)
        return await _verdict(self._consider(request, turn), turn), turn.timeline.degraded

    async def _prepare(self, request: Request, deadline: Deadline, *, personal: bool) -> Turn:
        """The stores are read while the encoder runs."""
        timeline, owner, conversation = Timeline(), request.owner, request.conversation
        state = revision = None
        encoding = self.encoders.encode(request.input)
        try:
            if conversation:
                reading = self.dialogues.read(conversation)
                state = await self._or_degraded(_SESSION, reading, deadline, timeline)
            if owner and personal:
                current = self.revisions.current(owner)
                revision = await self._or_degraded("personal memory", current, deadline, timeline)
            query = await query_of(request.input, encoding)
        finally:
            encoding.cancel()

        session_id, inquiry = request.session_id, None
        if owner and revision:
            inquiry = Inquiry(owner, revision, query, self.clock(), session_id, request.spaces)
        dialogue = Dialogue(
            state or DialogueState(), session_id, request.turn_id, request.history_turns
        )
        timeline.stage("prepare", 0)
        return Turn(request.tenant, query, inquiry, dialogue, deadline, timeline)

    def _consider(self, request: Request, turn: Turn) -> Deliberation:
        case = Case(
            request.tenant,
            turn.query,
            request.owner,
            turn.dialogue.state.mode_state,
            request.turn_id,
            request.override,
            request.product,
        )
        return self.steward.consider(case)

    async def _keep_mode(self, request: Request, turn: Turn, deliberation: Deliberation) -> None:
        conversation, timeline = request.conversation, turn.timeline
        # A state that could not be read must not be overwritten by a first turn's.
        if not conversation or any(cause.startswith(_SESSION) for cause in timeline.degraded):
            return
        state, transition = deliberation.next_state()
        if state != (earlier := turn.dialogue.state.mode_state):
            writing = self.dialogues.set_mode_state(conversation, state, follows=earlier)
            await self._or_degraded("saving the mode", writing, turn.deadline, timeline)
        if transition:
            log = partial(logger.info, "%s", transition, extra={"owner": conversation.owner.key})
            # After the reply has gone.
            asyncio.get_running_loop().call_soon(log)

    async def _or_degraded[T](
        self, name: str, work: Coroutine[Any, Any, T], deadline: Deadline, timeline: Timeline
    ) -> T | None:
        try:
            return await within(deadline.capped(self.store_seconds, _SHARE_FOR_STORE), work)
        except TimeoutError:
            timeline.degraded.append(f"{name}: no answer in time")
        except StewardError as error:
            timeline.degraded.append(f"{name}: {error}")
        return None


async def _verdict(deliberation: Deliberation, turn: Turn) -> Verdict:
    verdict = await deliberation.verdict(turn.deadline.share(_SHARE_FOR_VERDICT))
    if verdict.source is VerdictSource.FALLBACK:
        turn.timeline.degraded.append("the LLM Steward: failed or late, so the local head decided")
    return verdict
