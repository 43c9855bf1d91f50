"""Hysteresis: a conversation's mode does not flip on one doubtful turn."""

from dataclasses import dataclass, replace

from memory.verdict import Mode, Reading, VerdictSource

VERY_CONFIDENT = 0.95
# No single turn that is less than very confident reaches this, so it takes two.
_ENOUGH_EVIDENCE = 1.0
_EVIDENCE_HALF_LIFE_SECONDS = 600
_CONFIDENT_PRIOR = 0.6


@dataclass(frozen=True, slots=True)
class Stance:
    """The mode that holds, and the evidence for another, as it stood at the time `since`."""

    mode: Mode
    confidence: float
    just_changed: bool = False
    challenger: Mode | None = None
    evidence: float = 0.0
    since: float = 0.0

    @property
    def steady(self) -> bool:
        return self.confidence >= _CONFIDENT_PRIOR and not self.just_changed


def step(
    prior: Stance | None, reading: Reading, now: float, *, follow_up: bool
) -> tuple[Stance, str]:
    """The stance after this turn, and a note if the mode changed or was held against it."""
    mode, confidence = reading.mode, reading.confidence
    if prior is None or mode is prior.mode:
        return Stance(mode, confidence), ""

    def changed(evidence: str) -> tuple[Stance, str]:
        note = f"mode changed from {prior.mode} to {mode}: {evidence}"
        return Stance(mode, confidence, just_changed=True), note

    if reading.source is VerdictSource.OVERRIDE:
        return changed("the caller set it")
    if follow_up:
        return replace(prior, just_changed=False), f"mode stays {prior.mode}: a follow-up"
    if prior.mode is Mode.CASUAL:
        return changed(f"casual is left at once (confidence {confidence:.2f})")
    if confidence >= VERY_CONFIDENT:
        return changed(f"confidence {confidence:.2f}")

    earlier = prior.evidence if prior.challenger is mode else 0.0
    half_lives = max(now - prior.since, 0) / _EVIDENCE_HALF_LIFE_SECONDS
    evidence = confidence + earlier * 0.5**half_lives
    if evidence >= _ENOUGH_EVIDENCE:
        return changed(f"evidence {evidence:.2f} over consecutive turns")
    note = f"mode stays {prior.mode}: evidence for {mode} is {evidence:.2f} of {_ENOUGH_EVIDENCE}"
    return Stance(prior.mode, prior.confidence, False, mode, evidence, now), note
