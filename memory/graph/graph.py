"""One user's graph at one revision, and the bounded walk that turns part of it into items."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from datetime import datetime, timedelta
from itertools import chain, islice, zip_longest

from memory import lexical
from memory.graph.names import Names
from memory.graph.nodes import Node, node_id
from memory.identity import Owner, digest
from memory.items import Item, Kind

MAX_BELIEFS = 5
MAX_FACTS = 5
MAX_RELATIONS = 5
MAX_ACTIVITY = 3
MAX_NEIGHBOURS = 3
MAX_ITEMS = 24
RECENT = timedelta(days=90)

_SOURCE = "context graph"

# The user's current facts by the id of a node that they name, newest first.
Links = Mapping[str, Sequence[Item]]


class Graph:
    def __init__(self, owner: Owner, nodes: Iterable[Node]) -> None:
        self.nodes = {node.id: node for node in sorted(nodes, key=lambda n: (n.name, n.id))}
        self.names = Names(self.nodes.values())
        self._edges: dict[str, list[tuple[Node, Item]]] = {id: [] for id in self.nodes}
        self._belief_terms: dict[str, list[frozenset[str]]] = {}
        self._versions: dict[str, str] = {}
        for node in self.nodes.values():
            for number, edge in enumerate(node.relations):
                if target := self.nodes.get(node_id(owner, edge.target)):
                    text = f"{node.name} {edge.relation} {target.name}"
                    item = _item(node, f"relation-{number}", text)
                    self._edges[node.id].append((target, item))
                    self._edges[target.id].append((node, item))
        for edges in self._edges.values():
            edges.sort(key=lambda edge: -edge[0].weight)

    def neighbours(self, node: Node) -> list[Node]:
        return [neighbour for neighbour, _ in self._edges[node.id][:MAX_NEIGHBOURS]]

    def walk(
        self, subjects: Sequence[Node], links: Links, terms: Sequence[str], now: datetime
    ) -> list[Item]:
        """What is known of the subjects, each in turn, and then a little of their neighbours."""
        wanted = frozenset(terms)
        subjects = [node for node in subjects if node.id in self.nodes]
        near = _in_turn(self._about(node, links, wanted, now) for node in subjects)
        far = (
            item
            for node in subjects
            for neighbour in self.neighbours(node)
            for item in (*_summary(neighbour), *self._beliefs(neighbour, wanted)[:1])
        )
        items: dict[str, Item] = {}
        for item in chain(near, far):
            items.setdefault(item.id, item)
            if len(items) == MAX_ITEMS:
                break
        return [
            Item(item.kind, item.id, item.text, item.source, 1 - place / MAX_ITEMS)
            for place, item in enumerate(items.values())
        ]

    def _about(
        self, node: Node, links: Links, wanted: frozenset[str], now: datetime
    ) -> Iterator[Item]:
        recent = (
            _item(node, f"activity-{number}", f"{node.name}: {entry.text}", entry.at)
            for number, entry in enumerate(node.activity)
            if entry.at >= now - RECENT
        )
        relations = (item for _, item in self._edges[node.id][:MAX_RELATIONS])
        yield from _summary(node)
        facts = links.get(node.id, ())[:MAX_FACTS]
        yield from _in_turn(
            [self._beliefs(node, wanted), facts, islice(recent, MAX_ACTIVITY), relations]
        )

    def version(self, node: Node) -> str:
        """Differs whenever anything in the node does."""
        if node.id not in self.nodes:
            return ""
        if node.id not in self._versions:
            self._versions[node.id] = digest(node.to_json())
        return self._versions[node.id]

    def _beliefs(self, node: Node, wanted: frozenset[str]) -> list[Item]:
        """Those that share most words with the turn, else in the order given."""
        if (terms := self._belief_terms.get(node.id)) is None:
            terms = self._belief_terms[node.id] = [
                frozenset(lexical.terms(belief)) for belief in node.beliefs
            ]
        best = sorted(range(len(terms)), key=lambda number: -len(terms[number] & wanted))
        return [
            _item(node, f"belief-{number}", f"{node.name}: {node.beliefs[number]}")
            for number in best[:MAX_BELIEFS]
        ]


def node_of(item: Item) -> str:
    """The id of the node that a graph item, or an outside source's item about it, belongs to."""
    return item.id.partition(":")[0]


def _item(node: Node, part: str, text: str, at: datetime | None = None) -> Item:
    source = f"{_SOURCE}, {at.date()}" if at else _SOURCE
    return Item(Kind.GRAPH, f"{node.id}:{part}", text, source)


def _summary(node: Node) -> list[Item]:
    traits = [node.description] if node.description else []
    if node.addresses:
        traits.append(", ".join(node.addresses))
    if node.authority is not None:
        traits.append(f"authority {node.authority:g} of 1")
    if node.relationship_value is not None:
        traits.append(f"relationship value {node.relationship_value:g} of 1")
    return [_item(node, "summary", f"{node.name}: {'; '.join(traits)}")] if traits else []


def _in_turn(groups: Iterable[Iterable[Item]]) -> Iterator[Item]:
    return (item for row in zip_longest(*groups) for item in row if item)
