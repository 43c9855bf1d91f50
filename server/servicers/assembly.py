"""`Router.Assemble` and `Steward.Classify`."""

import asyncio
import secrets

from memory.deadline import Deadline
from memory.errors import InvalidInput
from memory.identity import checked_id
from memory.personal.facts import checked_spaces
from memory.query import checked_text
from memory_steward.v1.router_pb2 import AssembleRequest, AssembleResponse
from memory_steward.v1.steward_pb2 import ClassifyRequest, ClassifyResponse
from router.providers import Delivery, adapt
from server.assemble import Assembler, Request
from server.rpc import Call, Role, rpc
from server.servicers import assembly_messages as messages
from server.telemetry.recorder import Recorder


class AssemblyServicer:
    def __init__(self, assembler: Assembler, recorder: Recorder) -> None:
        self._recorder = recorder
        self._assembler = assembler

    @rpc("Router", Role.SERVE)
    async def Assemble(self, request: AssembleRequest, call: Call) -> AssembleResponse:
        delivery = Delivery(
            messages.member("provider", request.provider, messages.PROVIDERS),
            checked_id("model", request.model, required=False),
            request.max_output_tokens,
            request.single_system_message,
        )
        asked = _checked(request, call)
        assembly = await self._assembler.assemble(asked, Deadline(call.context.time_remaining()))

        prompt = assembly.prompt.measured
        provider_request, tokens = adapt(prompt, delivery)
        reply = AssembleResponse(
            request_id=secrets.token_hex(12),
            envelope_json="".join(prompt.text.whole),
            provider_request_json=provider_request,
            token_count=tokens,
            degraded=bool(assembly.turn.timeline.degraded),
        )
        messages.write_envelope(reply.envelope, prompt.envelope)
        messages.write_verdict(reply.verdict, assembly.verdict)
        messages.write_trace(reply.trace, assembly)

        epoch = inquiry.revision.epoch if (inquiry := assembly.turn.inquiry) else None
        # After the reply has gone.
        asyncio.get_running_loop().call_soon(
            self._recorder.record, call.tenant, asked.owner, epoch, reply
        )
        return reply

    @rpc("Steward", Role.SERVE)
    async def Classify(self, request: ClassifyRequest, call: Call) -> ClassifyResponse:
        asked = Request(
            call.tenant,
            call.owner(request.user_id),
            checked_text("input", request.input),
            request.session_id,
            messages.member("mode_override", request.mode_override, messages.MODES),
            checked_id("product", request.product, required=False),
        )
        deadline = Deadline(call.context.time_remaining())
        verdict, degraded = await self._assembler.classify(asked, deadline)
        reply = ClassifyResponse(degraded=degraded)
        messages.write_verdict(reply.verdict, verdict)
        return reply


def _checked(request: AssembleRequest, call: Call) -> Request:
    if request.anonymous and (request.user_id or request.spaces):
        raise InvalidInput("An anonymous request has no user_id or spaces.", field="anonymous")
    return Request(
        call.tenant,
        None if request.anonymous else call.owner(request.user_id),
        checked_text("input", request.input),
        request.session_id,
        messages.member("mode_override", request.mode_override, messages.MODES),
        checked_id("product", request.product, required=False),
        checked_id("turn_id", request.turn_id, required=False),
        request.token_budget or None,
        messages.member("strategy", request.strategy, messages.STRATEGIES),
        checked_spaces(request.spaces),
        request.history_turns,
    )
