"""Whom and what a turn is about.

This is decided from the input, the records and the clock, and never from what has been loaded
ahead. So a warm turn and a cold one get the same context.
"""

from itertools import chain

from memory.graph.graphs import Graphs
from memory.graph.nodes import Node
from memory.graph.surroundings import Surroundings, first_subjects
from memory.items import Found
from memory.query import Inquiry
from router.anticipation.cues import referred_to

_NOTHING = Found()


def subjects_of(inquiry: Inquiry, around: Surroundings) -> list[Node]:
    """Those that the input names, then those of the occasion that it refers to."""
    text = inquiry.query.excerpt
    named = around.graph.names.within(text)
    if not (current := around.current(inquiry.now)):
        return first_subjects(named)
    guests = (node for occasion in current for node in around.guests(occasion).within(text))
    expected = map(around.predicted, referred_to(inquiry.query, current, inquiry.now))
    return first_subjects(chain(named, guests, *expected))


class Focus:
    def __init__(self, graphs: Graphs) -> None:
        self._graphs = graphs

    async def around(self, inquiry: Inquiry) -> Surroundings | None:
        """None, at no cost, for a user who never had a graph or a trigger."""
        if not inquiry.revision.graph:
            return None
        return await self._graphs.around(inquiry.owner, inquiry.revision, inquiry.now)

    async def context(self, inquiry: Inquiry) -> Found:
        around = await self.around(inquiry)
        if not around or not around.graph.nodes or not (subjects := subjects_of(inquiry, around)):
            return _NOTHING
        items = around.graph.walk(subjects, around.links, inquiry.query.terms, inquiry.now)
        return Found(tuple(items))
