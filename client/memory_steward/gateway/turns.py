"""Assemble before the model's call and RecordTurn after it. Neither ever fails that call."""

import asyncio
import json
import logging
import re
import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from datetime import UTC, datetime
from functools import cached_property
from hashlib import blake2b
from typing import Any

import grpc

from memory_steward.connection import Connection
from memory_steward.errors import failure
from memory_steward.gateway.messages import Message, UserTurn, quoted_turn, user_turn, with_prompt
from memory_steward.text import well_formed
from memory_steward.v1.router_pb2 import PROVIDER_OPENAI_CHAT, AssembleRequest
from memory_steward.v1.router_pb2_grpc import RouterStub
from memory_steward.v1.sessions_pb2_grpc import SessionsStub
from memory_steward.v1.turns_pb2 import RecordTurnRequest

SESSION_HEADERS = ("x-memory-session-id", "x-litellm-session-id")
TURN_HEADER = "x-memory-turn-id"

MAX_OPEN_LOOPS = 512
LOOP_SECONDS = 600
MAX_WAITING_RECORDS = 1_000
RECORD_SECONDS = 30
# After this many timeouts in a row, requests stop waiting for the server for a while.
PATIENCE = 3
PAUSE_SECONDS = 5

_MAX_ID_LENGTH = 256
_WHOLE_HISTORY = 100
_TRACEPARENT = re.compile(r"[0-9a-f-]{55}")

logger = logging.getLogger("memory_steward")


@dataclass(frozen=True)
class Prompt:
    request_id: str
    system: str
    user: str


@dataclass(frozen=True)
class Round:
    """One call of the model. A turn with a tool loop has many."""

    # What to send to the model: the caller's own messages if there is no prompt.
    messages: Sequence[Message]
    prompt: Prompt | None
    turn: UserTurn
    user_id: str
    session_id: str
    turn_id: str
    began: datetime = field(default_factory=lambda: datetime.now(UTC))

    @property
    def ids(self) -> tuple[str, str, str]:
        return self.user_id, self.session_id, self.turn_id

    @property
    def key(self) -> tuple[str, ...]:
        """An edit keeps the turn's ids, but must not get its prompt."""
        return *self.ids, self.turn.chain


