"""What happened in one turn, and when: the material of its trace."""

from dataclasses import dataclass, field
from time import perf_counter

from memory.verdict import Plan
from router.strategy import Strategy


@dataclass(frozen=True, slots=True)
class Branch:
    plan: Plan
    speculative: bool
    committed: bool
    start_ms: float
    end_ms: float


@dataclass(slots=True)
class Timeline:
    """`stages` are (name, start, end) in milliseconds since the call began."""

    began: float = field(default_factory=perf_counter)
    strategy: Strategy = Strategy.SERIAL
    stages: list[tuple[str, float, float]] = field(default_factory=list)
    branches: list[Branch] = field(default_factory=list)
    degraded: list[str] = field(default_factory=list)

    def now(self) -> float:
        return (perf_counter() - self.began) * 1000

    def stage(self, name: str, start_ms: float) -> None:
        self.stages.append((name, start_ms, self.now()))
