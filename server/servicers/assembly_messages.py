"""A turn's verdict, envelope and trace as API messages."""

from collections.abc import Mapping
from enum import StrEnum
from functools import lru_cache
from typing import Any

from google.protobuf.internal.enum_type_wrapper import EnumTypeWrapper

from memory.envelope import Envelope, Frame, to_json
from memory.errors import InvalidInput
from memory.verdict import Eligibility, Intent, Mode, Verdict, VerdictSource
from memory_steward.v1 import envelope_pb2, router_pb2, trace_pb2, verdict_pb2
from router.providers import Provider
from router.strategy import Strategy
from server.assemble import Assembly


def _numbers[E: StrEnum](ours: type[E], theirs: Any, prefix: str) -> Mapping[E, Any]:
    wrapper: EnumTypeWrapper = theirs
    return {member: wrapper.Value(f"{prefix}_{member.name}") for member in ours}


MODES = _numbers(Mode, verdict_pb2.Mode, "MODE")
STRATEGIES = _numbers(Strategy, trace_pb2.Strategy, "STRATEGY")
PROVIDERS = _numbers(Provider, router_pb2.Provider, "PROVIDER")
_INTENTS = _numbers(Intent, verdict_pb2.Intent, "INTENT")
_SOURCES = _numbers(VerdictSource, verdict_pb2.VerdictSource, "VERDICT_SOURCE")


def member[E: StrEnum](field: str, number: int, numbers: Mapping[E, int]) -> E | None:
    """What a request's enum field means. None is unspecified."""
    if not number:
        return None
    for ours, theirs in numbers.items():
        if theirs == number:
            return ours
    known = ", ".join(f"{theirs} ({ours})" for ours, theirs in numbers.items())
    raise InvalidInput(f"{field} has the unknown value {number}. Use {known}.", field=field)


def write_verdict(message: verdict_pb2.Verdict, verdict: Verdict) -> None:
    message.mode = MODES[verdict.plan.mode]
    message.intent = _INTENTS[verdict.intent]
    message.confidence = verdict.confidence
    message.source = _SOURCES[verdict.source]
    message.eligibility.CopyFrom(_eligibility(verdict.plan.eligibility))
    message.notes.extend(verdict.notes)


def write_envelope(message: envelope_pb2.Envelope, envelope: Envelope) -> None:
    message.CopyFrom(_framed(envelope.frame))
    message.current_objective.instruction = envelope.instruction
    add_entry = message.retrieval_context.relevance_filtered_facts.add
    for item in envelope.items:
        add_entry(text=item.text, source=item.source)
    state = message.dialogue_state
    state.recent_summary = envelope.summary
    state.active_constraints.extend(envelope.constraints)
    for name, value in envelope.slots.items():
        state.slots[name] = value if isinstance(value, str) else to_json(value)
    for turn in envelope.recent_turns:
        state.recent_turns.add(user=turn.input, assistant=turn.output)


def write_trace(message: trace_pb2.Trace, assembly: Assembly) -> None:
    timeline, prompt = assembly.turn.timeline, assembly.prompt
    message.strategy = STRATEGIES[timeline.strategy]
    message.policy_version = assembly.policy_version
    message.token_budget = prompt.budget
    message.degraded.extend(timeline.degraded)
    message.reused.extend(assembly.reused)
    for name, start, end in timeline.stages:
        message.stages.add(name=name, start_ms=start, duration_ms=end - start)
    for branch in timeline.branches:
        message.branches.add(
            mode=MODES[branch.plan.mode],
            eligibility=_eligibility(branch.plan.eligibility),
            speculative=branch.speculative,
            committed=branch.committed,
            start_ms=branch.start_ms,
            duration_ms=branch.end_ms - branch.start_ms,
        )
    include, drop = message.included.add, message.dropped.add
    for item in prompt.measured.envelope.items:
        include(kind=item.kind, id=item.id, relevance=item.relevance)
    for dropped in prompt.dropped:
        drop(kind=dropped.kind, id=dropped.id, reason=dropped.reason)
    message.total_ms = timeline.now()


@lru_cache(maxsize=1_024)
def _eligibility(allowed: Eligibility) -> verdict_pb2.Eligibility:
    return verdict_pb2.Eligibility(
        mode_rules=allowed.mode_rules,
        references=[
            verdict_pb2.Edition(product=e.product, version=e.version, collection=e.collection)
            for e in allowed.references
        ],
        max_facts=allowed.max_facts,
        past_turns=allowed.past_turns,
        outside_sources=allowed.outside_sources,
    )


@lru_cache(maxsize=1_024)
def _framed(frame: Frame) -> envelope_pb2.Envelope:
    return envelope_pb2.Envelope(
        **frame.blocks,
        retrieval_context=envelope_pb2.RetrievalContext(),
        dialogue_state=envelope_pb2.DialogueState(),
        current_objective=envelope_pb2.CurrentObjective(
            expected_properties=frame.expected_properties
        ),
        final_reminder=frame.final_reminder,
    )
