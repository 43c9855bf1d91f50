"""What long-term memory has to say on a question: for a prompt, or for a search."""

import asyncio
import re
from collections.abc import Sequence
from dataclasses import replace
from datetime import datetime
from typing import NamedTuple

import numpy as np

from memory import lexical
from memory.backends.sql.personal import OwnRecords, PersonalRecords
from memory.identity import Owner, Revision
from memory.items import Drop, Found, Item, Kind
from memory.personal.fact_index import FactIndex
from memory.personal.facts import Fact, keeper_of
from memory.personal.indexes import Indexes
from memory.personal.relevance import Standard
from memory.personal.search import Hit, merged
from memory.personal.turn_index import Ranked, Ranking, TurnIndex
from memory.personal.turns import GAP, Turn, quoting
from memory.query import Inquiry

OUTDATED = "[Outdated: this has since changed] "

# About 2,000 tokens. An item costs its text and source, and this much of JSON.
_ROOM_CHARACTERS = 7_500
_ITEM_CHARACTERS = 35
_MAX_STANDING = 16
# Of those past that number, the trace lists some.
_MAX_LISTED = 2 * _MAX_STANDING
_MAX_FACTS = 16
_MAX_TURNS = 40
# Facts this alike may be about the same thing.
_RIVAL_SIMILARITY = 0.4
_RIVAL_ALLOWANCE = 0.15
# With two before it, the best match is still among the three facts that a casual turn gets.
_MAX_RIVALS = 2
# Ranking more turns than this would hold the event loop for over a millisecond.
_INLINE_TURNS = 4_000
_LOOKS_BACK = re.compile(
    r"\b(?:before|previous(?:ly)?|used to|use to|former(?:ly)?|original(?:ly)?|at first)\b", re.I
)


class _Candidate(NamedTuple):
    fact: Fact
    space: str
    relevance: float = 1.0
    row: int = 0

    @property
    def recency(self) -> tuple[datetime, int]:
        return self.fact.stated_at, self.row

    def item(self) -> Item:
        return self.fact.item(self.relevance, self.space)


class Recall:
    """`latin_only` says that the encoder cannot read other scripts."""

    def __init__(self, indexes: Indexes, records: PersonalRecords, latin_only: bool) -> None:
        self._indexes = indexes
        self._records = records
        self._latin_only = latin_only

    async def warm(self, owner: Owner) -> None:
        await self._indexes.warm(owner)

    async def current_facts(self, owner: Owner, revision: Revision | None = None) -> Sequence[Fact]:
        """Newest first. It is the same object for as long as the facts are the same."""
        return (await self._indexes.facts(owner, revision)).current

    async def facts(self, inquiry: Inquiry) -> Found:
        indexes = await self._fact_indexes(inquiry)
        standing = [
            _Candidate(fact, space)
            for space, index in indexes
            for fact in index.standing[:_MAX_LISTED]
        ]
        standing, surplus = standing[:_MAX_STANDING], standing[_MAX_STANDING:]
        taken = {candidate.fact.id for candidate in standing}
        standard = Standard.of(inquiry.query, self._latin_only)
        floor = standard.bar - _RIVAL_ALLOWANCE
        closest = _closest(inquiry, indexes, standard, _MAX_FACTS + len(standing), floor)
        others = [candidate for candidate in closest if candidate.fact.id not in taken]
        relevant = _relevant(others[:_MAX_FACTS], standard.bar)
        taken.update(candidate.fact.id for candidate in relevant)

        items: list[Item] = []
        dropped = [
            Drop(Kind.PREFERENCE, older.fact.id, "too many standing preferences")
            for older in surplus
            if older.fact.id not in taken
        ]
        seen: set[int] = set()
        room = _ROOM_CHARACTERS
        for candidate in (*standing, *relevant):
            item, signature = candidate.item(), candidate.fact.features.signature
            if signature in seen:
                dropped.append(Drop(item.kind, item.id, "near-duplicate"))
            elif (cost := _cost(item)) > room:
                dropped.append(Drop(item.kind, item.id, "better matches fill the room"))
            else:
                items.append(item)
                seen.add(signature)
                room -= cost
        return Found(tuple(items), tuple(dropped))

    async def turns(self, inquiry: Inquiry) -> Found:
        standard = Standard.of(inquiry.query, self._latin_only)
        index, ranking = await self._ranking(inquiry, standard, _MAX_TURNS, weak=False)
        if not ranking.turns:
            return Found()
        facts = await self._indexes.facts(inquiry.owner, inquiry.revision)
        looks_back = ranking.names_past or _LOOKS_BACK.search(inquiry.query.excerpt)
        items: list[Item] = []
        dropped: list[Drop] = []
        room = _ROOM_CHARACTERS
        for ranked in ranking.turns:
            turn = index.corpus.entries[ranked.row]
            if ranked.twin:
                dropped.append(Drop(Kind.TURN, turn.id, "near-duplicate"))
                continue
            if turn.cut:
                turn = await self._with_match(inquiry.owner, index, ranked.row, ranking)
            stated = facts.stated_in(turn.origin)
            outdated = [wording for fact, wording in stated if fact.replaced_by]
            found_as_fact = ranked.relevance >= standard.bar
            if outdated and not looks_back:
                turn, outdated = _without(turn, outdated), []
                if not turn.input:
                    dropped.append(Drop(Kind.TURN, turn.id, "states a fact that was replaced"))
                    continue
            elif stated and turn.texts == [stated[0][1]] and not outdated and found_as_fact:
                dropped.append(Drop(Kind.TURN, turn.id, "says no more than a fact"))
                continue
            item = _turn_item(turn, ranked, ranking, bool(outdated))
            if (room := room - _cost(item)) < 0:
                break
            items.append(item)
        return Found(tuple(items), tuple(dropped))

    async def search(self, inquiry: Inquiry, limit: int) -> list[Hit]:
        standard = Standard.of(inquiry.query, self._latin_only)
        indexes = await self._fact_indexes(inquiry)
        index, ranking = await self._ranking(inquiry, standard, limit, weak=True)
        turns = []
        for ranked in ranking.turns:
            if not ranked.twin:
                turn = await self._with_match(inquiry.owner, index, ranked.row, ranking)
                outdated = any(fact.replaced_by for fact, _ in indexes[0][1].stated_in(turn.origin))
                item = _turn_item(turn, ranked, ranking, outdated)
                turns.append(
                    Hit(item, ranked.relevant, turn.occurred_at, turn.origin, "", outdated)
                )

        closest = _closest(inquiry, indexes, standard, max(limit, _MAX_FACTS), -np.inf)
        relevant = _relevant(closest, standard.bar)
        facts: dict[int, Hit] = {}
        for candidate in (*relevant, *closest):
            fact, close = candidate.fact, candidate.relevance >= standard.bar
            hit = Hit(candidate.item(), close, fact.stated_at, fact.latest.origin, fact.id)
            facts.setdefault(fact.features.signature, hit)
        return merged(list(facts.values()), turns, limit)

    async def _fact_indexes(self, inquiry: Inquiry) -> list[tuple[str, FactIndex]]:
        """The user's own, then those of their spaces by name."""
        self._indexes.watch(inquiry.owner)
        indexes = [("", await self._indexes.facts(inquiry.owner, inquiry.revision))]
        for space in sorted({*inquiry.spaces} - {""}):
            indexes.append((space, await self._indexes.facts(keeper_of(inquiry.owner, space))))
        return indexes

    async def _ranking(
        self, inquiry: Inquiry, standard: Standard, limit: int, weak: bool
    ) -> tuple[TurnIndex, Ranking]:
        index = await self._indexes.turns(inquiry.owner, inquiry.revision)
        question = inquiry.query, inquiry.now.date(), standard, limit, weak
        if len(index) > _INLINE_TURNS:
            return index, await asyncio.to_thread(index.rank, *question)
        return index, index.rank(*question)

    async def _with_match(self, owner: Owner, index: TurnIndex, row: int, ranking: Ranking) -> Turn:
        """The turn as held, unless what matched is in the middle that only the records have."""
        turn = index.corpus.entries[row]

        def fetch(own: OwnRecords) -> Turn:
            return (own.turns.get(turn.id) or turn).around(ranking.terms)

        if turn.cut:
            term = next((term for term in ranking.terms if index.corpus.has(row, term)), "")
            if not turn.mentions(term):
                return await self._records.read(owner, fetch)
        return turn


