"""Which of the current occasions a turn is about, judged from its words and the clock alone."""

import re
from collections.abc import Sequence
from datetime import datetime, timedelta

from memory import lexical
from memory.graph.occasions import Occasion, TriggerKind
from memory.query import Query

_ALL_DAY = timedelta(hours=12)

_THIS = r"(?:this|that|the|my|our|today['’]s|next|upcoming)"
_WHICH = r"(?:(?:next|upcoming|current|latest|last|new|morning|afternoon|\d[\d:.]{0,4} ?[ap]?m?) )?"
_AROUND = r"(?:before|for|on|in|into|during|about|after|ahead of|join|joining|attending)"
_MEETING = r"(?:meeting|stand-?up|1:1|1-on-1|one[- ]on[- ]one|interview|appointment|kick-?off)"
_WAYS_TO_SAY = {
    TriggerKind.CALENDAR: (
        rf"{_THIS} {_WHICH}{_MEETING}",
        # "This call fails" is about code, and "before this call" about a meeting.
        rf"{_AROUND} {_THIS} {_WHICH}(?:call|sync)(?! (?:to|stack|site)\b|\()",
        rf"(?:today['’]s|upcoming|my next|our next) {_WHICH}(?:call|sync)",
        rf"{_THIS} {_WHICH}call about",
        r"(?:my|our) \d\d?(?::\d\d| ?[ap]m| o['’]clock)",
        r"(?:am i|are we) (?:meeting|talking to|speaking with)",
    ),
    TriggerKind.DEADLINE: (
        rf"{_THIS} {_WHICH}(?:deadline|due date)",
        r"(?:is|are|what['’]?s) due(?! to\b)",
    ),
    TriggerKind.WORKFLOW: (rf"(?:this|today['’]s|month['’]s) {_WHICH}(?:workflow|routine)",),
    TriggerKind.MAIL: (
        rf"(?:{_THIS}|his|her|their) {_WHICH}e?-?mail(?! (?:address|field|server))",
    ),
    TriggerKind.CHAT: (
        r"(?:this|that|his|her|their) (?:message|dm|ping)(?! (?:queue|broker|format|type))",
        rf"{_THIS} (?:slack|chat) (?:message|thread)",
    ),
    TriggerKind.SYSTEM: (rf"{_THIS} {_WHICH}(?:alert|incident|notification|outage)",),
}
_NAMED = {
    kind: re.compile(rf"\b(?:{'|'.join(ways)})\b", re.IGNORECASE)
    for kind, ways in _WAYS_TO_SAY.items()
}
_NEXT = re.compile(r"\b(?:next|upcoming)\b", re.IGNORECASE)
_AHEAD = re.compile(r"\b(?:before|ahead|prep|prepare)\b", re.IGNORECASE)

# A turn made of these words alone has no subject of its own: "catch me up", "what should I know?"
_ASKS_FOR_A_BRIEFING = frozenset(
    lexical.terms(
        """know brief briefing prep prepare catch context background agenda status latest update
        recap overview rundown attend attendees participants talking points bring raise discuss
        aware speed meeting stand remind"""
    )
)
_BRIEFING_WORDS = _ASKS_FOR_A_BRIEFING | frozenset(
    lexical.terms(
        """up need anything everything things give get tell help quick quickly before ahead now
        today right here going go walk start starts join ready important key main call people
        next keep mind else ok okay hey hi short"""
    )
)
_COMMON_IN_TITLES = frozenset(
    lexical.terms("meeting call sync weekly daily monthly re fw fwd invitation new updated")
)


def referred_to(query: Query, current: Sequence[Occasion], now: datetime) -> list[Occasion]:
    """Those that the turn names by title, else by kind ("this call"), else asks a brief on."""
    asked = frozenset(query.terms)
    if titled := [occasion for occasion in current if _has_title(occasion, asked, query.excerpt)]:
        return [_likeliest(titled, query.excerpt, now)]
    kinds = {kind for kind in {o.kind for o in current} if _NAMED[kind].search(query.excerpt)}
    if kinds:
        groups = ([o for o in current if o.kind is kind] for kind in sorted(kinds))
        return [_likeliest(group, query.excerpt, now) for group in groups]
    if current and asked <= _BRIEFING_WORDS and not asked.isdisjoint(_ASKS_FOR_A_BRIEFING):
        meetings = [o for o in current if o.kind is TriggerKind.CALENDAR]
        return [_likeliest(meetings or current, query.excerpt, now)]
    return []


def _has_title(occasion: Occasion, asked: frozenset[str], text: str) -> bool:
    title = frozenset(lexical.terms(occasion.title)) - _COMMON_IN_TITLES
    shared = len(title & asked)
    if len(title) == shared == 1:
        # "The retro" is the meeting called Retro; "review this code" is not the one called Review.
        pointed = re.findall(rf"\b{_THIS} {_WHICH}(\w+)", text, re.IGNORECASE)
        return title <= set(lexical.terms(" ".join(pointed)))
    return shared >= max(2, len(title) / 3)


def _likeliest(occasions: Sequence[Occasion], text: str, now: datetime) -> Occasion:
    """The one under way, unless the turn looks ahead. An all-day event is the last resort."""
    wants_next, looks_ahead = _NEXT.search(text), _AHEAD.search(text)

    def rank(occasion: Occasion) -> tuple[bool, bool, timedelta, str]:
        begun = occasion.starts_at <= now
        passed_over = begun if wants_next else not (begun or looks_ahead)
        all_day = occasion.ends_at - occasion.starts_at >= _ALL_DAY
        return all_day, passed_over, abs(occasion.starts_at - now), occasion.id

    return min(occasions, key=rank)
