"""`Sessions`: dialogue state and its schemas. `RecordTurn` is served beside personal memory."""

from typing import Any

from memory.dialogue.dialogues import Dialogues
from memory.dialogue.migration import Migration
from memory.dialogue.schemas import Schema, Schemas
from memory.dialogue.slot_types import slot_text
from memory.dialogue.state import DialogueState
from memory.dialogue.update import Update
from memory.identity import Conversation
from memory_steward.v1 import sessions_pb2 as pb
from server.rpc import Call, Role, rpc


class SessionsServicer:
    def __init__(self, dialogues: Dialogues, schemas: Schemas) -> None:
        self._dialogues = dialogues
        self._schemas = schemas

    @rpc("Sessions", Role.SERVE)
    async def UpdateSession(
        self, request: pb.UpdateSessionRequest, call: Call
    ) -> pb.UpdateSessionResponse:
        conversation = Conversation(call.owner(request.user_id), request.session_id)
        given = request.HasField
        update = Update(
            dict(request.slots),
            tuple(request.remove_slots),
            request.summary if given("summary") else None,
            tuple(request.add_constraints),
            tuple(request.remove_constraints),
            request.clear_constraints,
            request.domain if given("domain") else None,
            request.expected_revision if given("expected_revision") else None,
        )
        state = await self._dialogues.update(conversation, update)
        return pb.UpdateSessionResponse(**_state_fields(state))

    @rpc("Sessions", Role.SERVE)
    async def GetSession(self, request: pb.GetSessionRequest, call: Call) -> pb.GetSessionResponse:
        conversation = Conversation(call.owner(request.user_id), request.session_id)
        state = await self._dialogues.read(conversation)
        turns = [
            pb.SessionTurn(turn_id=turn.turn_id, input=turn.input, output=turn.output)
            for turn in state.recent_turns
        ]
        return pb.GetSessionResponse(recent_turns=turns, **_state_fields(state))

    @rpc("Sessions", Role.ADMIN)
    async def RegisterSchema(
        self, request: pb.RegisterSchemaRequest, call: Call
    ) -> pb.RegisterSchemaResponse:
        migration = _migration(request.migration)
        schema = await self._schemas.register(
            call.tenant, request.domain, request.descriptor_set, request.message, migration
        )
        return pb.RegisterSchemaResponse(schema=_described(schema))

    @rpc("Sessions", Role.SERVE)
    async def ListSchemas(
        self, request: pb.ListSchemasRequest, call: Call
    ) -> pb.ListSchemasResponse:
        return pb.ListSchemasResponse(schemas=map(_described, await self._schemas.all(call.tenant)))


def _state_fields(state: DialogueState) -> dict[str, Any]:
    return {
        "slots": {name: slot_text(value) for name, value in state.slots.items()},
        "revision": state.revision,
        "summary": state.summary,
        "constraints": state.constraints,
        "domain": state.domain,
        "schema_version": state.schema_version,
    }


def _migration(given: pb.SlotMigration) -> Migration:
    maps = given.values.items()
    return Migration(
        sorted(given.drop),
        dict(given.rename),
        {name: dict(values.replace) for name, values in maps if values.replace},
        {name: values.otherwise for name, values in maps if values.HasField("otherwise")},
        dict(given.defaults),
    )


def _described(schema: Schema) -> pb.SlotSchema:
    return pb.SlotSchema(
        domain=schema.domain,
        version=schema.version,
        message=schema.types.message,
        slots={name: str(slot) for name, slot in schema.types.by_name.items()},
    )
