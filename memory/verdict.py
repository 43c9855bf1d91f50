"""What the Steward decides, and what it tells the Router ahead of the decision."""

from dataclasses import dataclass
from enum import StrEnum


class Mode(StrEnum):
    ENGINEERING = "engineering"
    IMPLEMENTATION = "implementation"
    BRAINSTORMING = "brainstorming"
    FORMAL_SPEC = "formal_spec"
    CASUAL = "casual"


class Intent(StrEnum):
    LOOKUP = "lookup"
    RECALL = "recall"
    TASK = "task"
    INFORM = "inform"
    CHAT = "chat"


class VerdictSource(StrEnum):
    OVERRIDE = "override"
    LOCAL = "local"
    CACHE = "cache"
    LLM = "llm"
    FALLBACK = "fallback"


@dataclass(frozen=True, slots=True)
class Reading:
    """One turn's raw classification, before hysteresis and gates."""

    mode: Mode
    intent: Intent
    confidence: float
    source: VerdictSource


@dataclass(frozen=True, slots=True)
class Edition:
    """One version of one product's docs, held in one immutable collection."""

    product: str
    version: str
    collection: str


@dataclass(frozen=True, slots=True)
class Eligibility:
    """What may go into the prompt. Global rules always may. `max_facts` of None is no limit."""

    mode_rules: bool
    references: tuple[Edition, ...]
    max_facts: int | None
    past_turns: bool
    outside_sources: bool


@dataclass(frozen=True, slots=True)
class Plan:
    mode: Mode
    eligibility: Eligibility


@dataclass(frozen=True, slots=True)
class Verdict:
    """`notes` explain a held mode, a transition or a version that is not retained."""

    plan: Plan
    intent: Intent
    confidence: float
    source: VerdictSource
    notes: tuple[str, ...] = ()


@dataclass(frozen=True, slots=True)
class Forecast:
    """Plans that the verdict may turn out to have, likeliest first, with their probability.

    `steady` means a confident prior mode, no override and no recent transition.
    """

    plans: tuple[tuple[Plan, float], ...]
    steady: bool