def _closest(
    inquiry: Inquiry,
    indexes: Sequence[tuple[str, FactIndex]],
    standard: Standard,
    limit: int,
    floor: float,
) -> list[_Candidate]:
    candidates = [
        _Candidate(index.corpus.entries[row], space, relevance, row)
        for space, index in indexes
        for relevance, row in index.closest(inquiry.query, standard, limit)
        if relevance >= floor
    ]
    return sorted(candidates, key=lambda candidate: -candidate.relevance)


def _relevant(candidates: Sequence[_Candidate], bar: float) -> list[_Candidate]:
    """Those that reach the bar, best first, each behind the newer facts that may contradict it.

    Such a rival may fall a little short of the bar: an old fact must not stand alone as if current.
    """
    leaders = [candidate for candidate in candidates if candidate.relevance >= bar]
    if not leaders or len(candidates) == 1:
        return leaders
    candidates = [each for each in candidates if each.relevance >= bar - _RIVAL_ALLOWANCE]
    packed = b"".join(candidate.fact.features.vector for candidate in candidates)
    vectors = np.frombuffer(packed, np.int8).reshape(len(candidates), -1).astype(np.float32)
    products = vectors @ vectors.T
    norms = np.sqrt(products.diagonal())
    alike = (products >= _RIVAL_SIMILARITY * norms * norms[:, None]).tolist()
    recency = [candidate.recency for candidate in candidates]
    ordered: dict[int, _Candidate] = {}
    for place, leader in enumerate(leaders):
        if place not in ordered:
            rivals = [
                other
                for other in range(place + 1, len(candidates))
                if alike[place][other] and other not in ordered and recency[other] > recency[place]
            ]
            for rival in sorted(rivals, key=recency.__getitem__, reverse=True)[:_MAX_RIVALS]:
                ordered[rival] = candidates[rival]._replace(relevance=leader.relevance)
            ordered[place] = leader
    return list(ordered.values())


def _without(turn: Turn, wordings: Sequence[str]) -> Turn:
    """The rest of what the user said, if any. The answer goes too, as it builds on the fact."""
    rest = turn.input
    for wording in wordings:
        rest, cuts = quoting([wording]).subn(GAP, rest)
        rest = rest if cuts else ""
    return replace(turn, input=rest if len(lexical.terms(rest)) > 1 else "", output="")


def _turn_item(turn: Turn, ranked: Ranked, ranking: Ranking, outdated: bool) -> Item:
    speaker = "conversation" if turn.output else "said by the user"
    source = f"{speaker} on {turn.occurred_at.date()}"
    text = OUTDATED * outdated + turn.shown(ranking.terms)
    return Item(Kind.TURN, turn.id, text, source, ranked.relevance, turn.origin)


def _cost(item: Item) -> int:
    # Other scripts take about a token for each three bytes.
    size = len(item.text) if item.text.isascii() else len(item.text.encode())
    return size + len(item.source) + _ITEM_CHARACTERS