class Gateway:
    """Keep one for each event loop."""

    def __init__(self, connection: Connection, timeout: float = 2.0) -> None:
        self._connection = connection
        self._timeout = timeout
        self._open_loops: dict[tuple[str, ...], tuple[Prompt, asyncio.TimerHandle]] = {}
        # The latest write of each turn, which a later one waits for.
        self._records: dict[tuple[str, ...], asyncio.Task[None]] = {}
        self._timeouts = 0
        self._paused_until = 0.0
        self._complaints: dict[str, float] = {}

    async def before(
        self, messages: Sequence[Message], user_id: str, headers: Mapping[str, str]
    ) -> Round | None:
        """None if the request has no user text. An empty `user_id` gets no personal memory."""
        if not (turn := user_turn(messages)):
            return None
        named = _header(headers, *SESSION_HEADERS)
        ids = (
            well_formed(user_id),
            named or turn.opening,
            _header(headers, TURN_HEADER) or turn.chain,
        )
        if turn.continued and (loop := self._open_loops.get((*ids, turn.chain))):
            prompt: Prompt | None = loop[0]
        else:
            request = AssembleRequest(input=turn.text, provider=PROVIDER_OPENAI_CHAT)
            if user_id:
                request.user_id, request.session_id, request.turn_id = ids
                # Chats that open alike share an unnamed session, and must not see each other.
                request.history_turns = turn.earlier if named else _WHOLE_HISTORY
            else:
                request.anonymous = True
            prompt = await self._assemble(request, headers.get("traceparent", ""))
        if prompt:
            messages = with_prompt(messages, turn.position, prompt.system, prompt.user)
        return Round(messages, prompt, turn, *ids)

    def after(
        self, round: Round, sent: Sequence[Message], answer: str, *, calls_tool: bool, record: bool
    ) -> None:
        """Take what the model was finally sent, and its answer. Recording is in the background."""
        self._close_loop(round.key)
        if calls_tool and round.prompt:
            self._keep_loop(round.key, round.prompt)
        # A loop may never reach an answer, so the user's words are stored at its first round. The
        # last round completes that same record.
        if record and round.user_id and not (calls_tool and round.turn.continued):
            text = quoted_turn(sent, in_envelope=bool(round.prompt))
            self._record_soon(round, text, "\n\n".join(filter(None, (*round.turn.said, answer))))

    # Opened on first use: in the event loop that uses it, and after a gateway has forked.
    @cached_property
    def _channel(self) -> grpc.aio.Channel:
        return self._connection.aio_channel()

    @cached_property
    def _router(self) -> Any:
        return RouterStub(self._channel)

    @cached_property
    def _sessions(self) -> Any:
        return SessionsStub(self._channel)

    async def _assemble(self, request: AssembleRequest, traceparent: str) -> Prompt | None:
        if time.monotonic() < self._paused_until:
            return None
        trace = (("traceparent", traceparent),) if _TRACEPARENT.fullmatch(traceparent) else ()
        try:
            reply = await self._router.Assemble(request, timeout=self._timeout, metadata=trace)
        except grpc.RpcError as error:
            late = error.code() is grpc.StatusCode.DEADLINE_EXCEEDED
            self._timeouts = self._timeouts + 1 if late else 0
            if self._timeouts >= PATIENCE:
                self._paused_until = time.monotonic() + PAUSE_SECONDS
            self._complain("A request passed without memory", error)
            return None
        self._timeouts = 0
        system, user = json.loads(reply.provider_request_json)["messages"]
        return Prompt(reply.request_id, system["content"], user["content"])

    def _keep_loop(self, key: tuple[str, ...], prompt: Prompt) -> None:
        if len(self._open_loops) >= MAX_OPEN_LOOPS:
            self._close_loop(next(iter(self._open_loops)))
        expiry = asyncio.get_running_loop().call_later(LOOP_SECONDS, self._close_loop, key)
        self._open_loops[key] = prompt, expiry

    def _close_loop(self, key: tuple[str, ...]) -> None:
        if loop := self._open_loops.pop(key, None):
            loop[1].cancel()

    def _record_soon(self, round: Round, text: str, output: str) -> None:
        if len(self._records) >= MAX_WAITING_RECORDS:
            logger.warning("A turn was not recorded: %d are waiting.", MAX_WAITING_RECORDS)
            return
        earlier = self._records.get(round.ids)
        self._records[round.ids] = asyncio.create_task(self._record(round, text, output, earlier))

    async def _record(
        self, round: Round, text: str, output: str, earlier: asyncio.Task[None] | None
    ) -> None:
        try:
            if earlier:
                await earlier
            await self._write(round, text, output)
        except grpc.RpcError as error:
            self._complain("A turn was not recorded", error)
        finally:
            if self._records.get(round.ids) is asyncio.current_task():
                del self._records[round.ids]

    async def _write(self, round: Round, text: str, output: str) -> None:
        request = RecordTurnRequest(input=text, output=well_formed(output))
        request.user_id, request.session_id, request.turn_id = round.ids
        request.occurred_at.FromDatetime(round.began)
        # Waiting for the connection lets the turn outlast a restart of the server.
        await self._sessions.RecordTurn(request, timeout=RECORD_SECONDS, wait_for_ready=True)

    def _complain(self, outcome: str, error: grpc.RpcError) -> None:
        """Once a minute for each cause, so that an outage does not flood the log."""
        failed, now = failure(error), time.monotonic()
        cause = f"{outcome} {failed.code} {failed.reason}"
        if now >= self._complaints.get(cause, now):
            self._complaints[cause] = now + 60
            logger.warning(
                "%s. Memory Steward at %s: %s", outcome, self._connection.address, failed
            )


def _header(headers: Mapping[str, str], *names: str) -> str:
    value = well_formed(next(filter(None, (headers.get(name, "").strip() for name in names)), ""))
    if len(value) > _MAX_ID_LENGTH:
        return blake2b(value.encode(), digest_size=16).hexdigest()
    return value
