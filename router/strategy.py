"""Strategies. Each only chooses which plans start before the verdict."""

from collections.abc import Callable
from enum import StrEnum

from memory.verdict import Forecast, Plan

# A plan less likely than this is not worth assuming, however little it admits.
_PLAUSIBLE = 0.25


class Strategy(StrEnum):
    AUTO = "auto"
    SERIAL = "serial"
    SPECULATIVE = "speculative"
    SCATTER_GATHER = "scatter_gather"


def choose(
    asked: Strategy, foresee: Callable[[], Forecast], *, branches: int, worthwhile: bool
) -> tuple[Strategy, list[Plan]]:
    """The strategy that will run, and its early plans. Only AUTO heeds `worthwhile`."""
    if asked is Strategy.AUTO and worthwhile:
        asked = Strategy.SCATTER_GATHER if branches > 1 else Strategy.SPECULATIVE
    if asked is Strategy.SCATTER_GATHER:
        return asked, [plan for plan, _ in foresee().plans[:branches]]
    if asked is Strategy.SPECULATIVE and (forecast := foresee()).steady:
        plausible = [plan for plan, probability in forecast.plans if probability >= _PLAUSIBLE]
        if plausible:
            return asked, [min(plausible, key=_admits)]
    return Strategy.SERIAL, []


def _admits(plan: Plan) -> int:
    allowed = plan.eligibility
    flags = (allowed.mode_rules, allowed.max_facts is None, allowed.past_turns)
    return sum(flags) + allowed.outside_sources + len(allowed.references)
