"""Nodes as callers and files give them, and the changes to a graph that they make."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from datetime import UTC, datetime
from typing import Annotated, Any
from unicodedata import normalize

from pydantic import AfterValidator, BeforeValidator, Field, StringConstraints, model_validator

from memory.config_file import Section, parse_yaml, validated
from memory.dates import read_moment
from memory.errors import InputTooLarge, InvalidFile, InvalidInput, NotFound
from memory.graph.nodes import Activity, Node, Relation, node_id
from memory.identity import Owner
from memory.redaction import redact

Changes = dict[str, Node | None]

MAX_LIST = 100


def _moment(value: object) -> datetime:
    moment = value if isinstance(value, datetime) else read_moment(str(value))
    if not 1 < moment.year < 9999:
        raise ValueError("the year is out of range")
    return moment if moment.tzinfo else moment.replace(tzinfo=UTC)


def _listed(value: object) -> object:
    """One value may stand without a list around it, and a blank line of a list is no value."""
    values = [value] if isinstance(value, str | dict) else value
    return [entry for entry in values if entry] if isinstance(values, list) else values


Name = Annotated[
    str,
    StringConstraints(strip_whitespace=True, min_length=1, max_length=200),
    AfterValidator(lambda name: " ".join(normalize("NFC", redact(name)).split())),
]
Text = Annotated[
    str, StringConstraints(strip_whitespace=True, max_length=2_000), AfterValidator(redact)
]
Share = Annotated[float, Field(ge=0, le=1)]
type Several[T] = Annotated[tuple[T, ...], Field(max_length=MAX_LIST), BeforeValidator(_listed)]


class _Entry(Section):
    @model_validator(mode="before")
    @classmethod
    def _as_people_type_it(cls, fields: Any) -> Any:
        """A heading may have capitals and spaces, and one with nothing under it is not there."""
        if not isinstance(fields, dict):
            return fields
        plain = {"_".join(str(name).lower().split()): value for name, value in fields.items()}
        if len(plain) < len(fields):
            raise ValueError("a field is given twice")
        return {name: value for name, value in plain.items() if value is not None}


class RelationEntry(_Entry):
    relation: Name
    target: Name


class ActivityEntry(_Entry):
    at: Annotated[datetime, BeforeValidator(_moment)]
    text: Annotated[Text, Field(min_length=1)]


class Notes(_Entry):
    """What can be added to a node that is there."""

    name: Name
    beliefs: Several[Text] = ()
    relations: Several[RelationEntry] = ()
    activity: Several[ActivityEntry] = ()


class EntityEntry(Notes):
    description: Text = ""
    aliases: Several[Name] = ()


class PersonEntry(EntityEntry):
    addresses: Several[Name] = ()
    authority: Share | None = None
    relationship_value: Share | None = None


class GraphEntries(_Entry):
    people: Annotated[tuple[PersonEntry, ...], BeforeValidator(_listed)] = ()
    entities: Annotated[tuple[EntityEntry, ...], BeforeValidator(_listed)] = ()


def read_graph_file(content: bytes, name: str) -> GraphEntries:
    fields = parse_yaml(content, name)
    entries = validated(GraphEntries, fields, name) if isinstance(fields, dict) else None
    if not entries or not (entries.people or entries.entities):
        raise InvalidFile(f"{name} must list some `people:` or `entities:`.")
    return entries


def put(owner: Owner, nodes: Mapping[str, Node], entries: GraphEntries, *, prune: bool) -> Changes:
    """Each entry replaces the node of its name. `prune` deletes all the others."""
    given: dict[str, Node] = {}
    for entry in (*entries.people, *entries.entities):
        node = _node(owner, entry)
        if given.setdefault(node.id, node) != node:
            raise InvalidInput(f"{entry.name!r} is given twice. Merge the two, or rename one.")
    _check_targets(owner, given.values(), given if prune else {**nodes, **given})
    return {**dict.fromkeys(nodes if prune else ()), **given}


def annotate(owner: Owner, nodes: Mapping[str, Node], notes: Notes) -> Changes:
    node = _with(_existing(owner, nodes, notes.name), notes)
    if max(len(node.beliefs), len(node.relations)) > MAX_LIST:
        raise InputTooLarge(
            f"A node holds at most {MAX_LIST} beliefs and {MAX_LIST} relations. Put it again "
            "with fewer."
        )
    _check_targets(owner, [node], nodes)
    return {node.id: node}


def remove(owner: Owner, nodes: Mapping[str, Node], names: Sequence[str]) -> Changes:
    """The relations that lead to a deleted node go too, so that its name is nowhere."""
    gone = {_existing(owner, nodes, name).id for name in names}
    changes: Changes = {}
    for node in nodes.values():
        kept = tuple(edge for edge in node.relations if node_id(owner, edge.target) not in gone)
        changes[node.id] = None if node.id in gone else replace(node, relations=kept)
    return changes


def _existing(owner: Owner, nodes: Mapping[str, Node], name: str) -> Node:
    if node := nodes.get(node_id(owner, name)):
        return node
    raise NotFound(f"This user's graph has nothing named {name[:200]!r}.")


def _node(owner: Owner, entry: EntityEntry) -> Node:
    node = Node(
        node_id(owner, entry.name), entry.name, description=entry.description, aliases=entry.aliases
    )
    if isinstance(entry, PersonEntry):
        node = replace(
            node,
            person=True,
            addresses=entry.addresses,
            authority=entry.authority,
            relationship_value=entry.relationship_value,
        )
    return _with(node, entry)


def _with(node: Node, notes: Notes) -> Node:
    """New beliefs come before old ones. Only the newest activity is kept."""
    relations = (Relation(entry.relation, entry.target) for entry in notes.relations)
    happened = (Activity(entry.at, entry.text) for entry in notes.activity)
    activity = sorted(_distinct(happened, node.activity), key=lambda entry: entry.at, reverse=True)
    return replace(
        node,
        beliefs=_distinct(filter(None, notes.beliefs), node.beliefs),
        relations=_distinct(node.relations, relations),
        activity=tuple(activity[:MAX_LIST]),
    )


def _distinct[T](first: Iterable[T], second: Iterable[T]) -> tuple[T, ...]:
    return tuple(dict.fromkeys((*first, *second)))


def _check_targets(owner: Owner, nodes: Iterable[Node], known: Mapping[str, Node]) -> None:
    for node in nodes:
        for edge in node.relations:
            if node_id(owner, edge.target) not in known:
                raise InvalidInput(
                    f"{node.name!r} has a relation to {edge.target!r}, which is not in the graph. "
                    "Add it, or give its full name."
                )
