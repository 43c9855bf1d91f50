"""One user's graph, linked facts and occasions at one revision, and what each occasion selects."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from itertools import chain, zip_longest

from memory.graph.graph import Graph, Links
from memory.graph.names import Names
from memory.graph.nodes import Node, node_id
from memory.graph.occasions import Occasion, Participant, TriggerKind
from memory.identity import Owner, digest

MAX_SUBJECTS = 12
# Of each kind, so that a burst of mail does not crowd out a meeting.
MAX_CURRENT = 4


@dataclass(frozen=True, slots=True)
class Surroundings:
    owner: Owner
    graph: Graph
    links: Links
    occasions: Sequence[Occasion]
    _predicted: dict[str, list[Node]] = field(default_factory=dict)
    _guests: dict[str, Names] = field(default_factory=dict)
    _stamps: dict[str, str] = field(default_factory=dict)

    def current(self, now: datetime) -> list[Occasion]:
        """Nearest first."""
        live = [o for o in self.occasions if o.activates_at <= now < o.ends_at]
        taken: Counter[TriggerKind] = Counter()
        nearest = []
        for occasion in sorted(live, key=lambda o: (abs(o.starts_at - now), o.id)):
            taken[occasion.kind] += 1
            if taken[occasion.kind] <= MAX_CURRENT:
                nearest.append(occasion)
        return nearest

    def predicted(self, occasion: Occasion) -> list[Node]:
        """The people and entities that the occasion is likely to need, most important first."""
        if occasion.id not in self._predicted:
            self._predicted[occasion.id] = self.select(occasion)
        return self._predicted[occasion.id]

    def guests(self, occasion: Occasion) -> Names:
        """Those whom the occasion brings and the graph lacks. Turns can name them meanwhile."""
        if occasion.id not in self._guests:
            strangers = (n for n in self.predicted(occasion) if n.id not in self.graph.nodes)
            self._guests[occasion.id] = Names(strangers)
        return self._guests[occasion.id]

    def select(self, occasion: Occasion) -> list[Node]:
        """People and topics take turns, so that a crowd leaves room for what it meets about.

        A name that the graph lacks comes last, as a node that only outside sources can fill.
        """
        names = self.graph.names
        people, topics, unknown = [], [], []
        for person in occasion.people:
            if known := self.identify(person):
                people += known
            elif self.owner.user.casefold() != person.address.casefold():
                unknown.append((person.name or person.address, True))
        for entity in occasion.entities:
            topics += (known := names.exactly(entity))
            unknown += [] if known else [(entity, False)]
        topics += names.within(f"{occasion.title}\n{occasion.agenda}")
        people.sort(key=lambda node: -node.weight)
        in_turn = (node for pair in zip_longest(people, topics) for node in pair if node)
        strangers = (
            Node(node_id(self.owner, name), name, human) for name, human in unknown if name
        )
        return first_subjects(
            chain(in_turn, (n for n in strangers if n.id not in self.graph.nodes))
        )

    def identify(self, person: Participant) -> list[Node]:
        """By address, else by name. A first name beside an unknown address may be anybody's."""
        names = self.graph.names
        trusted = " " in person.name or not person.address or not person.name.isascii()
        surname, _, given = person.name.partition(", ")
        by_name = names.exactly(person.name) or names.exactly(f"{given} {surname}")
        return names.exactly(person.address) or (by_name if trusted else [])

    def stamp(self, node: Node) -> str:
        """Differs when there is new information on the node, in the graph or in a fact."""
        if node.id not in self._stamps:
            facts = (fact.text for fact in self.links.get(node.id, ()))
            self._stamps[node.id] = digest(self.graph.version(node), *facts)
        return self._stamps[node.id]


def first_subjects(nodes: Iterable[Node]) -> list[Node]:
    distinct: dict[str, Node] = {}
    for node in nodes:
        distinct.setdefault(node.id, node)
    return list(distinct.values())[:MAX_SUBJECTS]
