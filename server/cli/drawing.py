"""Verdicts and traces, drawn for a terminal."""

from collections.abc import Sequence
from typing import Any

from memory_steward.v1.trace_pb2 import Strategy, Trace
from memory_steward.v1.verdict_pb2 import Eligibility, Intent, Mode, Verdict, VerdictSource

_BAR_WIDTH = 40


def word(enum: Any, number: int) -> str:
    """`casual` for MODE_CASUAL."""
    prefix = enum.Name(0).removesuffix("UNSPECIFIED")
    return str(enum.Name(number).removeprefix(prefix).lower())


def words(enum: Any) -> dict[str, int]:
    return {word(enum, number): number for number in enum.values() if number}


def verdict(given: Verdict) -> str:
    reading = f"{word(Mode, given.mode)} / {word(Intent, given.intent)}"
    basis = f"{word(VerdictSource, given.source)}, {given.confidence:.2f}"
    lines = [f"{reading} ({basis}); eligible: {eligible(given.eligibility)}"]
    return "\n".join([*lines, *(f"note: {note}" for note in given.notes)])


def eligible(allowed: Eligibility) -> str:
    kinds = [f"{edition.product} {edition.version} docs" for edition in allowed.references]
    if not allowed.HasField("max_facts"):
        kinds.append("facts")
    elif allowed.max_facts:
        kinds.append(f"{allowed.max_facts} facts")
    kinds += ["past turns"] * allowed.past_turns + ["sources"] * allowed.outside_sources
    return ", ".join(kinds) or "rules only"


def timeline(trace: Trace, span_ms: float | None = None, shortest_ms: float = 0) -> str:
    """One bar for each stage that took at least `shortest_ms`, then one for each branch."""
    rows = [
        (stage.name, stage.start_ms, stage.duration_ms, "█", "")
        for stage in sorted(trace.stages, key=lambda stage: stage.start_ms)
        if stage.duration_ms >= shortest_ms
    ]
    for branch in trace.branches:
        began = "early" if branch.speculative else "after the verdict"
        fate = f"{began}, {'committed' if branch.committed else 'cancelled'}"
        name, ink = f"branch {word(Mode, branch.mode)}", "▓" if branch.committed else "░"
        rows.append((name, branch.start_ms, branch.duration_ms, ink, fate))

    per_ms = _BAR_WIDTH / (span_ms or trace.total_ms or 1)
    width = max(len(row[0]) for row in rows)
    lines = []
    for name, start, duration, ink, remark in rows:
        left = min(round(start * per_ms), _BAR_WIDTH - 1)
        bar = (" " * left + ink * max(round(duration * per_ms), 1))[:_BAR_WIDTH]
        lines.append(f"{name:{width}} |{bar:{_BAR_WIDTH}}| {duration:6.1f} ms  {remark}".rstrip())
    return "\n".join(lines)


def account(given: Verdict, trace: Trace, tokens: int, texts: Sequence[str] = ()) -> str:
    """Why a prompt is what it is. `texts` go with `trace.included`, where they are known."""
    lines = [
        verdict(given),
        f"{word(Strategy, trace.strategy)}, {trace.total_ms:.1f} ms, {tokens} of "
        f"{trace.token_budget} tokens, policy {trace.policy_version}",
        "",
        timeline(trace),
        "",
    ]
    for number, item in enumerate(trace.included):
        why = f"eligible and relevant ({item.relevance:.2f})"
        why = "a standing preference" if item.kind == "preference" else why
        lines.append(f"included  {item.kind} {item.id}: {why}")
        lines += [f"          {' '.join(text.split())[:90]}" for text in texts[number : number + 1]]
    for drop in trace.dropped:
        lines.append(f"left out  {drop.kind} {drop.id or '(all)'}: {drop.reason}")
    lines += [f"reused    {result}" for result in trace.reused]
    lines += [f"degraded  {cause}" for cause in trace.degraded]
    return "\n".join(lines)
