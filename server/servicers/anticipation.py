"""`Router.Prefetch`, `Router.Activate` and the `Triggers` service."""

import asyncio
import secrets
from collections import defaultdict
from collections.abc import Sequence
from datetime import datetime
from typing import Any

from google.protobuf.json_format import MessageToDict

from memory.backends.sql.occasions import OccasionRecords
from memory.backends.sql.triggers import TriggerRecords
from memory.config_file import Section
from memory.errors import InvalidInput
from memory.graph.occasions import Occasion, TriggerKind
from memory.graph.triggers import Trigger, Usage
from memory.identity import checked_id
from memory.query import Inquiry, checked_text, prepare
from memory_steward.v1 import anticipation_pb2 as api
from memory_steward.v1 import triggers_pb2 as triggers_api
from router.anticipation import events
from router.anticipation.definitions import Definition, Named, participant
from router.anticipation.feeds import Feeds
from router.anticipation.lookups import AGEING_SECONDS, STALE_SECONDS, Held
from router.anticipation.prefetch import Prefetcher
from router.anticipation.working_sets import Subject, WorkingSets
from server.rpc import Call, Role, rpc
from server.servicers.graph import checked
from server.servicers.memory_messages import timestamp
from server.wiring.core import Core

_MAX_OCCASIONS = 100
_KINDS = {api.TriggerKind.Value(f"TRIGGER_KIND_{kind.name}"): kind for kind in TriggerKind}
_KIND_NUMBERS = {kind: number for number, kind in _KINDS.items()}


class _EventNames(Section):
    people: Named
    entities: Named


class PrefetchServicer:
    def __init__(self, core: Core, prefetcher: Prefetcher) -> None:
        self._core = core
        self._prefetcher = prefetcher

    @rpc("Router", Role.SERVE)
    async def Prefetch(self, request: api.PrefetchRequest, call: Call) -> api.PrefetchResponse:
        core, owner = self._core, call.owner(request.user_id)
        session_id = checked_id("session_id", request.session_id, required=False)
        text = checked_text("input", request.input)

        async def inquiry() -> Inquiry:
            revision = await core.revisions.current(owner)
            query = await prepare(text, core.encoders)
            return Inquiry(owner, revision, query, core.clock(), session_id)

        if refusal := await self._prefetcher.prefetch(inquiry()):
            name = f"PREFETCH_REFUSAL_{refusal.name}"
            return api.PrefetchResponse(
                refusal=api.PrefetchRefusal.Value(name), reason=refusal.value
            )
        return api.PrefetchResponse(started=True)


