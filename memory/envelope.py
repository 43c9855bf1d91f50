"""The Builder's envelope, and its canonical JSON: one item to a line."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import lru_cache
from typing import Any, Protocol

import orjson

from memory.dialogue.state import Exchange
from memory.items import Item
from memory.policy import Policy
from memory.verdict import Mode


class TokenCounter(Protocol):
    def count(self, lines: Sequence[str]) -> int:
        """Tokens in these lines of an envelope, joined. Each has its own line end."""


def to_json(value: object) -> str:
    return orjson.dumps(value).decode()


@dataclass(frozen=True, slots=True, eq=False)
class Frame:
    """What the policy gives an envelope. `blocks` are the first three, and `rows` their JSON."""

    blocks: Mapping[str, Any]
    rows: tuple[str, ...]
    expected_properties: tuple[str, ...]
    final_reminder: str


@lru_cache(maxsize=1_024)
def frame_of(policy: Policy, rules_of: Mode | None) -> Frame:
    rules = policy.rules
    mode_rules = rules.mode_rules.get(rules_of, ()) if rules_of else ()
    blocks = {
        "policy_layer": {
            "language": rules.language,
            "style": rules.style,
            "format_requirements": rules.format_requirements,
            "non_negotiable_rules": (*rules.rules, *mode_rules),
        },
        "enforcement_protocol": {"steps": rules.enforcement_steps},
        "system_ontology": rules.ontology.model_dump(),
    }
    rows = tuple(field_row(name, block) for name, block in blocks.items())
    return Frame(blocks, rows, rules.expected_properties, rules.final_reminder)


def field_row(name: str, value: object) -> str:
    return f"{to_json(name)}:{to_json(value)}"


def item_row(item: Item) -> str:
    return to_json({"text": item.text, "source": item.source})


def turn_row(turn: Exchange) -> str:
    return to_json({"user": turn.input, "assistant": turn.output})


@dataclass(frozen=True, slots=True)
class Envelope:
    frame: Frame
    instruction: str
    items: Sequence[Item] = ()
    summary: str = ""
    constraints: Sequence[str] = ()
    slots: Mapping[str, object] = field(default_factory=dict)
    recent_turns: Sequence[Exchange] = ()

    def serialised(self) -> Serialised:
        frame = self.frame
        objective = {
            "instruction": self.instruction,
            "expected_properties": frame.expected_properties,
        }
        items = [item_row(item) for item in self.items]
        slots = [field_row(name, value) for name, value in self.slots.items()]
        rest = [
            *_enclosed('"retrieval_context":{"relevance_filtered_facts":[', items, "]},"),
            f'"dialogue_state":{{"recent_summary":{to_json(self.summary)},\n',
            *_enclosed('"active_constraints":[', [*map(to_json, self.constraints)], "],"),
            *_enclosed('"slots":{', slots, "},"),
            *_enclosed('"recent_turns":[', [*map(turn_row, self.recent_turns)], "]},"),
            f"{field_row('current_objective', objective)},\n",
            f"{field_row('final_reminder', frame.final_reminder)}\n",
            "}",
        ]
        return Serialised(
            ["{\n", *(f"{row},\n" for row in frame.rows), *rest],
            ["{\n", *_separated(frame.rows), "}"],
            ["{\n", *rest],
        )


@dataclass(frozen=True, slots=True)
class Serialised:
    """Three JSON objects, as lines: all seven blocks, the first three, and the other four."""

    whole: Sequence[str]
    system: Sequence[str]
    user: Sequence[str]


def _separated(rows: Sequence[str]) -> list[str]:
    return [*(f"{row},\n" for row in rows[:-1]), f"{rows[-1]}\n"]


def _enclosed(opening: str, rows: Sequence[str], closing: str) -> list[str]:
    if not rows:
        return [f"{opening}{closing}\n"]
    return [f"{opening}\n", *_separated(rows), f"{closing}\n"]
