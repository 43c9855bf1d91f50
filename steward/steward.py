"""The Steward: it alone decides a turn's mode, intent and eligibility."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from memory.clock import Clock
from memory.dialogue.dialogues import Dialogues
from memory.identity import Conversation, Owner, digest
from memory.policy import Policies, Policy
from memory.query import Query
from memory.references.catalog import Product
from memory.verdict import Forecast, Mode, Plan, Reading, Verdict, VerdictSource
from steward import hysteresis, mode_state
from steward.classification.classifier import Classifier
from steward.gates import plan_for
from steward.mode_state import LastTurn, ModeState, Position
from steward.products import resolve

# How many of the local head's modes and intents a forecast considers.
_FORECAST_BREADTH = 3


@dataclass(frozen=True, slots=True)
class Case:
    """All that a verdict may depend on: the user's text and the caller's fields."""

    tenant: str
    query: Query
    owner: Owner | None = None
    mode_state: str = ""
    turn_id: str = ""
    override: Mode | None = None
    product: str = ""


class Deliberation:
    """One turn before the Steward. It stores nothing: `next_state` is the caller's to keep."""

    def __init__(
        self,
        case: Case,
        classifier: Classifier,
        policy: Policy,
        catalog: Sequence[Product],
        now: float,
    ) -> None:
        self.policy = policy
        self._case = case
        self._classifier = classifier
        self._state = state = mode_state.parse(case.mode_state)
        self._turn = digest(case.turn_id)[:12] if case.turn_id else ""
        self._request = digest(case.query.excerpt, case.override or "")[:12] if case.turn_id else ""
        self._again = state.last if (self._turn,) == state.turn_digests[:1] else None
        self._before = self._again.before if self._again else state.position
        self._now = self._again.at if self._again else now
        self._products = resolve(catalog, case.product, case.query.excerpt, self._before.subjects)
        self._estimate = classifier.estimate(case.query)
        self._reading = self._ready_reading()

    @property
    def settled(self) -> bool:
        """Whether the verdict is there without asking anyone."""
        return self._reading is not None

    def forecast(self) -> Forecast:
        prior = self._before.stance
        steady = prior is not None and prior.steady and not self._case.override
        if self._reading:
            return Forecast(((self.provisional().plan, 1.0),), steady)
        odds: defaultdict[Plan, float] = defaultdict(float)
        for mode, of_mode in self._estimate.modes[:_FORECAST_BREADTH]:
            for intent, of_intent in self._estimate.intents[:_FORECAST_BREADTH]:
                # The LLM may be as unsure as the local head, or sure enough to change the mode.
                for confidence in (of_mode, 1.0):
                    stance, _ = self._step(Reading(mode, intent, confidence, VerdictSource.LLM))
                    plan = plan_for(self.policy, stance.mode, intent, self._products)
                    odds[plan] += of_mode * of_intent / 2
        return Forecast(tuple(sorted(odds.items(), key=lambda odd: -odd[1])), steady)

    async def verdict(self, seconds: float | None = None) -> Verdict:
        if self._reading is None:
            case = self._case
            self._reading = await self._classifier.read(
                case.owner, case.query, self._estimate, seconds
            )
        return self.provisional()

    def provisional(self) -> Verdict:
        """The verdict if it is settled, else what the local head makes of the turn."""
        reading = self._reading or self._estimate.reading
        stance, note = self._step(reading)
        plan = plan_for(self.policy, stance.mode, reading.intent, self._products)
        notes = (note, *self._products.notes) if note else self._products.notes
        return Verdict(plan, reading.intent, stance.confidence, reading.source, notes)

    def next_state(self) -> tuple[str, str]:
        """The mode state to keep, and the evidence if this turn changed the mode."""
        state, reading = self._state, self._reading or self._estimate.reading
        if not self._again and self._turn in state.turn_digests:
            return self._case.mode_state, ""
        stance, note = self._step(reading)
        position = Position(stance, self._products.subjects)
        turns, last = state.turn_digests, None
        if self._turn:
            turns = tuple(dict.fromkeys((self._turn, *turns)))[: mode_state.REMEMBERED_TURNS]
            last = LastTurn(self._before, self._request, reading, self._now)
        transition = note if stance.just_changed and position != state.position else ""
        return mode_state.dump(ModeState(position, turns, last)), transition

    def _ready_reading(self) -> Reading | None:
        again, local = self._again, self._estimate.reading
        if self._case.override:
            return Reading(self._case.override, local.intent, 1.0, VerdictSource.OVERRIDE)
        if again and again.request_digest == self._request:
            return again.reading
        return local if self._estimate.settled else None

    def _step(self, reading: Reading) -> tuple[hysteresis.Stance, str]:
        follow_up = self._estimate.leans_on_context
        return hysteresis.step(self._before.stance, reading, self._now, follow_up=follow_up)


class Steward:
    def __init__(
        self,
        classifier: Classifier,
        policies: Policies,
        catalog: Callable[[str], Sequence[Product]],
        dialogues: Dialogues,
        clock: Clock,
    ) -> None:
        self._classifier = classifier
        self._policies = policies
        self._catalog = catalog
        self._dialogues = dialogues
        self._clock = clock

    def consider(self, case: Case) -> Deliberation:
        policy, catalog = self._policies.of(case.tenant), self._catalog(case.tenant)
        return Deliberation(case, self._classifier, policy, catalog, self._clock().timestamp())

    async def classify(self, owner: Owner, query: Query, session_id: str) -> Verdict:
        """The verdict that `Assemble` would get now."""
        state = await self._dialogues.read(Conversation(owner, session_id)) if session_id else None
        case = Case(owner.tenant, query, owner, state.mode_state if state else "")
        return await self.consider(case).verdict()

    def glance(self, tenant: str, query: Query) -> Verdict:
        """The local head's verdict, outside any conversation."""
        return self.consider(Case(tenant, query)).provisional()
