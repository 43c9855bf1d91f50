"""A search's hits: facts and turns in one list."""

from dataclasses import dataclass, replace
from datetime import datetime

from memory.items import Item
from memory.personal.turns import Origin


@dataclass(frozen=True, slots=True)
class Hit:
    item: Item
    relevant: bool
    occurred_at: datetime | None = None
    origin: Origin = ("", "")
    fact_id: str = ""
    outdated: bool = False


def merged(facts: list[Hit], turns: list[Hit], limit: int) -> list[Hit]:
    """A fact goes before the first turn that is less relevant, and takes its own turn's place.

    Turns are ranked with their context and facts are not, so facts that came from turns may jump
    the queue only a few times.
    """
    waiting = {hit.origin: hit for hit in turns}
    jumps = max(2, limit // 6)
    hits: list[Hit] = []
    late: list[Hit] = []
    for fact in facts:
        while waiting and (turn := next(iter(waiting.values()))):
            if turn.item.relevance <= fact.item.relevance + 1e-6:
                break
            hits.append(waiting.pop(turn.origin))
        if not any(fact.origin):
            hits.append(fact)
            continue
        earlier = next((hit for hit in hits if hit.origin == fact.origin), None)
        if earlier and fact.item.text in earlier.item.text:
            hits[hits.index(earlier)] = replace(earlier, fact_id=earlier.fact_id or fact.fact_id)
        elif not jumps:
            late.append(fact)
        else:
            jumps -= 1
            own = waiting.pop(fact.origin, None)
            says_more = own and not own.outdated and own.item.text != fact.item.text
            if own and says_more and fact.item.text in own.item.text:
                fact = replace(own, fact_id=fact.fact_id, relevant=own.relevant or fact.relevant)
            hits.append(fact)
    hits += waiting.values()
    shown = {hit.origin for hit in hits}
    return [*hits, *(fact for fact in late if fact.origin not in shown)][:limit]
