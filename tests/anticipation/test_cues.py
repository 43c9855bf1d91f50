from datetime import UTC, datetime, timedelta

import pytest

from memory import lexical
from memory.graph.occasions import Occasion, TriggerKind
from memory.query import Query
from router.anticipation.cues import referred_to

NOW = datetime(2027, 3, 10, 9, 50, tzinfo=UTC)


def occasion(title, kind, starts_in, lasts=60):
    start = NOW + timedelta(minutes=starts_in)
    end = start + timedelta(minutes=lasts)
    return Occasion(title, TriggerKind(kind), "", NOW, start, end, title)


CURRENT = [
    occasion("Company holiday", "calendar", -590, lasts=1_440),
    occasion("Retro", "calendar", -50),
    occasion("Q3 budget review", "calendar", 10),
    occasion("Month-end close", "workflow", -600),
    occasion("Tax filing", "deadline", 600),
    occasion("Re: invoice", "mail", -5),
    occasion("Disk full", "system", -2),
]


@pytest.mark.parametrize(
    ("text", "title"),
    [
        ("What should I know before this call?", "Q3 budget review"),
        ("Who is in my next meeting?", "Q3 budget review"),
        ("help me prep for the budget review", "Q3 budget review"),
        ("Who is on this call?", "Retro"),
        ("What is this call about?", "Retro"),
        ("Anything to raise at the retro?", "Retro"),
        ("Catch me up", "Retro"),
        ("What do I need to know?", "Retro"),
        ("Let's start the month end close", "Month-end close"),
        ("What is left before the deadline?", "Tax filing"),
        ("Draft a reply to this email", "Re: invoice"),
        ("What caused the alert?", "Disk full"),
        ("Why does this call fail?", None),
        ("Why does my call fail?", None),
        ("What is in the call stack?", None),
        ("Review this code", None),
        ("Validate the email address", None),
        ("What should I know about Rust lifetimes?", None),
        ("The failure is due to a timeout", None),
        ("Hello!", None),
    ],
)
def test_a_turn_gets_the_occasion_that_it_speaks_of_and_no_other(text, title):
    query = Query(text, text, tuple(lexical.terms(text)), None)
    assert [found.title for found in referred_to(query, CURRENT, NOW)] == [title] * bool(title)