class ActivationServicer:
    def __init__(
        self,
        core: Core,
        working_sets: WorkingSets,
        feeds: Feeds,
        triggers: TriggerRecords,
        occasions: OccasionRecords,
    ) -> None:
        self._core = core
        self._working_sets = working_sets
        self._feeds = feeds
        self._triggers = triggers
        self._occasions = occasions

    @rpc("Router", Role.SERVE)
    async def Activate(self, request: api.ActivateRequest, call: Call) -> api.ActivateResponse:
        owner, sets = call.owner(request.user_id), self._working_sets
        title = checked_text("title", request.title, required=False)
        text = checked_text("text", request.text, required=False)
        named = checked(_EventNames, {"people": [*request.people], "entities": [*request.entities]})
        if not (title or text or named.people or named.entities):
            raise InvalidInput("The event is empty: set its title, text, people or entities.")
        around, epoch = await sets.around(owner)
        occasion = events.event(
            around,
            _kind(request.kind or api.TRIGGER_KIND_SYSTEM),
            checked_id("event_id", request.event_id, required=False) or secrets.token_hex(16),
            self._core.clock(),
            title=title,
            text=text,
            people=[participant(person) for person in named.people],
            entities=named.entities,
        )
        if not around.select(occasion):
            return api.ActivateResponse()
        earlier = await self._occasions.add_event(owner, epoch, occasion)
        occasion = earlier or occasion
        around, _ = await sets.around(owner)
        loading = await sets.load(around, epoch, occasion, insist=request.wait)
        if request.wait and loading.tasks:
            await asyncio.wait(loading.tasks)
        subjects = self._subjects(await sets.describe(around, epoch, occasion))
        return api.ActivateResponse(
            fired=not earlier, occasion=_occasion(occasion), subjects=subjects
        )

    @rpc("Triggers", Role.ADMIN)
    async def PutTrigger(
        self, request: triggers_api.PutTriggerRequest, call: Call
    ) -> triggers_api.PutTriggerResponse:
        owner, name = call.owner(request.user_id), checked_id("name", request.trigger.name)
        fields = MessageToDict(request.trigger, preserving_proto_field_name=True)
        del fields["name"]
        definition = checked(Definition, fields | {"kind": _kind(request.trigger.kind)})
        epoch = (await self._core.revisions.current(owner)).epoch
        trigger, outlook = await self._feeds.put(owner, epoch, name, definition, keyed=call.keyed)
        occasions = map(_occasion, (outlook.occasions or ())[:_MAX_OCCASIONS])
        return triggers_api.PutTriggerResponse(status=_status(trigger), occasions=occasions)

    @rpc("Triggers", Role.ADMIN)
    async def DeleteTrigger(
        self, request: triggers_api.DeleteTriggerRequest, call: Call
    ) -> triggers_api.DeleteTriggerResponse:
        await self._triggers.delete(call.owner(request.user_id), checked_id("name", request.name))
        return triggers_api.DeleteTriggerResponse()

    @rpc("Triggers", Role.SERVE)
    async def GetActivation(
        self, request: triggers_api.GetActivationRequest, call: Call
    ) -> triggers_api.GetActivationResponse:
        owner, now = call.owner(request.user_id), self._core.clock()
        around, epoch = await self._working_sets.around(owner)
        reply = triggers_api.GetActivationResponse(
            triggers=map(_status, await self._triggers.of(owner)),
            upcoming=map(_occasion, await self._occasions.upcoming(owner, now, _MAX_OCCASIONS)),
            usage=_usage_by_kind(await self._occasions.usage(owner)),
        )
        for occasion in around.current(now):
            subjects = self._subjects(await self._working_sets.describe(around, epoch, occasion))
            reply.working_set.add(occasion=_occasion(occasion), subjects=subjects)
        return reply

    def _subjects(self, subjects: Sequence[Subject]) -> list[api.LoadedSubject]:
        now = self._core.clock()
        return [
            api.LoadedSubject(
                name=subject.node.name,
                context=[item.text for item in subject.context],
                results=[_result(source, held, now) for source, held in subject.results],
            )
            for subject in subjects
        ]


def _kind(number: api.TriggerKind.ValueType) -> TriggerKind:
    if number not in _KINDS:
        raise InvalidInput("kind is not set to a known kind of trigger.", field="kind")
    return _KINDS[number]


def _occasion(occasion: Occasion) -> api.Occasion:
    return api.Occasion(
        id=occasion.id,
        kind=_KIND_NUMBERS[occasion.kind],
        trigger=occasion.trigger,
        title=occasion.title,
        activates_at=timestamp(occasion.activates_at),
        starts_at=timestamp(occasion.starts_at),
        ends_at=timestamp(occasion.ends_at),
    )


def _result(source: str, held: Held | None, now: datetime) -> api.LoadedResult:
    if held is None:
        return api.LoadedResult(source=source)
    freshness = api.FRESHNESS_FRESH if held.age(now) < AGEING_SECONDS else api.FRESHNESS_AGEING
    return api.LoadedResult(
        source=source,
        freshness=freshness if held.age(now) < STALE_SECONDS else api.FRESHNESS_STALE,
        loaded_at=timestamp(held.loaded_at),
        texts=[item.text for item in held.found.items],
    )


def _status(trigger: Trigger) -> triggers_api.TriggerStatus:
    definition = Definition.model_validate_json(trigger.definition)
    shown: dict[str, Any] = {
        "kind": _KIND_NUMBERS[trigger.kind],
        "location": definition.discreetly(definition.location),
    }
    return triggers_api.TriggerStatus(
        trigger=triggers_api.Trigger(
            name=trigger.name, **definition.model_dump(exclude_unset=True) | shown
        ),
        read_at=timestamp(trigger.read_at) if trigger.read_at else None,
        problems=trigger.problems,
        failure=trigger.failure,
    )


def _usage_by_kind(usage: Sequence[Usage]) -> list[triggers_api.TriggerUsage]:
    totals: defaultdict[TriggerKind, triggers_api.TriggerUsage]
    totals = defaultdict(triggers_api.TriggerUsage)
    for counts in usage:
        total = totals[counts.kind]
        total.kind = _KIND_NUMBERS[counts.kind]
        total.fired += counts.fired
        total.skipped += counts.skipped
        total.loaded += counts.loaded
        total.used += counts.used
    return list(totals.values())
