"""The token budget: whole items go, least valuable first, and protected blocks never."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

from memory.envelope import Envelope, Serialised, TokenCounter
from memory.errors import BudgetTooSmall
from memory.items import Drop, Kind
from router.candidates import CONSTRAINT, RECENT_TURN, SLOT, SUMMARY, Candidate

OVER_BUDGET = "over the token budget"
_REPEATED = "already in the envelope"


@dataclass(frozen=True, slots=True)
class Measured:
    """An envelope with its size as one message, and as a system and a user message."""

    envelope: Envelope
    text: Serialised
    whole_tokens: int
    split_tokens: int

    @property
    def tokens(self) -> int:
        """The larger, so that the envelope is the same for every provider."""
        return max(self.whole_tokens, self.split_tokens)


@dataclass(frozen=True, slots=True)
class Fitted:
    measured: Measured
    budget: int
    dropped: Sequence[Drop]


def fit(
    protected: Envelope,
    candidates: Sequence[Candidate],
    counter: TokenCounter,
    budget: int | None,
    default_room: int,
) -> Fitted:
    """`candidates` come most valuable first."""
    bare = _measure(protected, counter)
    if budget is None:
        budget = bare.tokens + default_room
    elif budget < bare.tokens:
        raise BudgetTooSmall(
            f"token_budget is {budget}, but the rules and the input alone need {bare.tokens} "
            "tokens. Raise it, or leave it unset.",
            needed=bare.tokens,
        )
    chosen, dropped = _choose(candidates, budget - bare.tokens)
    # An item's own count leaves out the brackets around it, so the whole is counted again.
    while chosen:
        if (measured := _measure(_filled(protected, chosen), counter)).tokens <= budget:
            return Fitted(measured, budget, dropped)
        last = chosen.pop()
        dropped.append(Drop(last.kind, last.id, OVER_BUDGET))
    return Fitted(bare, budget, dropped)


def _choose(candidates: Sequence[Candidate], room: int) -> tuple[list[Candidate], list[Drop]]:
    chosen: dict[object, Candidate] = {}
    dropped: list[Drop] = []
    cut: set[str] = set()
    for candidate in candidates:
        kind, twin = candidate.kind, chosen.get(candidate.identity)
        refund = twin.tokens if twin else 0
        # Nothing stays at a constraint's expense, and recent turns have no gaps.
        closed = (CONSTRAINT in cut and kind != CONSTRAINT) or (kind == RECENT_TURN and kind in cut)
        if twin and kind != RECENT_TURN:
            dropped.append(Drop(kind, candidate.id, _REPEATED))
        elif closed or candidate.tokens > room + refund:
            cut.add(kind)
            dropped.append(Drop(kind, candidate.id, _REPEATED if twin else OVER_BUDGET))
        else:
            if twin:
                dropped.append(Drop(twin.kind, twin.id, _REPEATED))
            chosen[candidate.identity] = candidate
            room += refund - candidate.tokens
    return list(chosen.values()), dropped


def _filled(protected: Envelope, chosen: Sequence[Candidate]) -> Envelope:
    values: defaultdict[str, list[Any]] = defaultdict(list)
    for candidate in sorted(chosen, key=lambda candidate: candidate.place):
        values[candidate.kind].append(candidate.value)
    return replace(
        protected,
        items=[item for kind in Kind for item in values[kind]],
        summary="".join(values[SUMMARY]),
        constraints=values[CONSTRAINT],
        slots=dict(values[SLOT]),
        recent_turns=values[RECENT_TURN][::-1],
    )


def _measure(envelope: Envelope, counter: TokenCounter) -> Measured:
    text = envelope.serialised()
    split = counter.count(text.system) + counter.count(text.user)
    return Measured(envelope, text, counter.count(text.whole), split)
