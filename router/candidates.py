"""Everything that the committed plan could put in the envelope, most valuable first."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any

from memory.dialogue.state import DialogueState
from memory.envelope import TokenCounter, field_row, item_row, to_json, turn_row
from memory.items import Drop, Found, Kind
from memory.verdict import Eligibility, Intent, Verdict

CONSTRAINT, SUMMARY, SLOT, RECENT_TURN = "constraint", "summary", "slot", "recent_turn"

# When not all fits, each kind gets tokens in these proportions, and what it leaves goes to others.
_SHARES = {
    SUMMARY: 6,
    SLOT: 6,
    Kind.REFERENCE: 6,
    Kind.FACT: 3,
    Kind.GRAPH: 2,
    RECENT_TURN: 2,
    Kind.OUTSIDE: 2,
    Kind.TURN: 1,
}
# A question about the past is answered by the past.
_RECALL_SHARES = _SHARES | {Kind.TURN: 6, Kind.OUTSIDE: 6}
# These come whole before any other kind gets a share.
_FIRST = {CONSTRAINT: -2.0, Kind.PREFERENCE: -1.0}


@dataclass(frozen=True, slots=True)
class Dialogue:
    """The conversation's state, and what the caller says of this turn's place in it."""

    state: DialogueState
    session_id: str = ""
    turn_id: str = ""
    history_turns: int = 0


@dataclass(slots=True, eq=False)
class Candidate:
    """`place` is its order in the envelope. Candidates of one `identity` say the same thing."""

    kind: str
    id: str
    value: Any
    identity: object
    tokens: int
    place: int
    rank: float


class Candidates:
    def __init__(self, counter: TokenCounter, verdict: Verdict) -> None:
        self._counter = counter
        self._allowed = verdict.plan.eligibility
        self._shares = _RECALL_SHARES if verdict.intent is Intent.RECALL else _SHARES
        self._all: list[Candidate] = []
        self._spent: dict[tuple[str, str], int] = {}
        self._not_to_repeat: dict[object, str] = {}
        self.dropped = list(_ineligible(self._allowed))

    def by_value(self) -> list[Candidate]:
        return sorted(self._all, key=lambda candidate: candidate.rank)

    def add_dialogue(self, dialogue: Dialogue) -> None:
        # Slot names and turn ids are the caller's text, so traces get positions.
        state = dialogue.state
        for number, text in enumerate(state.constraints, 1):
            self._add(CONSTRAINT, str(number), text, to_json(text))
        if state.summary:
            self._add(SUMMARY, "1", state.summary, to_json(state.summary))
        for number, slot in enumerate(sorted(state.slots.items()), 1):
            self._add(SLOT, str(number), slot, field_row(*slot))

        self._not_to_repeat[dialogue.session_id, dialogue.turn_id] = "it is this very turn"
        earlier = [turn for turn in state.recent_turns if turn.turn_id != dialogue.turn_id]
        for age, turn in enumerate(reversed(earlier), 1):
            origin = (dialogue.session_id, turn.turn_id)
            if age <= dialogue.history_turns:
                self._not_to_repeat[origin] = "the caller sends it"
            self._add(RECENT_TURN, f"-{age}", turn, turn_row(turn), origin)

    def add_found(self, results: Mapping[str, Found]) -> None:
        limit = self._allowed.max_facts
        facts: set[str] = set()
        for read, found in results.items():
            self.dropped += found.dropped
            for item in found.items:
                if limit is not None and item.kind in (Kind.FACT, Kind.GRAPH):
                    if len(facts) == limit and item.text not in facts:
                        reason = f"this mode admits the best {limit}"
                        self.dropped.append(Drop(item.kind, item.id, reason))
                        continue
                    facts.add(item.text)
                # Two versions of the docs may well say the same, and then both should.
                identity = (item.source, item.text) if item.kind is Kind.REFERENCE else item.text
                self._add(item.kind, item.id, item, item_row(item), item.origin or identity, read)

    def _add(
        self, kind: str, id: str, value: object, row: str, identity: object = None, read: str = ""
    ) -> None:
        if reason := self._not_to_repeat.get(identity):
            self.dropped.append(Drop(kind, id, reason))
            return
        tokens = self._counter.count((f"{row},\n",))
        spent = self._spent.get((kind, read), 0)
        self._spent[kind, read] = spent + tokens
        # Each list's best item comes first; its later ones, as its share of the tokens allows.
        rank = _FIRST.get(kind) or spent / self._shares[kind]
        place = len(self._all)
        self._all.append(Candidate(kind, id, value, identity or place, tokens, place, rank))


def _ineligible(allowed: Eligibility) -> Iterator[Drop]:
    gates = {
        Kind.REFERENCE: allowed.references,
        Kind.FACT: allowed.max_facts != 0,
        Kind.TURN: allowed.past_turns,
        Kind.OUTSIDE: allowed.outside_sources,
    }
    return (Drop(kind, "", "not eligible") for kind, is_open in gates.items() if not is_open)
